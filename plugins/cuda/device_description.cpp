#include "plugins/cuda/device_description.h"

#include "llvm/ADT/StringExtras.h"

namespace ferry::cuda {
namespace {

/// Asks a run of questions, and keeps the first failure.
class DeviceQuestions {
public:
  DeviceQuestions(const Driver &driver, int ordinal) : driver_(driver) {
    note(driver_.cuDeviceGet(&handle_, ordinal));
  }

  DeviceHandle handle() const { return handle_; }
  Result result() const { return result_; }

  uint32_t attribute(int attribute) {
    int value = 0;
    note(driver_.cuDeviceGetAttribute(&value, attribute, handle_));
    return static_cast<uint32_t>(value);
  }

  std::string name() {
    std::array<char, 256> text{};
    note(driver_.cuDeviceGetName(text.data(), text.size() - 1, handle_));
    return text.data();
  }

  /// As nvidia-smi and CUDA_VISIBLE_DEVICES spell it.
  std::string uid() {
    Uuid uuid{};
    note(driver_.cuDeviceGetUuid_v2(&uuid, handle_));
    std::string digits = llvm::toHex(uuid.bytes, /*LowerCase=*/true);
    for (size_t at : {20, 16, 12, 8})
      digits.insert(at, "-");
    return "GPU-" + digits;
  }

  std::string driverVersion() {
    int version = 0;
    note(driver_.cuDriverGetVersion(&version));
    return format("{0}.{1}", version / 1000, version % 1000 / 10);
  }

  size_t memoryBytes() {
    size_t bytes = 0;
    note(driver_.cuDeviceTotalMem_v2(&bytes, handle_));
    return bytes;
  }

private:
  void note(Result result) { result_ = result_ != kSuccess ? result_ : result; }

  const Driver &driver_;
  DeviceHandle handle_ = 0;
  Result result_ = kSuccess;
};

DeviceProperties askProperties(DeviceQuestions &ask, int ordinal, const CudaLimits &limits) {
  constexpr std::array kRuntimes{ForeignRuntime::Cuda, ForeignRuntime::CudaDriver};
  return {
      .kind = DeviceKind::Cuda,
      .family = {.isGpu = true,
                 .suitsManagedPrograms = true,
                 .platform = {"CUDA", "NVIDIA", OL_PLATFORM_BACKEND_CUDA, 0x10de},
                 .interop = {kRuntimes, 11, "nvidia", "CUdevice", "CUcontext", "CUstream"}},
      .index = static_cast<uint32_t>(ordinal),
      .name = ask.name(),
      .vendor = "NVIDIA",
      .architecture = format("sm_{0}", limits.capability),
      .driverVersion = ask.driverVersion(),
      .uid = ask.uid(),
      .memoryBytes = ask.memoryBytes(),
      .groupMemoryBytes = std::max(ask.attribute(kDeviceMaxShared), limits.defaultGroupMemory),
      .computeUnits = ask.attribute(kDeviceMultiprocessors),
      .warpSize = std::max(ask.attribute(kDeviceWarpSize), 1U),
      .maxThreadsPerTeam = ask.attribute(kDeviceMaxThreads),
      .maxThreads = {ask.attribute(kDeviceMaxBlockX), ask.attribute(kDeviceMaxBlockY),
                     ask.attribute(kDeviceMaxBlockZ)},
      .maxTeams = {ask.attribute(kDeviceMaxGridX), ask.attribute(kDeviceMaxGridY),
                   ask.attribute(kDeviceMaxGridZ)},
      .clockMegahertz = ask.attribute(kDeviceKilohertz) / 1000,
      .memoryClockMegahertz = ask.attribute(kDeviceMemoryKilohertz) / 1000,
      .accessesHostMemory = ask.attribute(kDeviceAccessesPageable) != 0,
      .launchesCooperatively = ask.attribute(kDeviceLaunchesCooperatively) != 0,
  };
}

GpuTraits askTraits(DeviceQuestions &ask, const DeviceProperties &properties) {
  // A GPU that shares the host's page tables (Grace Hopper) copies pageable memory at full speed.
  constexpr size_t kLargestDirectCopy = 128UZ << 10;
  // With fewer teams, the last of them leave much of the GPU idle. More only cost their start.
  constexpr uint32_t kTeamsPerUnit = 24, kMostTeamsPerUnit = 128;
  uint64_t threads =
      uint64_t{properties.computeUnits} * ask.attribute(kDeviceThreadsPerMultiprocessor);
  return {
      .geometry = {.defaultThreads = 128,
                   .defaultTeams = kTeamsPerUnit * properties.computeUnits,
                   .maxTeams = properties.maxTeams[0],
                   .teamsForLongestLoops = kMostTeamsPerUnit * properties.computeUnits,
                   .computeUnits = properties.computeUnits},
      .clockTicksPerSecond = 1'000'000'000,
      .residentWarps = threads / properties.warpSize,
      .copies = {.largestDirect =
                     ask.attribute(kDeviceUsesHostPageTables) != 0 ? SIZE_MAX : kLargestDirectCopy},
      .pciAddress = format("{0:x-4}:{1:x-2}:{2:x-2}.0", ask.attribute(kDevicePciDomain),
                           ask.attribute(kDevicePciBus), ask.attribute(kDevicePciDevice)),
  };
}

} // namespace

Expected<DeviceDescription> describeDevice(const Driver &driver, int ordinal) {
  DeviceQuestions ask(driver, ordinal);
  DeviceDescription device{ask.handle()};
  device.limits = {ask.attribute(kDeviceMajor) * 10 + ask.attribute(kDeviceMinor),
                   ask.attribute(kDeviceDefaultShared), ask.attribute(kDeviceMaxPitch)};
  device.properties = askProperties(ask, ordinal, device.limits);
  device.traits = askTraits(ask, device.properties);
  if (ask.result() != kSuccess)
    return driver.failure(format("describing CUDA device {0}", ordinal).c_str(), ask.result());
  return device;
}

Error checkArchitecture(const ImageTarget &image, uint32_t capability) {
  if (image.kind != DeviceKind::Cuda)
    return makeError(ErrorCode::InvalidImage, "the image is for {0}, not for CUDA",
                     kindName(image.kind));
  llvm::StringRef rest = image.architecture;
  bool isCubin = !rest.consume_front("compute_") && rest.consume_front("sm_") && !image.isBitcode;
  uint32_t built = 0;
  if (rest.consumeInteger(10, built))
    return Error::success(); // A fat binary, from which the driver chooses, or generic bitcode.
  // Code that is yet to be compiled runs on anything later. A cubin, or code for a family ("f"),
  // stays within its major version; "a" is for one chip.
  bool isCompatible = rest == "a" ? built == capability : built <= capability;
  if (isCompatible && (built / 10 == capability / 10 || (!isCubin && rest != "f")))
    return Error::success();
  return makeError(ErrorCode::InvalidImage,
                   "the image is for {0} and the GPU is sm_{1}; build with --offload-arch=sm_{1}",
                   image.architecture, capability);
}

} // namespace ferry::cuda

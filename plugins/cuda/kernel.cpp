#include "plugins/cuda/kernel.h"

namespace ferry::cuda {
namespace {

size_t dynamicRoom(size_t total, const KernelLimits &limits) {
  return total - std::min<size_t>(total, limits.staticGroupMemory);
}

[[gnu::cold]] Error whileLaunching(Error error, llvm::StringRef kernel) {
  return withNote(std::move(error), format("while launching kernel '{0}'", kernel));
}

} // namespace

Expected<std::unique_ptr<CudaKernel>> CudaKernel::find(CudaDevice &device, Module module,
                                                       std::string name, Printing printing) {
  Function function = nullptr;
  if (Error error = FERRY_CUDA_CALL(device, cuModuleGetFunction, &function, module, name.c_str())) {
    Failure failure = takeFailure(std::move(error));
    if (failure.code == ErrorCode::NotFound)
      failure.message = format("the image has no kernel '{0}'", name);
    return makeError(std::move(failure));
  }
  int maxThreads = 0;
  int staticShared = 0;
  FERRY_TRY(
      FERRY_CUDA_CALL(device, cuFuncGetAttribute, &maxThreads, kFunctionMaxThreads, function));
  FERRY_TRY(
      FERRY_CUDA_CALL(device, cuFuncGetAttribute, &staticShared, kFunctionStaticShared, function));
  const DeviceProperties &properties = device.properties();
  int residentTeams = 0;
  int teamSize = 0;
  FERRY_TRY(FERRY_CUDA_CALL(device, cuOccupancyMaxPotentialBlockSize, &residentTeams, &teamSize,
                            function, nullptr, 0UZ,
                            static_cast<int>(device.traits().geometry.defaultThreads)));
  KernelLimits limits{std::min(static_cast<uint32_t>(maxThreads), properties.maxThreadsPerTeam),
                      static_cast<uint32_t>(staticShared), properties.warpSize,
                      static_cast<uint32_t>(residentTeams * teamSize) / properties.computeUnits};
  return std::make_unique<CudaKernel>(device, function, std::move(name), limits, printing);
}

CudaKernel::CudaKernel(CudaDevice &device, Function function, std::string name, KernelLimits limits,
                       Printing printing)
    : GpuKernel(std::move(name), limits), device_(device), function_(function), printing_(printing),
      allowedGroupMemory_(dynamicRoom(device.limits().defaultGroupMemory, limits)),
      parameters_(Parameters()) {}

/// It asks for all that there is, so that threads with different needs cannot lower it again.
Error CudaKernel::allowGroupMemory(size_t bytes) {
  if (bytes <= allowedGroupMemory_.load(std::memory_order_acquire)) [[likely]]
    return Error::success();
  size_t room = dynamicRoom(device_.properties().groupMemoryBytes, limits());
  if (bytes > room)
    return makeError(ErrorCode::InvalidArgument,
                     "kernel '{0}' cannot have {1} bytes of dynamic shared memory: there are {2}",
                     name(), bytes, room);
  FERRY_TRY(FERRY_CUDA_CALL(device_, cuFuncSetAttribute, function_, kFunctionMaxDynamicShared,
                            static_cast<int>(room)));
  allowedGroupMemory_.store(room, std::memory_order_release);
  return Error::success();
}

CudaKernel::Parameters CudaKernel::askForParameters(std::vector<uint32_t> *sizes) {
  Parameters found{.state = Parameters::State::DriverCannotSay};
  if (auto *ask = device_.driver().cuFuncGetParamInfo) {
    size_t offset = 0;
    size_t size = 0;
    Result result = kSuccess;
    for (; (result = device_.attempt(ask, function_, found.count, &offset, &size)) == kSuccess;
         ++found.count) {
      found.bytes = static_cast<uint32_t>(offset + size);
      if (sizes)
        sizes->push_back(static_cast<uint32_t>(size));
    }
    if (result == kInvalidValue) // The index has passed the last one.
      found.state = Parameters::State::Known;
  }
  parameters_.store(found, std::memory_order_relaxed);
  return found;
}

std::optional<std::vector<uint32_t>> CudaKernel::parameterSizes() {
  std::vector<uint32_t> sizes;
  if (askForParameters(&sizes).state != Parameters::State::Known)
    return std::nullopt;
  return sizes;
}

/// Returns how much of the packed arguments the driver wants, which excludes a struct's tail
/// padding. Too few arguments would make it read past their end.
Expected<size_t> CudaKernel::checkPlainArguments(const Dispatch &dispatch) {
  Parameters wanted = parameters_.load(std::memory_order_relaxed);
  if (wanted.state == Parameters::State::Unasked) [[unlikely]]
    wanted = askForParameters();
  if (wanted.state != Parameters::State::Known)
    return dispatch.packed.size();
  if (!dispatch.pointers.empty() && dispatch.pointers.size() < wanted.count)
    return makeError(ErrorCode::InvalidArgument, "kernel '{0}' takes {1} arguments, not {2}",
                     name(), wanted.count, dispatch.pointers.size());
  if (dispatch.pointers.empty() && dispatch.packed.size() < wanted.bytes)
    return makeError(ErrorCode::InvalidArgument,
                     "kernel '{0}' takes {1} bytes of arguments, not {2}", name(), wanted.bytes,
                     dispatch.packed.size());
  return wanted.bytes;
}

Error CudaKernel::launch(Stream stream, const Dispatch &dispatch) {
  FERRY_TRY(allowGroupMemory(dispatch.groupMemory));
  size_t size = dispatch.packed.size();
  if (dispatch.isPlain) {
    FERRY_TRY_ASSIGN(size, checkPlainArguments(dispatch));
  }
  std::array<void *, 5> buffer{HostAddress(kLaunchBuffer).pointer(),
                               const_cast<std::byte *>(dispatch.packed.data()),
                               HostAddress(kLaunchBufferSize).pointer(), &size, nullptr};
  void **pointers =
      dispatch.pointers.empty() ? nullptr : const_cast<void **>(dispatch.pointers.data());
  void **extra = pointers || size == 0 ? nullptr : buffer.data();
  const auto &[teams, threads, mode] = dispatch.geometry;
  Error error = dispatch.isCooperative
                    ? FERRY_CUDA_CALL(device_, cuLaunchCooperativeKernel, function_, teams[0],
                                      teams[1], teams[2], threads[0], threads[1], threads[2],
                                      dispatch.groupMemory, stream, pointers)
                    : FERRY_CUDA_CALL(device_, cuLaunchKernel, function_, teams[0], teams[1],
                                      teams[2], threads[0], threads[1], threads[2],
                                      dispatch.groupMemory, stream, pointers, extra);
  if (!error || device_.isLost()) [[likely]]
    return error;
  return whileLaunching(std::move(error), name());
}

Expected<uint32_t> CudaKernel::bestTeamSize(size_t groupMemory) {
  FERRY_TRY(allowGroupMemory(groupMemory));
  int teams = 0;
  int threads = 0;
  FERRY_TRY(FERRY_CUDA_CALL(device_, cuOccupancyMaxPotentialBlockSize, &teams, &threads, function_,
                            nullptr, groupMemory, 0));
  return static_cast<uint32_t>(threads);
}

Expected<uint32_t> CudaKernel::mostResidentTeams(uint64_t threads, size_t groupMemory) {
  FERRY_TRY(allowGroupMemory(groupMemory));
  int teamsPerUnit = 0;
  if (threads <= limits().maxThreads)
    FERRY_TRY(FERRY_CUDA_CALL(device_, cuOccupancyMaxActiveBlocksPerMultiprocessor, &teamsPerUnit,
                              function_, static_cast<int>(threads), groupMemory));
  return static_cast<uint32_t>(teamsPerUnit) * device_.properties().computeUnits;
}

} // namespace ferry::cuda

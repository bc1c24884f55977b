#include "plugins/host/device.h"

#include "platform/module.h"
#include "platform/pages.h"
#include "plugins/common/host_memory.h"
#include "plugins/host/controls.h"
#include "plugins/host/group_memory.h"
#include "plugins/host/image.h"
#include "plugins/host/kernel.h"
#include "plugins/host/outside_tools.h"
#include "plugins/host/regions.h"

#include "llvm/Support/MathExtras.h"

#include <cstdlib>
#include <sched.h>
#include <unistd.h>

namespace ferry::host {
namespace {

/// Blocks from this size up are mappings of their own, so freeing one returns it to the system.
constexpr size_t kSmallestMapping = 64UZ << 10;

constinit CacheBudget hostBudget;

/// Arrays that are a whole number of huge pages apart would compete for the same cache sets.
size_t mappedSize(size_t size) { return size % kHugePageSize == 0 ? size + kSmallPageSize : size; }

void *allocatePages(size_t size) {
  if (size < kSmallestMapping)
    return std::aligned_alloc(kSmallPageSize, llvm::alignTo(size, kSmallPageSize));
  return mapPages(mappedSize(size));
}

uint32_t usableProcessors() {
  cpu_set_t usable;
  if (sched_getaffinity(0, sizeof usable, &usable) == 0)
    return CPU_COUNT(&usable);
  return static_cast<uint32_t>(sysconf(_SC_NPROCESSORS_ONLN));
}

DeviceProperties describeDevice(uint32_t index) {
  constexpr uint32_t kMost = INT32_MAX;
  DeviceProperties properties;
  properties.kind = DeviceKind::Host;
  properties.index = index;
  properties.name = "CPU";
  properties.vendor = "Generic";
  properties.architecture = kHostArchitecture.str();
  properties.driverVersion = FERRY_VERSION;
  properties.uid = "CPU-" + std::to_string(index);
  properties.memoryBytes = physicalMemory();
  properties.groupMemoryBytes = GroupMemory::kLimit;
  properties.computeUnits = usableProcessors();
  // A launch's geometry is only an upper bound here, so any is acceptable.
  properties.maxThreadsPerTeam = kMost;
  properties.maxThreads = properties.maxTeams = {kMost, kMost, kMost};
  properties.isInProcess = true;
  properties.accessesHostMemory = true;
  return properties;
}

} // namespace

HostDevice::HostDevice(uint32_t index)
    : Device(describeDevice(index), &hostBudget), modules_(index) {
  showBlocksToMemoryTools(allocator());
  enlist();
}

Error HostDevice::checkImage(const ImageTarget &image) const {
  if (image.kind != DeviceKind::Host)
    return makeError(ErrorCode::InvalidImage, "the image is for a GPU, not for a CPU");
  if (image.isBitcode)
    return Error::success();
  FERRY_TRY_ASSIGN(ElfHeader header, readElfHeader(image.bytes));
  if (header.machine != cpu::kElfMachine)
    return makeError(ErrorCode::InvalidImage, "the image is for {0}, but this CPU is {1}",
                     image.architecture, kHostArchitecture);
  return Error::success();
}

Expected<std::unique_ptr<Image>> HostDevice::openImage(const ImageTarget &image,
                                                       const ImageOptions &options) {
  FERRY_TRY(checkImage(image));
  FERRY_TRY_ASSIGN(std::shared_ptr<Module> module, modules_.open(image.bytes, options));
  return std::make_unique<HostImage>(std::move(module), properties().index);
}

Geometry HostDevice::geometry(const Kernel &, const Launch &launch) const {
  // An OpenMP kernel is entered once, and makes its own teams and threads.
  return launch.abi == KernelAbi::Plain ? Geometry{launch.teams, launch.threads} : Geometry{};
}

std::optional<Geometry> HostDevice::geometryOfLastLaunch() {
  const auto [teams, threads] = std::exchange(lastShape, {});
  return Geometry{{teams, 1, 1}, {threads, 1, 1}};
}

Expected<uint32_t> HostDevice::bestTeamSize(Kernel &, size_t) { return 1; }

void HostDevice::runAlone(const Kernel &kernel, const Launch &launch, bool &lacksThreads) {
  DeviceControls &controls = controlsOfDevice(launch.deviceNumber);
  controls.threads = controls.processors = 1;
  controls.lacksThreads = &lacksThreads;
  // Its history is this copy's own.
  const_cast<HostKernel &>(static_cast<const HostKernel &>(kernel)).run(launch);
}

Expected<DeviceAddress> HostDevice::allocateRaw(MemoryKind kind, size_t size) {
  void *pages = allocatePages(size);
  if (!pages)
    return makeError(ErrorCode::OutOfMemory, "the host cannot provide {0} of memory",
                     readableSize(size));
  if (kind == MemoryKind::Host) {
    Locked locked(lock_);
    hostBlocks_.emplace(HostAddress(pages) + size, HostAddress(pages));
  }
  return DeviceAddress(pages);
}

Error HostDevice::freeRaw(MemoryKind kind, DeviceRange block) {
  if (kind == MemoryKind::Host) {
    Locked locked(lock_);
    hostBlocks_.erase(HostAddress(block.end.value()));
  }
  if (block.size() < kSmallestMapping)
    std::free(block.begin.pointer());
  else if (munmap(block.begin.pointer(), mappedSize(block.size())) != 0)
    return makeError(ErrorCode::DriverFailure, "cannot unmap {0}: {1}", hex(block.begin),
                     llvm::errnoAsErrorCode().message());
  return Error::success();
}

uint64_t HostDevice::freeBytes(MemoryKind) { return freeHostBytes(); }

DeviceRange HostDevice::imageAround(DeviceAddress variable) {
  const HostRange module = moduleOf(variable.pointer()).memory;
  return {DeviceAddress(module.begin.value()), DeviceAddress(module.end.value())};
}

bool HostDevice::claim(DeviceRange range) {
  return mapPagesAt(range.begin.pointer(), range.size());
}

Expected<DeviceAddress> HostDevice::pinRaw(HostRange range) {
  return DeviceAddress(range.begin.value());
}

Error HostDevice::unpinRaw(HostRange) { return Error::success(); }

Expected<std::optional<PinnedRange>> HostDevice::findPinnedRaw(HostAddress address) {
  Locked locked(lock_);
  auto found = hostBlocks_.upper_bound(address);
  if (found == hostBlocks_.end() || address < found->second)
    return std::nullopt;
  return PinnedRange{{found->second, found->first}, DeviceAddress(found->second.value())};
}

} // namespace ferry::host

// From a Launch to what the driver gets.
#include "plugins/common/gpu/gpu_queue.h"
#include "support/settings.h"
#include "support/source_location.h"

namespace ferry {
namespace {

bool fitsWithin(const Dimensions &counts, const Dimensions &limits) {
  // A count of 0 wraps, and fails.
  return counts[0] - 1 < limits[0] && counts[1] - 1 < limits[1] && counts[2] - 1 < limits[2];
}

[[gnu::cold]] std::string dimensionsText(const Dimensions &counts) {
  return format("{0} x {1} x {2}", counts[0], counts[1], counts[2]);
}

Error checkGeometry(const Geometry &geometry, const GpuKernel &kernel,
                    const DeviceProperties &device) {
  if (!fitsWithin(geometry.teams, device.maxTeams)) [[unlikely]]
    return makeError(ErrorCode::InvalidArgument,
                     "kernel '{0}' cannot have {1} teams: the device allows {2}", kernel.name(),
                     dimensionsText(geometry.teams), dimensionsText(device.maxTeams));
  if (!fitsWithin(geometry.threads, device.maxThreads) ||
      volumeOf(geometry.threads) > kernel.limits().maxThreads) [[unlikely]]
    return makeError(ErrorCode::InvalidArgument,
                     "kernel '{0}' cannot have {1} threads in a team: it allows {2} in all, within "
                     "{3}",
                     kernel.name(), dimensionsText(geometry.threads), kernel.limits().maxThreads,
                     dimensionsText(device.maxThreads));
  return Error::success();
}

Expected<GroupMemoryPlan> planGroupMemory(const GpuKernel &kernel, const Launch &launch,
                                          const DeviceProperties &device) {
  uint64_t wanted = launch.groupMemory;
  if (launch.abi == KernelAbi::EnvironmentFirst)
    wanted = std::max(wanted, settings().sharedMemorySize);
  uint64_t staticBytes = kernel.limits().staticGroupMemory;
  uint64_t room = device.groupMemoryBytes - std::min(staticBytes, device.groupMemoryBytes);
  if (wanted <= room) [[likely]]
    return GroupMemoryPlan{static_cast<uint32_t>(wanted)};
  // Older device runtimes cannot be told that a fallback was taken.
  if (launch.abi == KernelAbi::EnvironmentLast &&
      launch.groupMemoryFallback != GroupMemoryFallback::Fail)
    return GroupMemoryPlan{0, launch.groupMemoryFallback};
  return makeError(ErrorCode::InvalidArgument,
                   "kernel '{0}' cannot have {1} bytes of dynamic shared memory: a team has {2} "
                   "bytes, of which the kernel itself uses {3}",
                   kernel.name(), wanted, device.groupMemoryBytes, staticBytes);
}

std::string describeKernelPlace(llvm::StringRef name, const char *location) {
  SourceLocation source = SourceLocation::ofConstruct(location);
  if (source.isKnown())
    return format(", at {0} in {1}", source.place(), source.name);
  std::optional<RegionName> region = RegionName::ofKernel(name);
  return region ? format(", at line {0} in {1}", region->line, region->function) : "";
}

} // namespace

Error GpuQueue::launch(Kernel &anyKernel, const Launch &launch) {
  auto &kernel = static_cast<GpuKernel &>(anyKernel);
  FERRY_TRY(device_.checkUsable());
  Dispatch dispatch{device_.geometry(kernel, launch)};
  FERRY_TRY(checkGeometry(dispatch.geometry, kernel, device_.properties()));
  FERRY_TRY_ASSIGN(GroupMemoryPlan groupMemory,
                   planGroupMemory(kernel, launch, device_.properties()));
  dispatch.groupMemory = groupMemory.nativeBytes;

  uint64_t environment = LaunchEnvironment::kNone;
  if (launch.abi != KernelAbi::Plain && LaunchEnvironment::isNeeded(kernel.environment(), launch)) {
    FERRY_TRY_ASSIGN(environment,
                     launchEnvironment_.prepare(*this, kernel.environment(), launch,
                                                volumeOf(dispatch.geometry.teams), groupMemory));
  }
  assembleArguments(launch, environment, dispatch);

  // A fault may be reported before the driver returns, so the kernel is noted first.
  KernelInFlight &record = noteLaunch(kernel, launch);
  Error error = submitLaunch(kernel, dispatch);
  if (error) [[unlikely]]
    record.ticket.store(0, std::memory_order_relaxed);
  noteSubmitted();
  if (environment != LaunchEnvironment::kNone)
    launchEnvironment_.trim(*this);
  return error;
}

void GpuQueue::assembleArguments(const Launch &launch, uint64_t environment, Dispatch &dispatch) {
  if (launch.abi == KernelAbi::Plain) {
    dispatch.packed = launch.packed;
    dispatch.pointers = launch.pointers;
    dispatch.isPlain = true;
    dispatch.isCooperative = launch.isCooperative;
    return;
  }
  if (launch.abi == KernelAbi::NoEnvironment) [[unlikely]] {
    dispatch.packed = {reinterpret_cast<const std::byte *>(launch.words.data()),
                       launch.words.size() * sizeof(uint64_t)};
    return;
  }
  bool isFirst = launch.abi == KernelAbi::EnvironmentFirst;
  arguments_.resize_for_overwrite(launch.words.size() + 1);
  llvm::copy(launch.words, arguments_.begin() + (isFirst ? 1 : 0));
  (isFirst ? arguments_.front() : arguments_.back()) = environment;
  dispatch.packed = {reinterpret_cast<const std::byte *>(arguments_.data()),
                     arguments_.size_in_bytes()};
}

GpuQueue::KernelInFlight &GpuQueue::noteLaunch(const GpuKernel &kernel, const Launch &launch) {
  Ticket ticket = submitted_.load(std::memory_order_relaxed) + 1;
  KernelInFlight &record = kernels_[launchCount_++ % kKernelsRemembered];
  record.name.store(kernel.lastingName(), std::memory_order_release);
  record.location.store(launch.location, std::memory_order_release);
  record.ticket.store(ticket, std::memory_order_release);
  if (kernel.usesRpc()) {
    Locked locked(choresMutex_);
    rpcDemand_.raise();
    lastRpcKernel_ = ticket;
    hasChores_.store(true, std::memory_order_relaxed);
  }
  return record;
}

void GpuQueue::describeKernelsInFlight(std::vector<std::string> &lines) const {
  Ticket completed = completed_.load(std::memory_order_acquire);
  llvm::SmallVector<std::pair<Ticket, const KernelInFlight *>, kKernelsRemembered> inFlight;
  for (const KernelInFlight &record : kernels_)
    if (Ticket ticket = record.ticket.load(std::memory_order_acquire); ticket > completed)
      inFlight.emplace_back(ticket, &record);
  llvm::sort(inFlight);
  for (auto [ticket, record] : inFlight) {
    const char *name = record->name.load(std::memory_order_acquire);
    std::string line = format("kernel in flight: {0}{1}", name,
                              describeKernelPlace(name, record->location.load()));
    if (!llvm::is_contained(lines, line))
      lines.push_back(std::move(line));
  }
}

} // namespace ferry

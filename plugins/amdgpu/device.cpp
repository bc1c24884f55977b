#include "plugins/amdgpu/device.h"

#include "plugins/amdgpu/event.h"
#include "plugins/amdgpu/image.h"
#include "plugins/amdgpu/queue.h"
#include "plugins/amdgpu/target_id.h"
#include "plugins/common/host_memory.h"

namespace ferry::amdgpu {
namespace {

constexpr uint64_t kCachedArgumentBytes = 4 << 20;

} // namespace

Device::Device(Agent agent)
    : GpuDevice(agent.properties, agent.traits), agent_(std::move(agent)),
      argumentBlocks_(
          argumentMemory_,
          {.kind = MemoryKind::Host, .cacheLimit = kCachedArgumentBytes, .emptyCaches = [this] {
             allocator(MemoryKind::Host).trim();
             allocator(MemoryKind::Shared).trim();
           }}) {}

// Making the first ring now reports a GPU that cannot be used before any data is on it.
Error Device::startDriver() {
  FERRY_TRY_ASSIGN(HardwareQueue * ring, rings_.borrow(HardwareQueues::Use::Shared));
  HardwareQueues::giveBack(*ring);
  return Error::success();
}

Error Device::checkImage(const ImageTarget &image) const {
  if (image.kind != DeviceKind::Amdgpu)
    return makeError(ErrorCode::InvalidImage, "the image is for a {0} device, not an AMD GPU",
                     kindName(image.kind));
  return checkTargetId(image.architecture, agent_.targets);
}

Expected<std::unique_ptr<ferry::Image>> Device::openImage(const ImageTarget &image,
                                                          const ImageOptions &options) {
  FERRY_TRY(checkUsable());
  FERRY_TRY(checkImage(image));
  return std::make_unique<Image>(*this, image, options);
}

Expected<std::unique_ptr<ferry::Queue>> Device::createQueue() {
  FERRY_TRY(checkUsable());
  return std::make_unique<Queue>(*this);
}

Expected<std::unique_ptr<ferry::Event>> Device::createEvent(EventTiming timing) {
  FERRY_TRY(checkUsable());
  return std::make_unique<Event>(*this, timing);
}

// HSA has no such query. Registers are accounted for only through the kernel's own thread limit.
Expected<uint32_t> Device::bestTeamSize(ferry::Kernel &kernel, size_t groupMemory) {
  const KernelLimits &limits = static_cast<GpuKernel &>(kernel).limits();
  uint64_t available = properties().groupMemoryBytes;
  if (groupMemory > available || groupMemory + limits.staticGroupMemory > available)
    return makeError(
        ErrorCode::InvalidArgument,
        "kernel '{0}' needs {1} of shared memory besides its own {2}, and a team has {3}",
        kernel.name(), readableSize(groupMemory), readableSize(limits.staticGroupMemory),
        readableSize(available));
  uint64_t teamsThatFit = available / std::max<uint64_t>(groupMemory + limits.staticGroupMemory, 1);
  uint32_t best = limits.maxThreads;
  uint64_t mostWaves = 0;
  for (uint32_t waves = limits.maxThreads / limits.warpSize; waves != 0; --waves) {
    uint64_t resident =
        std::min<uint64_t>(agent_.wavesPerComputeUnit / waves, teamsThatFit) * waves;
    if (resident > mostWaves)
      std::tie(mostWaves, best) = std::pair(resident, waves * limits.warpSize);
  }
  return best;
}

NativeHandles Device::nativeHandles() {
  return {.device = reinterpret_cast<void *>(agent_.gpu.handle)};
}

DeviceRange Device::imageAround(DeviceAddress variable) {
  return allocationAround(agent_.gpu, variable);
}

Expected<DeviceAddress> Device::allocateRaw(MemoryKind kind, size_t size) {
  FERRY_TRY(checkUsable());
  return allocateFromPool(kind == MemoryKind::Device ? agent_.devicePool : agent_.hostPool,
                          agent_.gpu, size);
}

Error Device::freeRaw(MemoryKind /*kind*/, DeviceRange block) {
  return isLost() ? Error::success() : freeToPool(block.begin);
}

uint64_t Device::freeBytes(MemoryKind kind) {
  if (kind != MemoryKind::Device)
    return freeHostBytes();
  return isLost() ? 0 : freeMemoryOf(agent_.gpu).value_or(UINT64_MAX);
}

bool Device::claim(DeviceRange range) {
  return !isLost() && claimFromPool(agent_.devicePool, agent_.gpu, range);
}

Expected<DeviceAddress> Device::pinRaw(HostRange range) {
  FERRY_TRY(checkUsable());
  return lockPages(range);
}

Error Device::unpinRaw(HostRange range) { return isLost() ? Error::success() : unlockPages(range); }

Expected<std::optional<PinnedRange>> Device::findPinnedRaw(HostAddress address) {
  FERRY_TRY(checkUsable());
  return findPinnedFor(agent_.gpu, address);
}

} // namespace ferry::amdgpu

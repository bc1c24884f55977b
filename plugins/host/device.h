// One CPU device. Its memory is ordinary memory of this process. Thread-safe.
#pragma once

#include "plugins/common/device.h"
#include "plugins/host/module.h"

#include <map>

namespace ferry::host {

class HostDevice final : public Device {
public:
  /// It is never destroyed.
  explicit HostDevice(uint32_t index);

  Error checkImage(const ImageTarget &image) const override;
  Error start() override { return Error::success(); }
  Expected<std::unique_ptr<Image>> openImage(const ImageTarget &image,
                                             const ImageOptions &options) override;
  Expected<std::unique_ptr<Queue>> createQueue() override;
  Expected<std::unique_ptr<Event>> createEvent(EventTiming timing) override;
  Geometry geometry(const Kernel &kernel, const Launch &launch) const override;
  std::optional<Geometry> geometryOfLastLaunch() override;
  Expected<uint32_t> bestTeamSize(Kernel &kernel, size_t groupMemory) override;
  void runAlone(const Kernel &kernel, const Launch &launch, bool &lacksThreads) override;
  DeviceRange imageAround(DeviceAddress variable) override;

  Expected<DeviceAddress> allocateRaw(MemoryKind kind, size_t size) override;
  Error freeRaw(MemoryKind kind, DeviceRange block) override;
  uint64_t freeBytes(MemoryKind kind) override;
  bool claim(DeviceRange range) override;
  /// The CPU needs no locked pages, so pinning changes nothing.
  Expected<DeviceAddress> pinRaw(HostRange range) override;
  Error unpinRaw(HostRange range) override;
  Expected<std::optional<PinnedRange>> findPinnedRaw(HostAddress address) override;

private:
  ModuleList modules_;
  SpinLock lock_;
  /// From the end of each MemoryKind::Host block to its beginning.
  std::map<HostAddress, HostAddress> hostBlocks_ FERRY_GUARDED_BY(lock_);
};

} // namespace ferry::host

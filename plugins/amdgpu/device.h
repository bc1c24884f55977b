// One AMD GPU. Its queues share its signals, its rings and its memory for kernel arguments.
//
// HSA's free waits for nothing, and the memory may be handed out again at once. So a program has to
// finish its own work first on any runtime, and this device needs no HeldBlocks.
#pragma once

#include "plugins/amdgpu/copy_engines.h"
#include "plugins/amdgpu/hardware_queue.h"
#include "plugins/amdgpu/memory.h"
#include "plugins/amdgpu/signal_pool.h"

namespace ferry::amdgpu {

class Device final : public GpuDevice {
public:
  explicit Device(Agent agent);

  const Agent &agent() const { return agent_; }
  SignalPool &signals() { return signals_; }
  HardwareQueues &rings() { return rings_; }
  CopyEngines &copyEngines() { return copyEngines_; }
  Allocator &argumentBlocks() { return argumentBlocks_; }

  Error checkImage(const ImageTarget &image) const override;
  Expected<std::unique_ptr<ferry::Image>> openImage(const ImageTarget &image,
                                                    const ImageOptions &options) override;
  Expected<std::unique_ptr<ferry::Queue>> createQueue() override;
  Expected<std::unique_ptr<ferry::Event>> createEvent(EventTiming timing) override;
  Expected<uint32_t> bestTeamSize(ferry::Kernel &kernel, size_t groupMemory) override;
  NativeHandles nativeHandles() override;
  DeviceRange imageAround(DeviceAddress variable) override;

  Expected<DeviceAddress> allocateRaw(MemoryKind kind, size_t size) override;
  Error freeRaw(MemoryKind kind, DeviceRange block) override;
  uint64_t freeBytes(MemoryKind kind) override;
  bool claim(DeviceRange range) override;
  Expected<DeviceAddress> pinRaw(HostRange range) override;
  Error unpinRaw(HostRange range) override;
  Expected<std::optional<PinnedRange>> findPinnedRaw(HostAddress address) override;

private:
  class ArgumentMemory final : public PartialMemoryDriver {
  public:
    explicit ArgumentMemory(Device &device) : device_(device) {}

    Expected<DeviceAddress> allocateRaw(MemoryKind /*kind*/, size_t size) override {
      return allocateFromPool(device_.agent().argumentPool, device_.agent().gpu, size);
    }
    Error freeRaw(MemoryKind kind, DeviceRange block) override {
      return device_.freeRaw(kind, block);
    }

  private:
    Device &device_;
  };

  Error startDriver() override;

  const Agent agent_;
  SignalPool signals_{*this};
  HardwareQueues rings_{*this};
  CopyEngines copyEngines_;
  ArgumentMemory argumentMemory_{*this};
  Allocator argumentBlocks_;
};

} // namespace ferry::amdgpu

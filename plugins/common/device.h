// One device of a plugin. It costs nothing until start(), and lives as long as the process.
// All methods are thread-safe.
#pragma once

#include "plugins/common/allocator.h"
#include "plugins/common/device_family.h"
#include "plugins/common/image_target.h"
#include "plugins/common/pinned_map.h"
#include "plugins/common/queue.h"

#include <array>
#include <memory>

namespace ferry {

/// Known as soon as the device is listed, and constant.
struct DeviceProperties {
  DeviceKind kind = DeviceKind::Host; ///< Of the images that it runs.
  DeviceFamily family;
  uint32_t index = 0; ///< Among its plugin's devices; the driver's ordinal.
  std::string name;
  std::string vendor;
  std::string architecture;
  std::string driverVersion;
  std::string uid; ///< Unique on this machine, and the same in every run.

  uint64_t memoryBytes = 0;
  uint64_t groupMemoryBytes = 0; ///< The most shared memory that one team can have.
  uint32_t computeUnits = 1;
  uint32_t warpSize = 1;
  uint32_t maxThreadsPerTeam = 1;
  Dimensions maxThreads{1, 1, 1};
  Dimensions maxTeams{1, 1, 1};
  uint32_t clockMegahertz = 0;
  uint32_t memoryClockMegahertz = 0;

  /// Every queue call is complete when it returns, and the host can read and write the device's
  /// memory. The core then copies with memcpy, and neither stages nor waits.
  bool isInProcess = false;
  /// Kernels can use any host memory, as `requires unified_shared_memory` needs.
  bool accessesHostMemory = false;
  /// Mapping should use the host's memory in place even without that requirement (an APU).
  bool prefersZeroCopy = false;
  /// It can promise that all teams of a launch run at the same time.
  bool launchesCooperatively = false;
};

/// The vendor's own objects, for interop: a CUdevice and a CUcontext, or an hsa_agent_t.
struct NativeHandles {
  void *device = nullptr;
  void *context = nullptr;
};

class HeldBlocks;

class Device : public MemoryDriver {
public:
  /// Devices that have all their memory in common give the same `sharedBudget`.
  explicit Device(DeviceProperties properties, CacheBudget *sharedBudget = nullptr);

  const DeviceProperties &properties() const { return properties_; }
  bool isGpu() const { return properties_.family.isGpu; }

  /// Succeeds if this device can run the image; otherwise the failure says why not. Needs no
  /// start().
  virtual Error checkImage(const ImageTarget &image) const = 0;

  /// Gets the device ready. Everything below, and MemoryDriver, needs this to have succeeded.
  /// Calling it again is cheap.
  virtual Error start() = 0;

  /// Takes a copy of what it needs from `image`. It never calls the dynamic loader, and leaves
  /// all slow work to Image::load.
  virtual Expected<std::unique_ptr<Image>> openImage(const ImageTarget &image,
                                                     const ImageOptions &options) = 0;
  virtual Expected<std::unique_ptr<Queue>> createQueue() = 0;
  virtual Expected<std::unique_ptr<Event>> createEvent(EventTiming timing) = 0;

  /// The geometry that Queue::launch would use.
  virtual Geometry geometry(const Kernel &kernel, const Launch &launch) const = 0;
  /// For a device on which a kernel chooses it as it runs: that of this thread's last launch. It is
  /// given once.
  virtual std::optional<Geometry> geometryOfLastLaunch() { return std::nullopt; }
  /// The team size that keeps the device fullest, given the dynamic shared bytes of each team.
  virtual Expected<uint32_t> bestTeamSize(Kernel &kernel, size_t groupMemory) = 0;
  /// How many teams like those of `launch` can be sure to run at the same time.
  virtual Expected<uint32_t> mostResidentTeams(Kernel &, const Launch &) { return 1; }

  /// Whether kernels can use the host's memory at `address` without unified shared memory.
  virtual bool reachesDirectly(HostAddress address) {
    auto pinned = llvm::expectedToOptional(findPinnedRaw(address));
    return !pinned || *pinned;
  }

  virtual NativeHandles nativeHandles() { return {}; }
  /// What was loaded in one piece with this variable of an image; empty if that is not known.
  virtual DeviceRange imageAround(DeviceAddress /*variable*/) { return {}; }

  /// For a device that is in the process, and a copy of the process that has no other thread: has
  /// this one do all the kernel's work. Sets `lacksThreads` once the kernel asks for more.
  virtual void runAlone(const Kernel &, const Launch &, bool & /*lacksThreads*/) {}

  /// Caching allocation. When the driver runs out, the caches of all kinds are emptied first.
  Allocator &allocator(MemoryKind kind = MemoryKind::Device) {
    return allocators_[std::to_underlying(kind)];
  }
  /// Gives the cached memory of all kinds back to the driver.
  [[gnu::cold]] void emptyCaches();
  /// The same for every enlisted GPU, or every enlisted CPU device.
  [[gnu::cold]] static void emptyAllCaches(bool ofGpus);
  /// For the sweeper.
  bool needsSweeping() const;
  virtual void sweep();

  /// Null unless the driver's own free would wait for work that the program has queued.
  HeldBlocks *heldBlocks() const { return heldBlocks_; }
  /// Frees a block of `size` bytes whose address the program has held.
  void releaseFromProgram(MemoryKind kind, Block block, size_t size) {
    if (heldBlocks_)
      releaseHeld(kind, block, size);
    else
      allocator(kind).release(block);
  }

  PinnedMap &pinnedMap() { return pinnedMap_; }

  /// The list of the devices that live as long as the process. Reading it takes no lock.
  static Device *newestEnlisted() { return newestEnlisted_.load(); }
  Device *olderEnlisted() const { return olderEnlisted_; }

  /// A lost device has nothing left to give back, and in a forked child its locks may be stuck.
  virtual bool isLost() const { return false; }

protected:
  void enlist();
  void setHeldBlocks(HeldBlocks &blocks) { heldBlocks_ = &blocks; }

private:
  AllocatorOptions allocatorOptions(MemoryKind kind);
  void releaseHeld(MemoryKind kind, Block block, size_t size);

  static inline constinit std::atomic<Device *> newestEnlisted_{nullptr};

  const DeviceProperties properties_;
  Device *olderEnlisted_ = nullptr;
  HeldBlocks *heldBlocks_ = nullptr;
  std::array<CacheBudget, 2> ownBudgets_;
  CacheBudget &deviceBudget_;
  CacheBudget &hostBudget_;
  std::array<Allocator, kMemoryKindCount> allocators_;
  PinnedMap pinnedMap_;
};

} // namespace ferry

// The events of the activity stream. They arrive on the thread that runs the construct, never
// under a table lock, from many threads at once. Strings in them are the program's, and may go away
// once their library is unloaded. A launch that fails ends the program, and has no End event.
#pragma once

#include "activity/construct.h"
#include "platform/libomp.h"
#include "plugins/common/memory_driver.h"
#include "plugins/common/queue.h"

#include <chrono>

namespace ferry {

inline constexpr uint64_t kInfiniteCount = UINT64_MAX;

/// A copy of what the table holds about one mapping.
struct MappingInfo {
  HostRange range;
  HostAddress base;
  DeviceAddress device;
  uint64_t dynamicCount = 0;
  uint64_t holdCount = 0;
  const char *name = nullptr;     ///< For SourceLocation::ofVariable.
  const char *location = nullptr; ///< The construct that made it.

  /// False under unified shared memory, where the device uses the host's bytes.
  bool hasOwnStorage() const { return device.value() != range.begin.value(); }
};

enum class ItemAction : uint8_t {
  Absent,     ///< No mapping matched, and none was made.
  UsesHost,   ///< As Absent, but the device can use the host's memory.
  Created,    ///< The first item of a new mapping.
  Referenced, ///< A count went up.
  Released,   ///< A count went down, and the mapping stays.
  Removed,    ///< The first item of a mapping that is going away.
  Unchanged,  ///< Matched a mapping whose count is infinite, or that the construct counted already.
};

enum class MapPhase : uint8_t { Enter, Exit, Update };

/// One list item, after mappers were expanded. Any copy of it follows this event.
struct ItemEvent {
  MapPhase phase;
  ItemAction action;
  HostRange range;
  HostAddress base;
  MapType type;
  const char *name;
  /// With its counts after the construct. Empty if there is none.
  MappingInfo mapping;
  /// The construct creates the mapping (Enter) or removes it (Exit).
  bool isFirstOrLast;
};

/// Device memory: a mapping's, a firstprivate's, or the program's own.
struct StorageEvent {
  enum class Use : uint8_t { Mapping, Private, User, Association, Global };
  Use use;
  int32_t device;
  DeviceRange storage;
  HostAddress host; ///< Null for Use::User.
  const char *name = nullptr;
  MemoryKind kind = MemoryKind::Device;
  uint64_t nanoseconds = 0; ///< Spent allocating it.
};

struct TransferEvent {
  enum class Purpose : uint8_t { Data, Private, Attachment, Fill };
  Purpose purpose;
  int32_t destinationDevice;
  uintptr_t destination;
  int32_t sourceDevice;
  uintptr_t source; ///< Null for a fill.
  size_t size;
  const char *name = nullptr;
  /// How the bytes are laid out in a rectangular copy; otherwise empty.
  Rows rows;
};

struct LaunchEvent {
  const Kernel &kernel;
  const Launch &launch;
  Geometry geometry;
  Device &device;
  /// In launchEnd, for a listener that times kernels: what a GPU's own clock has measured.
  std::optional<uint64_t> nanoseconds;
  /// In launchEnd: how many teams there were, and threads in each.
  uint64_t teams = 0, threads = 0;
};

struct ImageEvent {
  int32_t device;
  llvm::StringRef bytes;
  /// Names the library from load to unload.
  const void *library;
};

/// A task that the current task is making: a host task, or one that is sure to be deferred.
struct TaskEvent {
  llvm::ArrayRef<Dependence> dependences;
  /// Tells the directives apart. Null for an asynchronous routine.
  const void *entry;
  /// Null for a target task.
  TaskHeader *hostTask = nullptr;
  /// Of a target task, for taskEntered.
  uint64_t number = 0;
  /// False if some of the program's tasks and waits go untold.
  bool areAllTold = true;
  /// Once a target task is submitted: waits so long for it, and returns whether it is complete.
  /// Null if it may have to follow a host task.
  llvm::function_ref<bool(std::chrono::milliseconds)> await;
};

/// A point at which the current task waits for its children.
struct WaitEvent {
  /// `GroupBegin` does not wait; `GroupEnd` waits for those made since.
  enum class Kind : uint8_t { All, Predecessors, GroupBegin, GroupEnd };
  Kind kind;
  /// Tells the directives apart.
  const void *site;
  llvm::ArrayRef<Dependence> dependences;
};

class Listener {
public:
  virtual ~Listener() = default;

  /// If any listener says so, each transfer and launch is complete before its End event.
  virtual bool needsCompletion() const { return false; }
  /// Needs completion too.
  virtual bool timesKernels() const { return false; }

  virtual void deviceStarted(int32_t /*number*/, Device &) {}
  /// From now on the device maps data in place. It may be told more than once.
  virtual void hostMemoryShared(int32_t /*device*/) {}
  virtual void imageLoaded(const ImageEvent &) {}
  virtual void imageUnloading(const ImageEvent &) {}
  /// The strings within `module` are about to go away.
  virtual void libraryUnloading(HostRange /*module*/) {}

  /// The current task is making a target task. If this sets `generating`, the target task calls
  /// taskBegun before its construct begins, which may be on another thread.
  virtual void taskMade(TaskTags &) {}
  virtual void taskBegun(TaskTags &) {}

  virtual void taskSubmitting(const TaskEvent &) {}
  virtual void taskSubmitted(const TaskEvent &) {}
  /// Until `taskLeft`, this thread's constructs are those of the numbered task.
  virtual void taskEntered(uint64_t /*number*/) {}
  virtual void taskLeft() {}
  virtual void waitBegin(const WaitEvent &) {}
  virtual void waitEnd(const WaitEvent &) {}

  virtual void constructBegin(const Construct &) {}
  virtual void constructEnd(const Construct &) {}
  virtual void itemResolved(const Construct &, const ItemEvent &) {}
  virtual void storageAcquired(const Construct &, const StorageEvent &) {}
  /// The storage is still valid during this call.
  virtual void storageReleasing(const Construct &, const StorageEvent &) {}
  /// A routine that was told of no device copies these bytes, which is no transfer.
  virtual void hostCopying(const Construct &, HostRange /*to*/, HostRange /*from*/) {}
  virtual void transferBegin(const Construct &, const TransferEvent &) {}
  virtual void transferEnd(const Construct &, const TransferEvent &) {}
  virtual void launchBegin(const Construct &, const LaunchEvent &) {}
  virtual void launchEnd(const Construct &, const LaunchEvent &) {}

  /// omp_get_mapped_ptr has given the host this address.
  virtual void addressExposed(int32_t /*device*/, DeviceAddress) {}
  /// omp_target_is_accessible has said that a device can use this host memory.
  virtual void hostAccessPromised(HostRange) {}
  /// A routine is refusing to copy or fill these bytes, which reach past their allocation.
  virtual void copyRefused(const Construct &, int32_t /*device*/, DeviceRange, bool /*writes*/) {}
  /// omp_target_free is refusing this pointer.
  virtual void freeRefused(const Construct &, DeviceAddress, llvm::StringRef /*why*/) {}

  /// The error has been printed, and the process aborts next.
  virtual void fatalError() {}
};

} // namespace ferry

// Which deferred constructs nobody has waited for yet, and which of those are ordered. It follows
// what the program says, not what has happened, so it is the same in each run.
#pragma once

#include "observers/check/inventory.h"

#include <bitset>
#include <thread>

namespace ferry::check {

/// One use of some bytes by a kernel, a copy or a host task.
struct Touch {
  enum class Actor : uint8_t { Kernel, Copy, Release, HostTask };

  Actor actor;
  Site site;
  Side side;
  bool writes;
  Storage storage;
  ByteSet bytes;
  /// It happens only because a mapping begins or ends, and a `target` region's own does.
  bool isByCount = false;
  bool isByRegion = false;
  /// A kernel's read: all that is known is that it was given the bytes.
  bool isGuess = false;
  /// If they lie on the stack of the task that met the construct.
  std::optional<CallStack::Frame> callerOfHolder;

  /// "the kernel at main.c:10:1".
  std::string describe() const;
};

/// Enough to run a kernel again in a rehearsal.
struct PastLaunch {
  struct Given {
    Storage storage;
    /// Its construct would have copied the data itself, had it been absent.
    bool isCarried;
  };

  Site site;
  const DeviceMemory *memory;
  const Kernel *kernel;
  Launch launch;
  std::vector<uint64_t> words;
  std::vector<Given> given;
};

class TaskGraph {
public:
  /// Only so many of a task's children are compared.
  static constexpr size_t kWindow = 256;
  struct Family;

  struct Task {
    uint64_t number;
    uint64_t age; ///< Counts host tasks too.
    Family *family;
    size_t slot;
    /// The slots of the siblings that it follows.
    std::bitset<kWindow> predecessors;
    llvm::SmallVector<Dependence, 4> dependences;
    bool isHostTask;
    /// A target task is known to be complete. A host task never is.
    bool isComplete = false;
    bool followsIncomplete = false;
    std::thread::id thread = std::this_thread::get_id();
    std::shared_ptr<const CallStack> stack;
    std::vector<Touch> touches;
    std::optional<PastLaunch> launch;
  };
  using Tasks = llvm::SmallVector<Task *>;

  /// The children of one task.
  struct Family {
    std::deque<std::unique_ptr<Task>> children;
    std::vector<uint64_t> groupStarts;
    uint64_t added = 0;
  };

  /// Null if the task is not followed.
  Task *add(const TaskEvent &event);
  void noteWait(const WaitEvent &event);
  Task *find(uint64_t number) const { return byNumber_.lookup(number); }

  /// The siblings that may run at the same time as `task`. For null: the current task's children.
  Tasks beside(const Task *task);
  /// Keeps a touch, and forgets the oldest tasks if all together take too much memory.
  void keep(Task &task, Touch touch);
  void forgetLaunches();
  void clear();

private:
  Family *currentFamily();
  void remove(Family &family, llvm::function_ref<bool(const Task &)> isGone);

  /// By their tasks, as libomp tells them apart.
  std::map<const void *, Family> families_;
  llvm::DenseMap<uint64_t, Task *> byNumber_;
  uint64_t added_ = 0;
  size_t memory_ = 0;
};

} // namespace ferry::check

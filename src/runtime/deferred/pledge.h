// Ties one of libomp's detachable tasks to the jobs that it stands for. Thread-safe.
#pragma once

#include "platform/libomp.h"
#include "support/lock.h"

#include "llvm/ADT/IntrusiveRefCntPtr.h"

#include <optional>

namespace ferry {

class Pledge : public llvm::ThreadSafeRefCountedBase<Pledge> {
public:
  /// Makes it stand for one more job, unless the task is ending already.
  bool tryAddJob() {
    Locked locked(lock_);
    jobs_ += isKept_ ? 0 : 1;
    return !isKept_;
  }
  void noteJobComplete() {
    settle([](Pledge &self) FERRY_DYNAMIC_LOCKING { --self.jobs_; });
  }
  /// Lets the task end without its jobs, as the process does.
  void abandon() {
    settle([](Pledge &self) FERRY_DYNAMIC_LOCKING { self.isAbandoned_ = true; });
  }

  /// For the task, as it runs: detaches it if any job is incomplete.
  void holdTask(int32_t gtid, TaskHeader *task) {
    Locked locked(lock_);
    isKept_ = jobs_ == 0 || isAbandoned_;
    if (!isKept_)
      held_ = {libomp::detachTask(&kNowhere, gtid, task), gtid, libomp::handleOfThisTask(gtid)};
  }

private:
  struct HeldTask {
    /// libomp's thread still reads the task after detaching it, so no other may free it before
    /// that thread has gone on to another task. None of the program's code runs meanwhile.
    void complete() const {
      for (Backoff backoff; libomp::handleOfThisTask(gtid) == handle;)
        backoff.pause();
      libomp::fulfil(event);
    }

    void *event;
    int32_t gtid;
    void **handle;
  };

  template <typename Change> void settle(Change change) {
    std::optional<HeldTask> task;
    {
      Locked locked(lock_);
      change(*this);
      if (held_ && (jobs_ == 0 || isAbandoned_)) {
        task = std::exchange(held_, std::nullopt);
        isKept_ = true;
      }
    }
    if (task)
      task->complete();
  }

  SpinLock lock_; ///< A leaf.
  uint32_t jobs_ FERRY_GUARDED_BY(lock_) = 1;
  bool isKept_ FERRY_GUARDED_BY(lock_) = false;
  bool isAbandoned_ FERRY_GUARDED_BY(lock_) = false;
  std::optional<HeldTask> held_ FERRY_GUARDED_BY(lock_);
};

using PledgeRef = llvm::IntrusiveRefCntPtr<Pledge>;

} // namespace ferry

// Driver objects that are slow to make, kept for reuse. Thread-safe; its lock is a leaf.
#pragma once

#include "support/error.h"
#include "support/lock.h"

#include <memory>
#include <utility>

namespace ferry::ol {

template <typename Object> class Pool {
public:
  template <typename Make> Expected<std::unique_ptr<Object>> take(Make make) {
    {
      Locked locked(lock_);
      if (!idle_.empty()) {
        std::unique_ptr<Object> object = std::move(idle_.back());
        idle_.pop_back();
        return object;
      }
    }
    return make();
  }

  void giveBack(std::unique_ptr<Object> object) {
    Locked locked(lock_);
    if (idle_.size() < kMostIdle)
      idle_.push_back(std::move(object));
  }

  void clear() {
    std::vector<std::unique_ptr<Object>> destroyedOutsideTheLock;
    Locked locked(lock_);
    idle_.swap(destroyedOutsideTheLock);
  }

private:
  static constexpr size_t kMostIdle = 64;

  SpinLock lock_;
  std::vector<std::unique_ptr<Object>> idle_ FERRY_GUARDED_BY(lock_);
};

} // namespace ferry::ol

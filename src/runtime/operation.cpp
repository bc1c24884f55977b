#include "runtime/operation.h"

#include "support/immortal.h"

#include <pthread.h>

namespace ferry {
namespace {

struct OperationPool {
  Mutex mutex;
  std::vector<std::unique_ptr<Operation>> all FERRY_GUARDED_BY(mutex);
  std::vector<Operation *> unowned FERRY_GUARDED_BY(mutex);
  /// Unlike a thread_local destructor, a key's also runs after one that offloads again.
  std::optional<pthread_key_t> threadEnd FERRY_GUARDED_BY(mutex);
};

} // namespace

Operation &Operation::adopt() {
  auto &pool = immortal<OperationPool>();
  Locked locked(pool.mutex);
  if (pthread_key_t key = 0; !pool.threadEnd && pthread_key_create(&key, handOver) == 0)
    pool.threadEnd = key;
  if (pool.threadEnd)
    pthread_setspecific(*pool.threadEnd, &pool);
  if (pool.unowned.empty())
    return *pool.all.emplace_back(std::make_unique<Operation>());
  Operation &operation = *pool.unowned.back();
  pool.unowned.pop_back();
  return operation;
}

void Operation::handOver(void *) {
  auto &pool = immortal<OperationPool>();
  Locked locked(pool.mutex);
  while (idle_)
    pool.unowned.push_back(std::exchange(idle_, std::exchange(idle_->nextIdle_, nullptr)));
}

Expected<Operation::Lane *> Operation::addLane(OffloadDevice &device) {
  FERRY_TRY_ASSIGN(std::unique_ptr<Queue> queue, device.driver.createQueue());
  auto number = static_cast<size_t>(device.number);
  lanes_.resize(std::max(lanes_.size(), number + 1));
  lanes_[number] = std::make_unique<Lane>(device, std::move(queue));
  return lanes_[number].get();
}

void Operation::stopAll() FERRY_DYNAMIC_LOCKING {
  auto &pool = immortal<OperationPool>();
  pool.mutex.lock();
  isForking_ = true;
  for (const std::unique_ptr<Operation> &operation : pool.all)
    operation->forkLock_.lock();
}

void Operation::resumeAll() FERRY_DYNAMIC_LOCKING {
  auto &pool = immortal<OperationPool>();
  for (const std::unique_ptr<Operation> &operation : pool.all)
    operation->forkLock_.unlock();
  isForking_ = false;
  pool.mutex.unlock();
}

} // namespace ferry

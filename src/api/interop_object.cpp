#include "api/interop_object.h"

namespace ferry {

Expected<void *> InteropObject::nativeQueue() {
  if (!mayHaveQueue)
    return nullptr;
  Locked locked(mutex_);
  if (!queue_) {
    FERRY_TRY_ASSIGN(queue_, device.driver.createQueue());
  }
  return queue_->nativeHandle();
}

Error InteropObject::synchronize() {
  Queue *queue = nullptr;
  std::vector<std::pair<Callback, void *>> due;
  {
    Locked locked(mutex_);
    queue = queue_.get();
    due.swap(callbacks_);
  }
  if (queue)
    FERRY_TRY(queue->wait());
  for (auto [callback, argument] : due)
    callback(this, argument);
  return Error::success();
}

void InteropObject::addCallback(Callback callback, void *argument) {
  Locked locked(mutex_);
  callbacks_.emplace_back(callback, argument);
}

} // namespace ferry

#include "plugins/amdgpu/host_calls.h"

#include "plugins/amdgpu/device.h"

#include <cstring>
#include <pthread.h>

namespace ferry::amdgpu {

Error HostCalls::add(Call call) {
  using Self = std::shared_ptr<HostCalls>;
  Locked locked(mutex_);
  if (!hasThread_) {
    auto run = [](void *self) -> void * {
      (*std::unique_ptr<Self>(static_cast<Self *>(self)))->runAll();
      return nullptr;
    };
    auto *self = new Self(shared_from_this());
    pthread_t thread{};
    if (int error = pthread_create(&thread, nullptr, run, self)) {
      delete self;
      return makeError(ErrorCode::OutOfMemory, "cannot start a thread for a host callback: {0}",
                       std::strerror(error));
    }
    pthread_detach(thread);
    hasThread_ = true;
  }
  pending_.push_back(std::move(call));
  return Error::success();
}

std::optional<HostCalls::Call> HostCalls::takeNext() {
  Locked locked(mutex_);
  hasThread_ = !pending_.empty();
  if (!hasThread_)
    return std::nullopt;
  Call call = std::move(pending_.front());
  pending_.pop_front();
  return call;
}

void HostCalls::runAll() {
  while (std::optional<Call> call = takeNext()) {
    if (call->after)
      llvm::consumeError(call->after->wait()); // It fails only with the device.
    Locked locked(running_);
    if (device_.isLost())
      continue;
    std::exchange(call->callback, nullptr)();
    driver.hsa_signal_store_screlease(call->done->handle(), 0);
  }
}

} // namespace ferry::amdgpu

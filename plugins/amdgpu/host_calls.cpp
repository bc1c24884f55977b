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
      return makeError(ErrorCode::OutOfMemory, "cannot start a thread for a GPU queue: {0}",
                       std::strerror(error));
    }
    pthread_detach(thread);
    hasThread_ = true;
  }
  heldCopies_ += call.isCopy() ? 1 : 0;
  pending_.push_back(std::move(call));
  added_.notify_one();
  return Error::success();
}

bool HostCalls::releaseReadyCopies() {
  Locked locked(mutex_);
  while (!pending_.empty() && pending_.front().isCopy()) {
    if (!device_.isLost()) {
      if (pending_.front().after->isPending())
        break;
      pending_.front().function();
    }
    pending_.pop_front();
    --heldCopies_;
  }
  return heldCopies_ != 0;
}

void HostCalls::settle() {
  Locked noCallback(running_);
  Locked noCopy(mutex_);
}

/// A copy stays in the list, and only what it waits for is returned.
std::optional<HostCalls::Call> HostCalls::takeNext() {
  // A loop of regions holds a copy back in each, and should not start a thread for each.
  constexpr std::chrono::milliseconds kLongestIdle(100);
  auto deadline = std::chrono::steady_clock::now() + kLongestIdle;
  Locked locked(mutex_);
  while (pending_.empty() && added_.wait_until(mutex_, deadline) != std::cv_status::timeout) {
  }
  hasThread_ = !pending_.empty();
  if (!hasThread_)
    return std::nullopt;
  if (pending_.front().isCopy())
    return Call{pending_.front().after};
  Call call = std::move(pending_.front());
  pending_.pop_front();
  return call;
}

void HostCalls::runAll() {
  while (std::optional<Call> call = takeNext()) {
    if (call->after)
      llvm::consumeError(call->after->wait()); // It fails only with the device.
    if (call->isCopy()) {
      releaseCopies();
      continue;
    }
    Locked locked(running_);
    if (device_.isLost())
      continue;
    std::exchange(call->function, nullptr)();
    driver.hsa_signal_store_screlease(call->done->handle(), 0);
  }
}

} // namespace ferry::amdgpu

#include "api/offload/workers.h"

#include "support/immortal.h"

#include <condition_variable>
#include <mutex>
#include <pthread.h>

namespace ferry::ol {
namespace {

class Workers {
public:
  Workers() {
    // A child has none of the threads.
    static const int once =
        pthread_atfork(nullptr, nullptr, [] { new (&immortal<Workers>()) Workers; });
    std::ignore = once;
  }

  Error run(llvm::unique_function<void()> job) {
    std::lock_guard locked(mutex_);
    if (unfinished_ == threadCount_)
      FERRY_TRY(addThread());
    ++unfinished_;
    jobs_.push_back(std::move(job));
    hasJob_.notify_one();
    return Error::success();
  }

  void await() {
    std::unique_lock locked(mutex_);
    isIdle_.wait(locked, [this] { return unfinished_ == 0; });
  }

private:
  Error addThread() {
    pthread_t thread;
    auto start = [](void *self) -> void * { static_cast<Workers *>(self)->serve(); };
    if (int code = pthread_create(&thread, nullptr, start, this))
      return makeError(ErrorCode::OutOfMemory, "cannot start a thread for the queue: {0}",
                       std::generic_category().message(code));
    pthread_detach(thread);
    ++threadCount_;
    return Error::success();
  }

  [[noreturn]] void serve() {
    std::unique_lock locked(mutex_);
    while (true) {
      hasJob_.wait(locked, [this] { return !jobs_.empty(); });
      llvm::unique_function<void()> job = std::move(jobs_.back());
      jobs_.pop_back();
      locked.unlock();
      job();
      job = nullptr;
      locked.lock();
      if (--unfinished_ == 0)
        isIdle_.notify_all();
    }
  }

  std::mutex mutex_; ///< Guards all the rest.
  std::condition_variable hasJob_;
  std::condition_variable isIdle_;
  std::vector<llvm::unique_function<void()>> jobs_;
  size_t unfinished_ = 0;
  size_t threadCount_ = 0;
};

} // namespace

Error runOnWorker(llvm::unique_function<void()> job) {
  return immortal<Workers>().run(std::move(job));
}

void awaitWorkers() { immortal<Workers>().await(); }

} // namespace ferry::ol

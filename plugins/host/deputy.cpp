#include "plugins/host/deputy.h"

#include "plugins/host/libomp.h"
#include "support/lock.h"

#include <memory>
#include <pthread.h>
#include <utility>

namespace ferry::host {
namespace {

struct IdleDeputies {
  SpinLock lock;
  /// The last to finish comes first, so that few of them ever need a team.
  Deputy *first FERRY_GUARDED_BY(lock) = nullptr;
};

IdleDeputies &idleDeputies() {
  static constinit IdleDeputies idle;
  [[maybe_unused]] static const int forgetInChild =
      pthread_atfork(nullptr, nullptr, [] { new (&idle) IdleDeputies(); });
  return idle;
}

void await(sem_t &semaphore) {
  while (sem_wait(&semaphore) != 0) // Only a signal makes it fail.
    ;
}

} // namespace

Deputy *Deputy::take() {
  IdleDeputies &idle = idleDeputies();
  {
    Locked locked(idle.lock);
    if (idle.first)
      return std::exchange(idle.first, idle.first->nextIdle_);
  }
  return start();
}

void Deputy::giveBack() {
  IdleDeputies &idle = idleDeputies();
  Locked locked(idle.lock);
  nextIdle_ = std::exchange(idle.first, this);
}

void Deputy::run(llvm::function_ref<void()> work) {
  work_ = work;
  sem_post(&asked_);
  await(done_);
}

Deputy *Deputy::start() {
  auto deputy = std::make_unique<Deputy>();
  sem_init(&deputy->asked_, 0, 0);
  sem_init(&deputy->done_, 0, 0);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, libomp::stackSize());
  pthread_t thread;
  int failure = pthread_create(&thread, &attributes, serve, deputy.get());
  pthread_attr_destroy(&attributes);
  if (failure != 0)
    return nullptr;
  deputy->run([&] {
    deputy->gtid_ = libomp::globalThreadNumber(&kNowhere);
    // Other threads want the cores, so this one's team sleeps as soon as it has no work.
    libomp::setBlockTime(0);
  });
  return deputy.release();
}

/// Never returns: libomp shuts its hidden helpers down when any thread that it knows ends.
void *Deputy::serve(void *self) {
  auto &deputy = *static_cast<Deputy *>(self);
  pthread_setname_np(pthread_self(), "ferry-deputy");
  for (;;) {
    await(deputy.asked_);
    deputy.work_();
    sem_post(&deputy.done_);
  }
}

} // namespace ferry::host

#include "plugins/host/threads/leader.h"

#include "platform/libomp.h"
#include "platform/lifetime.h"
#include "platform/thread.h"
#include "plugins/host/threads/deputy.h"
#include "plugins/host/threads/processors.h"
#include "plugins/host/threads/stack.h"

#include <cfenv>
#include <chrono>
#include <condition_variable>

namespace ferry::host {
namespace {

/// libomp orders a region after its start and before its end. The counter says so again in a way
/// that ThreadSanitizer can see.
struct ForkedRegion {
  ThreadBody body;
  std::atomic<int32_t> steps{0};

  static void enter(int32_t *gtid, int32_t *threadNumber, void *self) {
    auto &region = *static_cast<ForkedRegion *>(self);
    region.steps.load(std::memory_order_acquire);
    region.body(*gtid, *threadNumber);
    region.steps.fetch_add(1, std::memory_order_release);
  }
};

enum class Standing : uint8_t { Unknown, Follower, First, Second };
[[gnu::tls_model("initial-exec")]] constinit thread_local Standing standing = Standing::Unknown;
constinit std::atomic<bool> kernelsMakeTasks{false};

/// The one place for a leader other than the first thread. It is free again when that leader ends.
struct SecondLead {
  static bool take() {
    std::atomic<bool> &taken = renewedInChild<SecondLead>().isTaken;
    return !taken && !taken.exchange(true) && atThreadEnd<giveBack>(&taken);
  }
  static void giveBack(void *taken) { *static_cast<std::atomic<bool> *>(taken) = false; }

  std::atomic<bool> isTaken{false};
};

/// Kernels may be waiting for each other, so one more is let in whenever none has come or gone for
/// a while. That time doubles, or long kernels would let in all.
class DeputyTeams {
public:
  void enter(int32_t size, int32_t room) {
    std::unique_lock lock(mutex_);
    while (threads_ != 0 && threads_ + size > room) {
      const uint64_t seen = changes_;
      if (left_.wait_for(lock, patience_) == std::cv_status::timeout && changes_ == seen) {
        patience_ *= 2;
        break;
      }
    }
    threads_ += size;
    ++changes_;
  }

  void leave(int32_t size) {
    const std::scoped_lock lock(mutex_);
    threads_ -= size;
    ++changes_;
    if (threads_ == 0)
      patience_ = kFirstPatience;
    left_.notify_all();
  }

private:
  static constexpr std::chrono::milliseconds kFirstPatience{250};

  std::mutex mutex_;
  std::condition_variable left_;
  int32_t threads_ = 0;
  uint64_t changes_ = 0;
  std::chrono::milliseconds patience_ = kFirstPatience;
};

} // namespace

void forkHere(int32_t size, int32_t binding, ThreadBody body) {
  introduceThisThread();
  int32_t gtid = libomp::globalThreadNumber(&kNowhere);
  libomp::pushThreadCount(&kNowhere, gtid, size);
  if (binding != 0)
    libomp::pushBinding(&kNowhere, gtid, binding);
  ForkedRegion region{body};
  region.steps.store(1, std::memory_order_release);
  libomp::forkCall(&kNowhere, 1, ForkedRegion::enter, &region);
  region.steps.load(std::memory_order_acquire);
}

bool mayLeadTeams() {
  if (libomp::activeLevel() != 0)
    return false;
  if (standing == Standing::Unknown && isFirstThread())
    standing = Standing::First;
  if (standing == Standing::First)
    return true;
  if (kernelsMakeTasks.load(std::memory_order_relaxed))
    return false;
  if (standing != Standing::Second)
    standing =
        !Deputy::isThisThread() && SecondLead::take() ? Standing::Second : Standing::Follower;
  return standing == Standing::Second;
}

void noteKernelTasks() { kernelsMakeTasks = true; }

bool leadsTeamsAlready() {
  // If libomp has more threads than the first, that one has all but surely led them.
  return (standing >= Standing::First ||
          (libomp::isBound() && libomp::knownThreads() > 1 && isFirstThread())) &&
         mayLeadTeams();
}

void TeamRoom::claim(int32_t size, int32_t cores) {
  // With two teams, one works while the other wakes up.
  constexpr int32_t kFullTeams = 2;
  Locked locked(mutex_);
  if (size_ == 0)
    renewedInChild<DeputyTeams>().enter(size_ = size, kFullTeams * cores);
}

void TeamRoom::leave() const { renewedInChild<DeputyTeams>().leave(size_); }

void leadThroughDeputy(int32_t size, llvm::function_ref<void()> lead) {
  Deputy *deputy = Deputy::take(size);
  if (!deputy)
    return lead();
  deputy->enrol();
  const size_t stackSize = stackSizeHere();
  std::fenv_t environment;
  std::fegetenv(&environment);
  auto standIn = [&] {
    std::fesetenv(&environment);
    lead();
    std::fegetenv(&environment);
  };
  deputy->run([&] {
    if (!runOnStackOf(stackSize, standIn))
      standIn();
  });
  deputy->giveBack();
  std::fesetenv(&environment);
}

} // namespace ferry::host

#include "runtime/deferred/siblings.h"

#include "activity/stream.h"
#include "platform/lifetime.h"
#include "platform/thread.h"
#include "runtime/deferred/runners.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/SaveAndRestore.h"

#include <chrono>

namespace ferry {
namespace {

/// A task with twice this many jobs waits for the older half.
constexpr size_t kBatch = 256;
/// But for no longer than this, as they may be waiting for the task to go on.
constexpr std::chrono::seconds kLongestStall{1};

using ThreadTasks = llvm::SmallVector<Siblings::Ref, 2>;
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadTasks *threadTasks = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool isThreadEnding = false;

/// No object of the program has such an address.
Dependence dependenceOf(uint32_t slot) {
  return {-8 * (static_cast<intptr_t>(slot) + 2), 0, Dependence::kInOut};
}

} // namespace

Siblings::Ref Siblings::find(int32_t gtid) {
  if (!threadTasks)
    return nullptr;
  const void *task = libomp::handleOfThisTask(gtid);
  for (const Siblings::Ref &siblings : *threadTasks)
    if (siblings->task_ == task)
      return siblings;
  return nullptr;
}

Siblings::Ref Siblings::ofThisTask(int32_t gtid) {
  bool isExplicit = libomp::inExplicitTask();
  std::optional<int> level = isExplicit ? std::nullopt : std::optional(libomp::level());
  if (Ref siblings = find(gtid)) [[likely]] {
    // libomp uses one task for nested serial regions, and its place again for later tasks.
    siblings->level_ = level ? std::min(siblings->level_.value_or(*level), *level) : level;
    siblings->dependences.mayMigrate = isExplicit;
    return siblings;
  }
  if (!threadTasks) {
    [[maybe_unused]] static const bool isForkWatched =
        (atFork(ForkStep::Threads, nullptr, nullptr, [] { threadTasks = nullptr; }), true);
    Runners::prepare();
    threadTasks = new ThreadTasks;
    beforeThreadOrProcessEnds<endThread>();
  }
  // An implicit task that was as deep as this one has ended, with all that it made. An explicit one
  // may have, and can do without its record.
  auto isComplete = [](const Sibling &sibling) { return sibling.job->isComplete(); };
  llvm::erase_if(*threadTasks, [&](const Ref &other) {
    return other->level_ ? level && other->level_ >= std::max(*level, 1)
                         : llvm::all_of(other->siblings_, isComplete);
  });
  Siblings &siblings = *threadTasks->emplace_back(new Siblings);
  siblings.task_ = libomp::handleOfThisTask(gtid);
  siblings.level_ = level;
  siblings.dependences.mayMigrate = isExplicit;
  return &siblings;
}

bool Siblings::mayGrow() { return !isThreadEnding; }

int32_t Siblings::awaitChildren(const Ident *ident, int32_t gtid) {
  const activity::ObservedWait observed({WaitEvent::Kind::All, __builtin_return_address(0)});
  Ref own = find(gtid);
  if (!own)
    return libomp::awaitTasks(ident, gtid);
  own->awaitAll();
  int32_t result = libomp::awaitTasks(ident, gtid);
  own->siblings_.clear();
  own->freeSlots_.clear();
  own->slotCount_ = 0;
  own->limit_ = 0;
  own->hasHostTasks_ = false;
  own->addresses_.reset();
  return result;
}

/// libomp would wait too, but after the program's destructors, and under a lock that a CPU device
/// needs to start a team.
void Siblings::endThread() {
  isThreadEnding = true;
  if (!threadTasks)
    return;
  // A kernel or a signal handler has called exit() within a wait, which cannot be finished.
  if (llvm::any_of(*threadTasks, [](const Ref &siblings) { return siblings->isAwaiting_; })) {
    for (const Ref &siblings : *threadTasks)
      for (const Sibling &sibling : siblings->siblings_)
        sibling.job->pledge->abandon();
    return;
  }
  int32_t gtid = libomp::globalThreadNumber(&kNowhere);
  if (find(gtid))
    awaitChildren(&kNowhere, gtid);
  // exit() may have been called within a task or a parallel region.
  for (const Siblings::Ref &siblings : *threadTasks)
    siblings->awaitAll();
  delete std::exchange(threadTasks, nullptr);
}

void Siblings::makeRoom(int32_t gtid) {
  if (siblings_.size() < std::max(limit_, 2 * kBatch)) [[likely]]
    return;
  bool isAlone = libomp::threadCount() == 1;
  auto deadline = Job::Clock::now() + kLongestStall;
  if (mayAwait())
    siblings_[siblings_.size() - kBatch - 1].job->await(deadline);
  // The oldest job has no predecessor here. If libomp has not started it, it follows a host task.
  while (siblings_.size() > kBatch && siblings_.front().job->isStarted() &&
         siblings_.front().job->await(deadline)) {
    if (std::optional<uint32_t> slot = siblings_.front().slot) {
      Dependence own = dependenceOf(*slot);
      if (isAlone)
        libomp::awaitPredecessors(gtid, {&own, 1});
      freeSlots_.push_back(*slot);
    }
    siblings_.pop_front();
  }
  libomp::yieldToTasks(&kNowhere, gtid, 0); // It does nothing in a team of one.
  limit_ = siblings_.size() + kBatch;
}

bool Siblings::needsBreak() const { return siblings_.size() >= 4 * kBatch && added_ % kBatch == 0; }

JobRef Siblings::tryJoinLastTask(llvm::ArrayRef<Dependence> task, uint64_t modules) {
  auto isSame = [](const Dependence &a, const Dependence &b) {
    return a.address == b.address && a.kind == b.kind;
  };
  // A runner that works through older jobs should not share their pledge with this thread.
  constexpr uint64_t kMostInOneTask = 64;
  if (added_ % kMostInOneTask == 0 || siblings_.empty() || lastTask_.modules != modules ||
      lastTask_.level != libomp::level() ||
      !std::ranges::equal(task, lastTask_.dependences, isSame) ||
      !siblings_.back().job->pledge->tryAddJob())
    return nullptr;
  Sibling &last = siblings_.back();
  return siblings_.emplace_back(new Job(last.job->pledge), added_++, std::exchange(last.slot, {}))
      .job;
}

Dependence Siblings::add(Job &job, llvm::ArrayRef<Dependence> task, bool isStartedByLibomp,
                         uint64_t modules) {
  noteAddresses(task);
  lastTask_.dependences.assign(task.begin(), task.end());
  lastTask_.modules = modules;
  lastTask_.level = libomp::level();
  if (freeSlots_.empty())
    freeSlots_.push_back(slotCount_++);
  uint32_t slot = freeSlots_.back();
  freeSlots_.pop_back();
  siblings_.emplace_back(&job, added_++, slot);
  if (isStartedByLibomp) {
    if (unstarted_.size() == unstarted_.capacity() && !mayAwait())
      unstarted_.reserve(2 * unstarted_.size());
    unstarted_.emplace_back(&job);
  }
  return dependenceOf(slot);
}

void Siblings::noteAddresses(llvm::ArrayRef<Dependence> task) {
  for (const Dependence &dependence : task)
    if (dependence.namesAllMemory())
      addresses_.set();
    else
      addresses_.set(dependence.hash() % addresses_.size());
}

bool Siblings::addHostTask(llvm::ArrayRef<Dependence> task) {
  hasHostTasks_ = true;
  lastTask_.level = kNoTask;
  dependences.wantPredecessors(task);
  bool followsJob = llvm::any_of(task, [&](const Dependence &dependence) {
    return dependence.namesAllMemory() ? addresses_.any()
                                       : addresses_[dependence.hash() % addresses_.size()];
  });
  if (followsJob)
    noteAddresses(task);
  return followsJob;
}

void Siblings::tryClearWayFor(int32_t gtid, llvm::ArrayRef<Dependence> task) {
  auto deadline = Job::Clock::now() + std::chrono::milliseconds(5);
  bool isClear = libomp::threadCount() == 1 && dependences.knowsPredecessors(task);
  dependences.forEachPredecessor(
      task, [&](Job &job) { isClear = isClear && job.isStarted() && job.await(deadline); });
  llvm::SmallVector<Dependence> copy(task);
  if (isClear)
    libomp::awaitPredecessors(gtid, copy);
}

bool Siblings::mayAwait() {
  llvm::erase_if(unstarted_, [](const JobRef &job) { return job->isStarted(); });
  return unstarted_.empty() && !hasHostTasks_;
}

void Siblings::awaitFrom(uint64_t number) {
  if (!mayAwait())
    return;
  llvm::SaveAndRestore awaiting(isAwaiting_, true);
  auto first = std::ranges::lower_bound(siblings_, number, {}, &Sibling::number);
  for (const Sibling &sibling : llvm::make_range(first, siblings_.end()))
    sibling.job->tryRun(true);
  // The newest first, since a queue is asked less about a chain whose end alone is wanted.
  for (const Sibling &sibling : llvm::reverse(llvm::make_range(first, siblings_.end())))
    sibling.job->await();
}

void Siblings::awaitPredecessors(llvm::ArrayRef<Dependence> of) {
  dependences.wantPredecessors(of);
  llvm::SaveAndRestore awaiting(isAwaiting_, true);
  if (mayAwait())
    dependences.forEachPredecessor(of, [](Job &job) { job.await(); });
}

/// A group that began before the first job has no start here, and holds them all.
void Siblings::awaitGroup() { awaitFrom(groupStarts_.empty() ? 0 : groupStarts_.pop_back_val()); }

} // namespace ferry

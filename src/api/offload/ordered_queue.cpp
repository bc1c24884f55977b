#include "api/offload/ordered_queue.h"

#include "platform/lifetime.h"
#include "platform/workers.h"

#include "llvm/ADT/DenseMap.h"

namespace ferry::ol {
namespace {

/// The queues that may still have work. One leaves only when somebody looks and finds it idle, so
/// a loop of launches and waits never touches this.
struct BusyQueues {
  SpinLock lock;
  llvm::DenseMap<OrderedQueue *, std::weak_ptr<OrderedQueue>> queues FERRY_GUARDED_BY(lock);

  void add(OrderedQueue &queue) {
    Locked locked(lock);
    queues.try_emplace(&queue, queue.weak_from_this());
    isEmpty = false;
  }
  void remove(OrderedQueue &queue) {
    Locked locked(lock);
    queues.erase(&queue);
    isEmpty = queues.empty();
  }

  static inline constinit std::atomic<bool> isEmpty{true};
};

struct WorkerCount : std::atomic<size_t> {};

thread_local const OrderedQueue *backlogOfThisThread = nullptr;

} // namespace

OrderedQueue::~OrderedQueue() {
  if (isOnBusyList_)
    immortal<BusyQueues>().remove(*this);
  if (Event *spare = spareEvent_)
    listed.events.giveBack(std::unique_ptr<Event>(spare));
  // There is no work left, so this only asks whether the queue is fit for another owner.
  if (!llvm::errorToBool(queue_->wait()))
    listed.queues.giveBack(std::move(queue_));
}

void OrderedQueue::noteBusy() {
  if (!std::exchange(isOnBusyList_, true))
    immortal<BusyQueues>().add(*this);
}

Error OrderedQueue::defer(DeferredWork work) {
  Locked locked(lock_);
  if (!hasWorker_) {
    FERRY_TRY(runOnWorker(JobRuns::ProgramCode, [self = shared_from_this()]() mutable {
      std::exchange(self, nullptr)->workThroughBacklog();
      --renewedInChild<WorkerCount>();
    }));
    ++renewedInChild<WorkerCount>();
  }
  hasWorker_ = true;
  noteBusy();
  backlog_.push_back(std::move(work));
  ++deferred_;
  return Error::success();
}

bool OrderedQueue::hasAnyWorker() { return renewedInChild<WorkerCount>() != 0; }

void OrderedQueue::workThroughBacklog() {
  backlogOfThisThread = this;
  while (DeferredWork work = nextDeferred()) {
    if (Error error = work(*queue_))
      keepFailure(std::move(error));
    work = nullptr; // What it owns must be gone by the time that a waiter goes on.
    ++handedOver_;
    handedOver_.notify_all();
  }
  backlogOfThisThread = nullptr;
}

OrderedQueue::DeferredWork OrderedQueue::nextDeferred() {
  Locked locked(lock_);
  hasWorker_ = !backlog_.empty();
  if (!hasWorker_)
    return nullptr;
  DeferredWork work = std::move(backlog_.front());
  backlog_.pop_front();
  return work;
}

Error OrderedQueue::awaitHandOver(uint64_t count) {
  for (uint64_t seen = handedOver_; seen < count; seen = handedOver_) {
    if (backlogOfThisThread == this)
      return makeError(ErrorCode::InvalidArgument, "a host function cannot wait for its own queue");
    handedOver_.wait(seen);
  }
  return Error::success();
}

void OrderedQueue::keepFailure(Error error) {
  Failure failure = takeFailure(std::move(error));
  Locked locked(lock_);
  if (!failure_)
    failure_ = std::move(failure);
  hasFailure_ = true;
}

Error OrderedQueue::keptFailure(Report report) {
  if (!hasFailure_) [[likely]]
    return Error::success();
  Locked locked(lock_);
  std::optional<Failure> failure = failure_;
  if (report == Report::AndForget) {
    failure_.reset();
    hasFailure_ = false;
  }
  return failure ? makeError(std::move(*failure)) : Error::success();
}

Error OrderedQueue::addHostFunction(ol_host_function_cb_t function, void *argument) {
  return add(listed.isGpu() ? Blocks::Never : Blocks::Indefinitely, [=, this](Queue &queue) {
    ++dependences_;
    return queue.callHost([=] { function(argument); });
  });
}

Error OrderedQueue::addWaitFor(std::shared_ptr<Milestone> milestone) {
  OrderedQueue &other = *milestone->queue;
  if (&other == this)
    return Error::success();
  if (milestone->event_ && other.listed.platform == listed.platform &&
      other.hasHandedOver(milestone->deferredBefore_))
    return add(Blocks::Never, [this, milestone = std::move(milestone)](Queue &queue) {
      if (milestone->queue->dependsOnProgram())
        ++dependences_;
      return queue.waitFor(*milestone->event_);
    });
  FERRY_TRY_ASSIGN(bool isReached, milestone->poll());
  if (isReached)
    return Error::success();
  return add(Blocks::Indefinitely,
             [milestone = std::move(milestone)](Queue &) { return milestone->wait(); });
}

Expected<std::shared_ptr<Milestone>> OrderedQueue::mark(EventTiming timing) {
  auto milestone = std::make_shared<Milestone>(shared_from_this(), timing);
  Locked adding(adding_);
  FERRY_TRY(place(milestone));
  return milestone;
}

inline Expected<std::unique_ptr<Event>> OrderedQueue::takeEvent(EventTiming timing) {
  auto create = [&] { return listed.device.createEvent(timing); };
  if (timing == EventTiming::On)
    return listed.timedEvents.take(create);
  Event *spare = spareEvent_.load(std::memory_order_acquire);
  if (!spare)
    return listed.events.take(create);
  spareEvent_.store(nullptr, std::memory_order_relaxed);
  return std::unique_ptr<Event>(spare);
}

void OrderedQueue::giveBack(std::unique_ptr<Event> event) {
  if (Event *none = nullptr; spareEvent_.compare_exchange_strong(none, event.get()))
    std::ignore = event.release();
  else
    listed.events.giveBack(std::move(event));
}

inline Error OrderedQueue::place(const std::shared_ptr<Milestone> &milestone) {
  if (listed.isGpu() || milestone->timing == EventTiming::On) {
    FERRY_TRY_ASSIGN(milestone->event_, takeEvent(milestone->timing));
    if (hasWorker_)
      FERRY_TRY(defer([milestone](Queue &queue) { return queue.record(*milestone->event_); }));
    else
      FERRY_TRY(queue_->record(*milestone->event_));
  }
  milestone->deferredBefore_.store(deferred_, std::memory_order_release);
  return Error::success();
}

void OrderedQueue::placeUnplaced() {
  std::shared_ptr<Milestone> milestone;
  {
    Locked locked(lock_);
    milestone = std::exchange(unplaced_, {}).lock();
    hasUnplaced_ = false;
  }
  if (!milestone || !llvm::errorToBool(place(milestone)))
    return;
  if (Error error = wait()) // Which makes a milestone with no event true.
    keepFailure(std::move(error));
  milestone->event_.reset();
  milestone->deferredBefore_ = 0;
}

std::shared_ptr<Milestone> OrderedQueue::markIfBusy() FERRY_DYNAMIC_LOCKING {
  bool hasPassed = adding_.tryLock();
  std::shared_ptr<Milestone> end;
  if (!hasPassed || isBusy()) {
    Locked locked(lock_);
    if (end = unplaced_.lock(); !end)
      unplaced_ = end = std::make_shared<Milestone>(shared_from_this());
    hasUnplaced_ = true;
  }
  if (hasPassed) {
    placeUnplaced();
    adding_.unlock();
  }
  return end;
}

Expected<bool> OrderedQueue::poll() {
  if (!hasHandedOver(deferred_))
    return false;
  FERRY_TRY_ASSIGN(bool isComplete, queue_->poll());
  if (isComplete)
    FERRY_TRY(keptFailure(Report::AndForget));
  return isComplete;
}

Error OrderedQueue::wait() {
  FERRY_TRY(awaitHandOver(deferred_));
  uint64_t dependences = dependences_;
  Error waited = queue_->wait();
  dependencesMet_.store(dependences, std::memory_order_relaxed);
  return firstFailure(keptFailure(Report::AndForget), std::move(waited));
}

bool OrderedQueue::isBusy() {
  if (!isOnBusyList_)
    return false;
  if (!hasHandedOver(deferred_))
    return true;
  Expected<bool> isComplete = queue_->poll();
  if (isComplete && !*isComplete)
    return true;
  if (!isComplete) // The owner has yet to hear of this.
    keepFailure(isComplete.takeError());
  isOnBusyList_ = false;
  immortal<BusyQueues>().remove(*this);
  return false;
}

Error OrderedQueue::finishUnowned() {
  Locked adding(adding_);
  return isBusy() ? defer([](Queue &queue) { return queue.wait(); }) : Error::success();
}

std::vector<std::shared_ptr<OrderedQueue>> OrderedQueue::busyQueues() {
  auto &busy = immortal<BusyQueues>();
  std::vector<std::shared_ptr<OrderedQueue>> alive;
  Locked locked(busy.lock);
  for (auto &[address, queue] : busy.queues)
    if (std::shared_ptr<OrderedQueue> shared = queue.lock())
      alive.push_back(std::move(shared));
  return alive;
}

std::vector<std::shared_ptr<Milestone>> OrderedQueue::markBusyQueues(const ListedDevice *only) {
  std::vector<std::shared_ptr<Milestone>> milestones;
  if (!BusyQueues::isEmpty)
    for (const std::shared_ptr<OrderedQueue> &queue : busyQueues())
      if (auto end = !only || &queue->listed == only ? queue->markIfBusy() : nullptr)
        milestones.push_back(std::move(end));
  return milestones;
}

Milestone::~Milestone() {
  if (event_ && timing == EventTiming::On)
    queue->listed.timedEvents.giveBack(std::move(event_));
  else if (event_)
    queue->giveBack(std::move(event_));
}

Expected<bool> Milestone::poll() {
  if (deferredBefore_ == kUnplaced && queue->adding_.tryLock()) {
    queue->placeUnplaced();
    queue->adding_.unlock();
  }
  if (!queue->hasHandedOver(deferredBefore_))
    return false;
  return event_ ? event_->poll() : true;
}

Error Milestone::wait() {
  if (deferredBefore_ == kUnplaced) [[unlikely]] {
    Locked adding(queue->adding_);
    queue->placeUnplaced();
  }
  FERRY_TRY(queue->awaitHandOver(deferredBefore_));
  if (event_)
    FERRY_TRY(event_->wait());
  return queue->keptFailure(OrderedQueue::Report::AndKeep);
}

} // namespace ferry::ol

// A queue of the ol* API: a plugin's queue, and a backlog in front of it.
//
// Work normally goes straight to the plugin. What the plugin cannot queue (a host function on a CPU
// device, an event of another vendor) goes to the backlog, which a thread works through in order;
// later work follows it there until it is empty. So no call waits for a host function, which may
// itself be waiting for the caller. Thread-safe. Lock order: a queue's gate, its lock, then the
// list of busy queues.
#pragma once

#include "api/offload/devices.h"

#include <deque>
#include <optional>

namespace ferry::ol {

class Milestone;
using Bytes = llvm::ArrayRef<std::byte>;

/// Whether handing some work to the plugin keeps the calling thread.
enum class Blocks : uint8_t {
  Never,
  OnEarlierWork, ///< It may wait until the queue has got there.
  Indefinitely,  ///< It runs the program's code, or waits for another queue.
};

class OrderedQueue : public std::enable_shared_from_this<OrderedQueue> {
public:
  using Handle = ol_queue_handle_t;
  static constexpr ol_errc_t kInvalidHandle = OL_ERRC_INVALID_QUEUE;
  static constexpr const char *kNoun = "queue";

  OrderedQueue(ListedDevice &listed, std::unique_ptr<Queue> queue)
      : listed(listed), queue_(std::move(queue)) {}
  ~OrderedQueue();

  /// `work` adds to the Queue that it is given. It may be kept for later, so it owns what it uses,
  /// apart from `data`, which is copied only in that case.
  template <typename Data, typename Work>
  [[gnu::always_inline]] Error add(Blocks blocks, const Data &data, Work &&work) {
    Locked adding(adding_);
    if (hasUnplaced_.load(std::memory_order_relaxed)) [[unlikely]]
      placeUnplaced();
    if (mustDefer(blocks)) [[unlikely]]
      return defer([work = std::forward<Work>(work), kept = copyOf(data)](Queue &queue) {
        return work(queue, kept);
      });
    if (listed.isGpu() && !isOnBusyList_) [[unlikely]]
      noteBusy();
    return work(*queue_, data);
  }
  template <typename Work> Error add(Blocks blocks, Work work) {
    return add(blocks, Bytes(),
               [work = std::move(work)](Queue &queue, Bytes) { return work(queue); });
  }

  Error addHostFunction(ol_host_function_cb_t function, void *argument);
  Error addWaitFor(std::shared_ptr<Milestone> milestone);
  Expected<std::shared_ptr<Milestone>> mark(EventTiming timing);

  /// A failure of work in the backlog is returned once, by the first of these to find it.
  Expected<bool> poll();
  Error wait();

  /// Keeps the queue alive until its work is complete, without waiting for that.
  Error finishUnowned();

  /// The queues that may still have work, owned or not.
  static std::vector<std::shared_ptr<OrderedQueue>> busyQueues();
  /// Marks the end of each queue that still has work; of `only`'s queues, if that is given. It
  /// waits for none, even while a copy keeps the thread that is adding it.
  static std::vector<std::shared_ptr<Milestone>> markBusyQueues(const ListedDevice *only = nullptr);
  /// Whether some queue is still in the hands of a worker.
  static bool hasAnyWorker();

  ListedDevice &listed;
  Handle handle = nullptr;

private:
  friend class Milestone;
  enum class Report : uint8_t { AndKeep, AndForget };
  using DeferredWork = llvm::unique_function<Error(Queue &)>;

  static std::vector<std::byte> copyOf(Bytes bytes) { return bytes.vec(); }
  static auto copyOf(const auto &data) { return data; }

  bool mustDefer(Blocks blocks) const FERRY_REQUIRES(adding_) {
    return hasWorker_ || blocks == Blocks::Indefinitely ||
           (blocks == Blocks::OnEarlierWork && dependsOnProgram());
  }
  bool dependsOnProgram() const { return dependencesMet_ != dependences_; }
  Error defer(DeferredWork work) FERRY_REQUIRES(adding_);
  void workThroughBacklog();
  DeferredWork nextDeferred();

  bool hasHandedOver(uint64_t count) const { return handedOver_ >= count; }
  Error awaitHandOver(uint64_t count);
  void keepFailure(Error error);
  Error keptFailure(Report report);

  Error place(const std::shared_ptr<Milestone> &milestone) FERRY_REQUIRES(adding_);
  void placeUnplaced() FERRY_REQUIRES(adding_);
  std::shared_ptr<Milestone> markIfBusy();
  void noteBusy() FERRY_REQUIRES(adding_);
  bool isBusy() FERRY_REQUIRES(adding_);

  Expected<std::unique_ptr<Event>> takeEvent(EventTiming timing) FERRY_REQUIRES(adding_);
  void giveBack(std::unique_ptr<Event> event);

  std::unique_ptr<Queue> queue_;
  /// Saves a loop over one event the pool's lock. Only the holder of the gate empties it.
  std::atomic<Event *> spareEvent_{nullptr};
  /// Held by a thread while it adds work, which a copy or a CPU kernel can make long.
  Gate adding_;
  bool isOnBusyList_ FERRY_GUARDED_BY(adding_) = false;
  std::atomic<bool> hasWorker_{false}; ///< It changes under `lock_`.
  SpinLock lock_;
  std::deque<DeferredWork> backlog_ FERRY_GUARDED_BY(lock_);
  /// Asked for while a thread was adding work. Whoever passes the gate next places it.
  std::weak_ptr<Milestone> unplaced_ FERRY_GUARDED_BY(lock_);
  std::atomic<bool> hasUnplaced_{false};
  std::optional<Failure> failure_ FERRY_GUARDED_BY(lock_);
  std::atomic<bool> hasFailure_{false};
  /// How many host functions, and waits for queues that hold one, have reached the plugin, and how
  /// many of those are known to be over.
  std::atomic<uint64_t> dependences_{0};
  std::atomic<uint64_t> dependencesMet_{0};
  /// How much work has entered the backlog, and how much of that has reached the plugin.
  std::atomic<uint64_t> deferred_{0};
  std::atomic<uint64_t> handedOver_{0};
};

/// A point in an OrderedQueue, which it keeps alive: what the API calls an event. Unlike a plugin's
/// Event it may lie in the backlog, and any queue can wait for it. Thread-safe.
class Milestone {
public:
  using Handle = ol_event_handle_t;
  static constexpr ol_errc_t kInvalidHandle = OL_ERRC_INVALID_EVENT;
  static constexpr const char *kNoun = "event";

  explicit Milestone(std::shared_ptr<OrderedQueue> queue, EventTiming timing = EventTiming::Off)
      : queue(std::move(queue)), timing(timing) {}
  ~Milestone();

  Expected<bool> poll();
  Error wait();
  /// Both are timed, reached, and of one device. It is 0 if `earlier` is in fact later.
  Expected<uint64_t> nanosecondsSince(Milestone &earlier) {
    return event_->nanosecondsSince(*earlier.event_);
  }

  const std::shared_ptr<OrderedQueue> queue;
  const EventTiming timing;
  Handle handle = nullptr;

private:
  friend class OrderedQueue;

  static constexpr uint64_t kUnplaced = UINT64_MAX;

  std::atomic<uint64_t> deferredBefore_{kUnplaced};
  std::unique_ptr<Event> event_; ///< Only on a GPU, or if it is timed.
};

} // namespace ferry::ol

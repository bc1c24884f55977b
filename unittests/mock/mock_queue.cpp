// The mock device's queues and events.
#include "unittests/mock/mock_device.h"

#include <cstring>
#include <semaphore.h>
#include <thread>

namespace ferry::mock {
namespace {

/// A staged download may read gaps that another kernel is writing. Those bytes are dropped, so it
/// is no race that ThreadSanitizer should report.
__attribute__((no_sanitize("thread"), noinline)) void
copyUnwatched(char *to, const volatile char *from, size_t size) {
  for (size_t offset = 0; offset < size; ++offset)
    to[offset] = from[offset];
}

/// Sleeps at once. The standard one spins first, which starves the threads under test.
class Semaphore {
public:
  Semaphore() { sem_init(&count_, 0, 0); }
  ~Semaphore() { sem_destroy(&count_); }

  void release() { sem_post(&count_); }
  void acquire() {
    while (sem_wait(&count_) != 0) {
    }
  }

private:
  sem_t count_;
};

/// A queue's work. Events share it, as they may outlive the queue.
class Backlog {
public:
  using Work = llvm::unique_function<void()>;

  explicit Backlog(MockDevice &device) : device_(device) {}

  void add(Work work) {
    Locked locked(mutex_);
    pending_.push_back(std::move(work));
    ++added_;
  }
  uint64_t added() const { return added_; }
  uint64_t done() const { return done_; }

  /// Does the next piece, unless the first `count` are done. Returns whether there was one.
  bool advance(uint64_t count, bool isDropped = false) {
    Locked locked(mutex_);
    if (done_ >= count)
      return false;
    if (device_.beforeWork)
      device_.beforeWork();
    if (!isDropped)
      pending_.front()();
    pending_.pop_front();
    ++done_;
    return true;
  }

  Error waitFor(uint64_t count) {
    ++device_.waits;
    Error error = device_.beginCall("wait");
    bool hasFailed = static_cast<bool>(error);
    if (device_.mode() == Mode::Threaded && !hasFailed)
      for (Backoff backoff; done_ < count;)
        backoff.pause();
    // Later work must not run on what was dropped, so a failure empties the queue.
    while (advance(hasFailed ? added() : count, hasFailed)) {
    }
    return error;
  }

  Expected<bool> poll(uint64_t count) {
    FERRY_TRY(device_.beginCall("poll"));
    return device_.mode() == Mode::Threaded ? done_ >= count : !advance(count);
  }

private:
  MockDevice &device_;
  Mutex mutex_;
  std::deque<Work> pending_ FERRY_GUARDED_BY(mutex_);
  std::atomic<uint64_t> added_{0};
  std::atomic<uint64_t> done_{0};
};

class MockEvent final : public Event {
public:
  struct Mark {
    std::shared_ptr<Backlog> backlog;
    uint64_t count = 0;

    Error wait() const { return backlog ? backlog->waitFor(count) : Error::success(); }
  };

  void set(Mark mark) {
    Locked locked(mutex_);
    mark_ = std::move(mark);
  }
  Mark mark() {
    Locked locked(mutex_);
    return mark_;
  }

  Expected<bool> poll() override {
    Mark at = mark();
    return at.backlog ? at.backlog->poll(at.count) : true;
  }
  Error wait() override { return mark().wait(); }
  Expected<uint64_t> nanosecondsSince(Event &) override { return 0; }

private:
  Mutex mutex_;
  Mark mark_ FERRY_GUARDED_BY(mutex_);
};

class MockQueue final : public Queue {
public:
  explicit MockQueue(MockDevice &device)
      : device_(device), backlog_(std::make_shared<Backlog>(device)) {
    if (device.mode() == Mode::Threaded)
      worker_ = std::thread([this] {
        for (wakeUps_.acquire(); !isClosing_; wakeUps_.acquire())
          backlog_->advance(backlog_->added());
      });
  }

  ~MockQueue() override {
    if (backlog_->done() != backlog_->added())
      violation("a queue is destroyed with work in it");
    isClosing_ = true;
    wakeUps_.release();
    if (worker_.joinable())
      worker_.join();
  }

  Error upload(DeviceAddress to, HostAddress from, size_t size, HostMemory memory) override {
    ++device_.uploads;
    return add("upload", [=, this] {
      checkTransfer(to, from, size, memory);
      std::memcpy(to.pointer(), from.pointer(), size);
    });
  }

  Error download(HostAddress to, DeviceAddress from, size_t size, HostMemory memory) override {
    ++device_.downloads;
    return add("download", [=, this] {
      checkTransfer(from, to, size, memory);
      if (memory == HostMemory::Staging)
        copyUnwatched(to.pointer<char>(), from.pointer<char>(), size);
      else
        std::memcpy(to.pointer(), from.pointer(), size);
    });
  }

  Error copy(DeviceAddress to, Device &source, DeviceAddress from, size_t size) override {
    return add("copy", [=, this, &source] {
      device_.checkLive(DeviceRange::ofSize(to, size), "a copy");
      static_cast<MockDevice &>(source).checkLive(DeviceRange::ofSize(from, size), "a copy");
      std::memmove(to.pointer(), from.pointer(), size);
    });
  }

  Error fill(DeviceRange range, llvm::ArrayRef<std::byte> pattern) override {
    return add("fill", [this, range, bytes = pattern.vec()] {
      device_.checkLive(range, "a fill");
      for (size_t offset = 0; offset < range.size(); ++offset)
        range.begin.pointer<std::byte>()[offset] = bytes[offset % bytes.size()];
    });
  }

  Error launch(Kernel &kernel, const Launch &launch) override {
    return add("launch", [&mock = static_cast<MockKernel &>(kernel), words = launch.words.vec()] {
      mock.body(words, mock.global);
    });
  }

  Error record(Event &event) override {
    FERRY_TRY(device_.beginCall("record"));
    static_cast<MockEvent &>(event).set({backlog_, backlog_->added()});
    return Error::success();
  }

  Error waitFor(Event &event) override {
    MockEvent::Mark mark = static_cast<MockEvent &>(event).mark();
    if (mark.backlog == backlog_)
      return Error::success();
    return add("waitFor", [mark] { llvm::consumeError(mark.wait()); });
  }

  Error callHost(llvm::unique_function<void()> callback) override {
    return add("callHost", std::move(callback));
  }

  Expected<bool> poll() override { return backlog_->poll(backlog_->added()); }
  Error wait() override { return backlog_->waitFor(backlog_->added()); }

private:
  Error add(const char *name, Backlog::Work work) {
    FERRY_TRY(device_.beginCall(name));
    backlog_->add(std::move(work));
    if (device_.mode() == Mode::Synchronous)
      backlog_->advance(backlog_->added());
    if (device_.mode() == Mode::Threaded)
      wakeUps_.release();
    return Error::success();
  }

  void checkTransfer(DeviceAddress device, HostAddress host, size_t size, HostMemory memory) const {
    device_.checkLive(DeviceRange::ofSize(device, size), "a transfer");
    if (memory == HostMemory::Staging)
      device_.checkLive(DeviceRange::ofSize(DeviceAddress(host.value()), size), "staging");
  }

  MockDevice &device_;
  const std::shared_ptr<Backlog> backlog_;
  Semaphore wakeUps_;
  std::atomic<bool> isClosing_{false};
  std::thread worker_;
};

} // namespace

Expected<std::unique_ptr<Queue>> MockDevice::createQueue() {
  FERRY_TRY(beginCall("createQueue"));
  return std::make_unique<MockQueue>(*this);
}

Expected<std::unique_ptr<Event>> MockDevice::createEvent(EventTiming) {
  FERRY_TRY(beginCall("createEvent"));
  return std::make_unique<MockEvent>();
}

} // namespace ferry::mock

// Queues and events of the CPU devices. Every call does its work before it returns, so a queue has
// no state and an event is always reached.
#include "platform/pages.h"
#include "plugins/host/copy.h"
#include "plugins/host/device.h"
#include "plugins/host/group_memory.h"
#include "plugins/host/kernel.h"

#include <chrono>

namespace ferry::host {
namespace {

class HostEvent final : public Event {
public:
  explicit HostEvent(EventTiming timing) : timing_(timing) {}

  void reach() {
    if (timing_ == EventTiming::On)
      reachedAt_ = std::chrono::steady_clock::now();
  }

  Expected<bool> poll() override { return true; }
  Error wait() override { return Error::success(); }

  Expected<uint64_t> nanosecondsSince(Event &earlier) override {
    const auto &first = static_cast<HostEvent &>(earlier);
    if (timing_ == EventTiming::Off || first.timing_ == EventTiming::Off)
      return makeError(ErrorCode::InvalidArgument, "the event was made without timing");
    std::chrono::nanoseconds elapsed = reachedAt_.load() - first.reachedAt_.load();
    return std::max<int64_t>(elapsed.count(), 0);
  }

private:
  const EventTiming timing_;
  std::atomic<std::chrono::steady_clock::time_point> reachedAt_;
};

class HostQueue final : public Queue {
public:
  Error upload(DeviceAddress to, HostAddress from, size_t size, HostMemory) override {
    noteWritten(to, size);
    return transfer(to, from, size);
  }
  Error download(HostAddress to, DeviceAddress from, size_t size, HostMemory) override {
    return transfer(to, from, size);
  }
  Error copy(DeviceAddress to, Device &, DeviceAddress from, size_t size) override {
    noteWritten(to, size);
    return transfer(to, from, size);
  }

  Error uploadRows(DeviceAddress to, HostAddress from, const Rows &rows) override {
    return transfer(to, from, rows);
  }
  Error downloadRows(HostAddress to, DeviceAddress from, const Rows &rows) override {
    return transfer(to, from, rows);
  }
  Error copyRows(DeviceAddress to, Device &, DeviceAddress from, const Rows &rows) override {
    return transfer(to, from, rows);
  }

  Error fill(DeviceRange range, llvm::ArrayRef<std::byte> pattern) override {
    noteWritten(range.begin, range.size());
    fillMemory({range.begin.pointer<std::byte>(), range.size()}, pattern);
    return Error::success();
  }

  Error launch(Kernel &kernel, const Launch &launch) override {
    if (launch.groupMemory > GroupMemory::kLimit &&
        launch.groupMemoryFallback == GroupMemoryFallback::Fail &&
        launch.abi == KernelAbi::EnvironmentLast) [[unlikely]]
      return makeError(
          ErrorCode::InvalidArgument,
          "kernel '{0}' cannot have {1} bytes of dynamic shared memory: a team has {2}",
          kernel.name(), launch.groupMemory, GroupMemory::kLimit);
    static_cast<HostKernel &>(kernel).run(launch);
    return Error::success();
  }

  Error record(Event &event) override {
    static_cast<HostEvent &>(event).reach();
    return Error::success();
  }
  Error waitFor(Event &) override { return Error::success(); }
  Error callHost(llvm::unique_function<void()> callback) override {
    callback();
    return Error::success();
  }

  Expected<bool> poll() override { return true; }
  Error wait() override { return Error::success(); }

private:
  /// Only a copy shows that memory is used densely. A kernel may touch one byte of a huge page.
  static void noteWritten(DeviceAddress begin, size_t size) {
    if (size >= kHugePageSize)
      preferHugePages(HostRange::ofSize(HostAddress(begin.value()), size));
  }

  template <typename To, typename From, typename Extent>
  static Error transfer(To to, From from, const Extent &extent) {
    copyMemory(to.template pointer<std::byte>(), from.template pointer<std::byte>(), extent);
    return Error::success();
  }
};

} // namespace

Expected<std::unique_ptr<Queue>> HostDevice::createQueue() { return std::make_unique<HostQueue>(); }

Expected<std::unique_ptr<Event>> HostDevice::createEvent(EventTiming timing) {
  return std::make_unique<HostEvent>(timing);
}

} // namespace ferry::host

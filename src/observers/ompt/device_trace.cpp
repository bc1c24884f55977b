#include "observers/ompt/device_trace.h"

#include "platform/libomp.h"

#include "llvm/ADT/StringSwitch.h"

#include <chrono>
#include <utility>

namespace ferry::ompt {
namespace {

constexpr uint64_t eventBit(unsigned event) { return event < 64 ? uint64_t{1} << event : 0; }

constexpr uint64_t kPlainEvents = eventBit(ompt_callback_target) |
                                  eventBit(ompt_callback_target_data_op) |
                                  eventBit(ompt_callback_target_submit);
constexpr uint64_t kTracedEvents = kPlainEvents | eventBit(ompt_callback_target_emi) |
                                   eventBit(ompt_callback_target_data_op_emi) |
                                   eventBit(ompt_callback_target_submit_emi);

DeviceTrace &traceOf(ompt_device_t *device) { return *static_cast<DeviceTrace *>(device); }

int getDeviceNumProcs(ompt_device_t *device) {
  return device ? static_cast<int>(traceOf(device).device.properties().computeUnits) : 0;
}

ompt_device_time_t getDeviceTime(ompt_device_t *) { return deviceTime(); }

double translateTime(ompt_device_t *, ompt_device_time_t time) {
  constexpr double kSecondsPerTick = 1e-9;
  static const double origin =
      libomp::wallTime() - static_cast<double>(deviceTime()) * kSecondsPerTick;
  return origin + static_cast<double>(time) * kSecondsPerTick;
}

ompt_set_result_t setTraceOmpt(ompt_device_t *device, unsigned enable, unsigned event) {
  return device ? traceOf(device).select(enable != 0, event) : ompt_set_error;
}

ompt_set_result_t setTraceNative(ompt_device_t *, int, int) { return ompt_set_never; }

int startTrace(ompt_device_t *device, ompt_callback_buffer_request_t request,
               ompt_callback_buffer_complete_t complete) {
  return device && request && complete && traceOf(device).start(request, complete);
}

int pauseTrace(ompt_device_t *device, int isPaused) {
  RecordGroup::releaseAllOfThisThread();
  return device && traceOf(device).pause(isPaused != 0);
}

int flushTrace(ompt_device_t *device) {
  RecordGroup::releaseAllOfThisThread();
  if (device)
    traceOf(device).flush();
  return device != nullptr;
}

int stopTrace(ompt_device_t *device) {
  if (device)
    traceOf(device).stop();
  return device != nullptr;
}

int advanceBufferCursor(ompt_device_t *, ompt_buffer_t *buffer, size_t size,
                        ompt_buffer_cursor_t current, ompt_buffer_cursor_t *next) {
  HostRange following = HostRange::ofSize(HostAddress(current + sizeof(ompt_record_ompt_t)),
                                          sizeof(ompt_record_ompt_t));
  if (!next || !HostRange::ofSize(HostAddress(buffer), size).contains(following))
    return 0;
  *next = following.begin.value();
  return 1;
}

ompt_record_ompt_t *getRecordOmpt(ompt_buffer_t *, ompt_buffer_cursor_t current) {
  return HostAddress(current).pointer<ompt_record_ompt_t>();
}

ompt_record_t getRecordType(ompt_buffer_t *, ompt_buffer_cursor_t current) {
  return current != 0 ? ompt_record_ompt : ompt_record_invalid;
}

void *getRecordNative(ompt_buffer_t *, ompt_buffer_cursor_t, ompt_id_t *) { return nullptr; }
ompt_record_abstract_t *getRecordAbstract(void *) { return nullptr; }

} // namespace

ompt_device_time_t deviceTime() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

ompt_interface_fn_t lookUpTracing(const char *name) {
  // The braces check each function against the specification's type.
#define FERRY_ENTRY_POINT(name, function)                                                          \
  Case(#name, reinterpret_cast<ompt_interface_fn_t>(name##_t{function}))
  return llvm::StringSwitch<ompt_interface_fn_t>(name)
      .FERRY_ENTRY_POINT(ompt_get_device_num_procs, getDeviceNumProcs)
      .FERRY_ENTRY_POINT(ompt_get_device_time, getDeviceTime)
      .FERRY_ENTRY_POINT(ompt_translate_time, translateTime)
      .FERRY_ENTRY_POINT(ompt_set_trace_ompt, setTraceOmpt)
      .FERRY_ENTRY_POINT(ompt_set_trace_native, setTraceNative)
      .FERRY_ENTRY_POINT(ompt_start_trace, startTrace)
      .FERRY_ENTRY_POINT(ompt_pause_trace, pauseTrace)
      .FERRY_ENTRY_POINT(ompt_flush_trace, flushTrace)
      .FERRY_ENTRY_POINT(ompt_stop_trace, stopTrace)
      .FERRY_ENTRY_POINT(ompt_advance_buffer_cursor, advanceBufferCursor)
      .FERRY_ENTRY_POINT(ompt_get_record_type, getRecordType)
      .FERRY_ENTRY_POINT(ompt_get_record_ompt, getRecordOmpt)
      .FERRY_ENTRY_POINT(ompt_get_record_native, getRecordNative)
      .FERRY_ENTRY_POINT(ompt_get_record_abstract, getRecordAbstract)
      .Default(nullptr);
#undef FERRY_ENTRY_POINT
}

ompt_set_result_t DeviceTrace::select(bool enable, unsigned event) {
  uint64_t events = event == 0 ? kTracedEvents : eventBit(event) & kTracedEvents;
  if (events == 0)
    return ompt_set_never;
  Locked locked(lock_);
  selected_ = enable ? selected_.value_or(0) | events : selected_.value_or(kPlainEvents) & ~events;
  named_ |= event == 0 ? 0 : events;
  return ompt_set_always;
}

bool DeviceTrace::start(ompt_callback_buffer_request_t request,
                        ompt_callback_buffer_complete_t complete) {
  auto turn = turns_.take();
  flush();
  Locked locked(lock_);
  request_ = request;
  complete_ = complete;
  isRecording_ = request != nullptr;
  return isRecording_;
}

bool DeviceTrace::pause(bool isPaused) {
  Locked locked(lock_);
  isRecording_ = request_ && !isPaused;
  return request_ != nullptr;
}

void DeviceTrace::stop() {
  RecordGroup::releaseAllOfThisThread();
  auto turn = turns_.take();
  isRecording_ = false; // What the tool does with its last buffer must not begin another.
  start(nullptr, nullptr);
}

void DeviceTrace::flush() {
  auto turn = turns_.take();
  std::unique_lock locked(lock_);
  Buffer full = std::exchange(buffer_, {});
  locked.unlock();
  if (!full.memory)
    return;
  size_t bytes = full.used ? HostAddress(full.first + full.used) - HostAddress(full.memory) : 0;
  full.complete(number, full.memory, bytes, full.used ? HostAddress(full.first).value() : 0,
                /*buffer_owned=*/1);
}

DeviceTrace::Buffer DeviceTrace::requestBuffer(std::unique_lock<SpinLock> &locked) {
  ompt_callback_buffer_request_t request = request_;
  Buffer buffer{.complete = complete_};
  size_t bytes = 0;
  isRequesting_ = true;
  locked.unlock();
  request(number, &buffer.memory, &bytes);
  locked.lock();
  isRequesting_ = false;
  void *first = buffer.memory;
  if (!first || bytes == 0)
    return {};
  if (std::align(alignof(ompt_record_ompt_t), sizeof(ompt_record_ompt_t), first, bytes))
    buffer.capacity = bytes / sizeof(ompt_record_ompt_t);
  buffer.first = static_cast<ompt_record_ompt_t *>(first);
  return buffer;
}

void DeviceTrace::add(ompt_record_ompt_t record, bool prefersEmi) {
  auto turn = turns_.take();
  std::unique_lock locked(lock_);
  const uint64_t selected = selected_.value_or(kTracedEvents);
  const uint64_t emi = eventBit(emiFormOf(record.type));
  if ((selected & eventBit(record.type)) == 0 ||
      ((selected & emi) != 0 && (prefersEmi || (named_ & emi) != 0)))
    record.type = emiFormOf(record.type);
  // There is no room for what the tool does in order to make room.
  if (!isRecording_ || isRequesting_ || (selected & eventBit(record.type)) == 0)
    return;
  if (!buffer_.memory)
    buffer_ = requestBuffer(locked);
  if (buffer_.used < buffer_.capacity)
    buffer_.first[buffer_.used++] = record;
  bool isFull = buffer_.used == buffer_.capacity;
  locked.unlock();
  if (isFull)
    flush();
}

void RecordGroup::release() {
  if (held_.empty())
    return;
  // The tool may come back here from a buffer's callback.
  const std::vector<Held> records = std::exchange(held_, {});
  auto turn = records.front().trace->turns_.take();
  for (const Held &each : records)
    each.trace->add(each.record, each.prefersEmi);
}

void RecordGroup::releaseAllOfThisThread() {
  for (RecordGroup *group = innermost_; group; group = group->outer_)
    group->release();
}

} // namespace ferry::ompt

// OMPT's device tracing interface: the records of one device, in buffers that the tool supplies.
//
// A buffer is an array of ompt_record_ompt_t, and a cursor is a record's address. The thread that
// fills a buffer, flushes or stops the trace hands it back. Thread-safe. The tool's buffer
// callbacks take turns, which keeps buffers in order; they may call back in.
#pragma once

#include "plugins/common/device.h"

#include <omp-tools.h>

namespace ferry::ompt {

constexpr ompt_callbacks_t emiFormOf(ompt_callbacks_t plain) {
  return static_cast<ompt_callbacks_t>(plain - ompt_callback_target + ompt_callback_target_emi);
}

/// The clock of every device's records, in nanoseconds.
ompt_device_time_t deviceTime();

/// The entry points that device_initialize offers. Their ompt_device_t is a DeviceTrace.
ompt_interface_fn_t lookUpTracing(const char *name);

class DeviceTrace {
public:
  DeviceTrace(int32_t number, const Device &device) : number(number), device(device) {}

  bool isRecording() const { return isRecording_.load(std::memory_order_relaxed); }

  ompt_set_result_t select(bool enable, unsigned event);
  bool start(ompt_callback_buffer_request_t request, ompt_callback_buffer_complete_t complete);
  bool pause(bool isPaused);
  void flush();
  void stop();

  const int32_t number;
  const Device &device;

private:
  friend class RecordGroup;

  struct Buffer {
    ompt_buffer_t *memory = nullptr;
    ompt_record_ompt_t *first = nullptr;
    size_t used = 0;
    size_t capacity = 0;
    ompt_callback_buffer_complete_t complete = nullptr; ///< Of the trace that asked for it.
  };

  /// Adds `record`, whose type is a plain event, if the tool wants that event or its EMI form. If
  /// it wants both, it gets the second only if it has named that, or has such a callback.
  void add(ompt_record_ompt_t record, bool prefersEmi);
  Buffer requestBuffer(std::unique_lock<SpinLock> &locked);

  ToolTurns turns_;
  SpinLock lock_;                                    ///< Guards all the rest.
  ompt_callback_buffer_request_t request_ = nullptr; ///< Null unless the trace is started.
  ompt_callback_buffer_complete_t complete_ = nullptr;
  /// A bit for each ompt_callbacks_t. Until the tool chooses, it gets all.
  std::optional<uint64_t> selected_;
  uint64_t named_ = 0;
  Buffer buffer_;
  bool isRequesting_ = false;
  std::atomic<bool> isRecording_{false};
};

/// The records of one construct. They enter the trace together, as it ends or when its thread asks
/// for a flush. Score-P frees a construct's data once it has seen a record for each operation so
/// far, and TAU gives each record to the construct that began last.
class RecordGroup {
public:
  RecordGroup() : outer_(std::exchange(innermost_, this)) {}
  ~RecordGroup() {
    release();
    innermost_ = outer_;
  }
  RecordGroup(const RecordGroup &) = delete;

  void add(DeviceTrace &trace, const ompt_record_ompt_t &record, bool prefersEmi) {
    held_.emplace_back(&trace, record, prefersEmi);
  }
  static void releaseAllOfThisThread();

private:
  struct Held {
    DeviceTrace *trace;
    ompt_record_ompt_t record;
    bool prefersEmi;
  };

  void release();

  static inline constinit thread_local RecordGroup *innermost_ = nullptr;

  RecordGroup *const outer_;
  std::vector<Held> held_;
};

} // namespace ferry::ompt

// Programs for several threads, and the check that what they saw fits the model.
//
// The programs have no data race by OpenMP's rules. Threads share whole arrays, so they race to
// create, fill, attach, copy back and remove mappings; but each uses only its own slice of them.
#pragma once

#include "unittests/model/subject.h"

#include <atomic>

namespace ferry::model {

enum class HistorySize : uint8_t {
  /// Two to four threads. What they see must match some serial order of their steps.
  Small,
  /// Up to 64 threads, which always map `tofrom`. Every order then gives each thread its own
  /// running sums, and leaves the same host data and an empty table.
  Large,
};

class History {
public:
  /// With `avoidsPointerWrites`, no copy rewrites a pointer that another thread may be reading.
  History(uint64_t seed, HistorySize size, bool avoidsPointerWrites);

  size_t threadCount() const { return threads_.size(); }

  /// Call these in order, and runThread for all threads at once.
  void setUp(Subject &subject);
  void runThread(Subject &subject, size_t thread);
  /// Unmaps what is left, and reports a mismatch if the model cannot explain the history.
  void check(Subject &subject);

  /// A step, who ran it and when, and what it reported.
  struct Record {
    Step step;
    size_t thread = 0;
    uint64_t start = 0;
    uint64_t end = 0;
    std::vector<uint8_t> seen;
  };
  using Records = std::vector<Record>;

  struct Script {
    Layout layout;
    Records setUp;
    std::vector<Records> threads;
    /// Everything that may be mapped.
    std::vector<Span> objects;
  };

private:
  History(Script script, HistorySize size);
  void run(Subject &subject, Record &record);
  void tearDown(Subject &subject);
  std::string transcript() const;

  const HistorySize size_;
  const Layout layout_;
  const Arena arena_;
  const std::vector<Span> objects_;
  Records setUp_;
  std::vector<Records> threads_;
  Records tearDown_;
  std::atomic<uint64_t> clock_{0};
};

History::Script generateScript(uint64_t seed, HistorySize size, bool avoidsPointerWrites);

} // namespace ferry::model

// Runs some code in a sandbox, where the pages on which a mistake could hide are closed. Each
// access to them faults, is judged by its exact bytes, and is let through. That costs microseconds,
// so each page has a budget, after which it is left open. The program itself never sees a closed
// page.
#pragma once

#include "observers/check/allowance.h"
#include "observers/check/byte_set.h"
#include "observers/check/report/call_stack.h"
#include "platform/sandbox.h"

#include "llvm/ADT/FunctionExtras.h"

#include <map>

namespace ferry::check {

/// The first access to a subject that is a mistake.
struct Sighting {
  /// Among the subject's bytes.
  HostAddress address;
  size_t size;
  bool writes;
  CallStack stack;
};

/// Bytes that must not be touched in some way.
struct Subject {
  enum class Rule : uint8_t {
    /// They are not there at all.
    Outside,
    /// They must not be read while they hold the pattern.
    Unwritten,
    /// They must not be read before they are written.
    Stale,
    /// Something else writes them; or reads them.
    Written,
    Read,
  };

  Rule rule;
  /// Null stands for all of `range`.
  ByteSet *bytes = nullptr;
  HostRange range;
  /// What is added to those addresses where the code finds them.
  uintptr_t shift = 0;
  /// For stale bytes: the newer values of `range`. Code that reads the old ones only to make the
  /// same change is right.
  const std::byte *newer = nullptr;
  llvm::unique_function<void(const Sighting &)> onSighting;
  /// For stale bytes: these were written, or may have been.
  llvm::unique_function<void(HostRange, bool isExact)> onRewritten;
};

class Watch final : private sandbox::Onlooker {
public:
  /// An address with all the system's bits, which the code has tried to use.
  llvm::unique_function<void(uint64_t)> onSystemAddress;
  /// Closed pages that are not watched are opened, and do not end the rehearsal.
  bool opensOtherPages = false;
  /// In the copy: from now on, unwritten bytes may be those of threads that it lacks.
  bool lacksThreads = false;

  void add(Subject subject);
  bool isEmpty() const { return subjects_.empty(); }
  /// Each fault looks at all subjects, so it takes no more than this.
  bool isFull() const { return subjects_.size() == 1024; }

  /// About what a rehearsal costs that works on so many bytes, before its steps.
  static Cost costFor(size_t bytes) { return Cost(1000 + bytes / 1000); }

  /// True in the copy, which then calls begin(), does what is to be watched, and calls finish().
  /// Here it returns once that has ended, and the subjects have heard of all.
  bool rehearse(Allowance &allowance, bool isThorough);
  bool hasRun() const { return hasRun_; }
  bool hasFinished() const { return hasFinished_; }
  bool hasRunOutOfTime() const { return hasRunOutOfTime_; }

  // In the copy.
  void begin() const;
  [[noreturn]] static void finish();
  static void noteFreed(HostRange memory);

private:
  struct Page {
    int32_t budget = 0;
    int32_t costOfWrite = 0;
  };
  struct Watched : Subject {
    bool isDone = false;
    /// Accesses to go before a read counts as plain: a loop of compare-and-swap begins with one.
    uint32_t doubt = 0;
    uint32_t rewrittenPages = 0;

    HostRange place() const { return {range.begin + shift, range.end + shift}; }
  };
  struct Notes;

  void addPage(HostAddress address, Page page);
  void tellSubjects();

  sandbox::Passage onFault(const Fault &fault) override;
  void onOutput(HostRange bytes) override;
  void onEnd() override;
  void judge(Watched &subject, HostRange bytes, const cpu::Access &access);
  void noteRewritten(Watched &subject, HostRange bytes, bool isExact);

  std::vector<Watched> subjects_;
  std::map<HostAddress, Page> pages_;
  Notes *notes_ = nullptr;
  uint32_t mostSteps_ = 0;
  bool hasRun_ = false;
  bool hasFinished_ = false;
  bool hasRunOutOfTime_ = false;
};

} // namespace ferry::check

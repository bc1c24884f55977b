// A copy of this process that can change nothing outside itself, and has only the calling thread.
//
// The program hears nothing of it: no fork handler runs, and no SIGCHLD comes. What the copy writes
// to files is dropped, shared memory is read-only in it, and any system call that could have an
// effect or wait ends it. Within it pages may be closed, and the accesses to them seen one by one.
#pragma once

#include "platform/signals.h"

#include <chrono>

namespace ferry::sandbox {

enum class Passage : uint8_t {
  Once,    ///< The page is closed again after this instruction, if the processor can step.
  ForGood, ///< It stays open.
  None,    ///< The copy ends.
};

/// Runs in signal handlers of the copy. It may touch closed pages itself, but must not allocate.
class Onlooker {
public:
  virtual ~Onlooker() = default;
  virtual Passage onFault(const Fault &fault) = 0;
  /// A system call would have written these bytes to a file.
  virtual void onOutput(HostRange bytes) = 0;
  /// Unless its time has run out.
  virtual void onEnd() = 0;
};

struct Outcome {
  enum class Kind : uint8_t { IsCopy, Ended, OutOfTime, Unavailable };
  Kind kind;
  /// Of a processor, with that for making the copy.
  std::chrono::microseconds time{};
};

/// Returns at once in the copy, and here once that has ended or has used `mostTime` of a processor.
/// `notes` is shared memory that stays writable.
Outcome split(Onlooker &onlooker, HostRange notes, std::chrono::milliseconds mostTime);

bool isCopy();
// These two are for the copy.
[[noreturn]] void end();
void close(HostRange pages);

} // namespace ferry::sandbox

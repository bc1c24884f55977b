// The runtime under test, and the calls that a compiler would emit for a step.
#pragma once

#include "unittests/model/program.h"

namespace ferry::model {

/// A construct as the compiler ABI describes it.
struct Call {
  Step::Kind kind;
  bool isNowait;
  bool isInLibrary;
  std::vector<void *> bases, begins, mappers;
  std::vector<int64_t> sizes, types;
  std::vector<const char *> names;
};

/// A call that returns false has failed, and has said why.
class Subject {
public:
  virtual ~Subject() = default;

  /// Each thread has a number of its own.
  virtual bool construct(size_t thread, Call &call) = 0;
  /// The steps that Features::All adds. `host` is where the step's bytes are.
  virtual bool routine(const Step &step, uint8_t *host) = 0;
  /// Zero if the byte is not present.
  virtual uint64_t deviceAddress(const uint8_t *host) = 0;
  virtual bool read(uint8_t *to, uint64_t device, size_t size) = 0;
};

/// A program's host memory, and the running of its steps. A process has one at a time.
class Arena {
public:
  explicit Arena(Layout layout);

  uint8_t *at(size_t offset) const { return bytes_ + offset; }
  uint64_t origin() const { return reinterpret_cast<uint64_t>(bytes_); }

  /// Sets `seen` to what the step reports. Returns false if the subject failed.
  bool run(Subject &subject, size_t thread, const Step &step, std::vector<uint8_t> &seen) const;

private:
  uint8_t *bytes_;
};

} // namespace ferry::model

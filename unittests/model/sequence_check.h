// Runs a program on the model and on a subject side by side. After each step it compares what the
// kernel saw, every host byte, every device byte, and the presence of the bytes around each edge.
#pragma once

#include "unittests/model/model.h"
#include "unittests/model/subject.h"

namespace ferry::model {

/// Prints the finding, and ends the process with a failure.
[[noreturn]] void reportMismatch(const std::string &what);

/// The first byte that differs from a defined one in `expected`.
std::optional<size_t> firstDifference(const Bytes &expected, const uint8_t *actual);

class SequenceCheck {
public:
  SequenceCheck(Subject &subject, Layout layout);

  /// Skips a step that OpenMP does not allow now. Returns false if the subject reported a failure.
  bool run(const Step &step);
  /// Releases each reference, and so checks every count.
  bool unmapAll();
  /// Runs the steps and unmaps all, up to the first failure.
  bool run(const std::vector<Step> &steps);

  /// After a failure, each host byte must have its value from before the step or from after it.
  void checkHostAfterFailure() const;
  /// After a failure, an exit must have happened, and any other step must not have, apart from
  /// copies. The check can then go on.
  void resumeAfterFailure();

private:
  bool compare();
  void comparePresence(size_t offset);
  bool compareDevice(const Mapping &mapping);
  void compareBytes(const char *what, size_t begin, const Bytes &expected,
                    const uint8_t *actual) const;

  Subject &subject_;
  const Arena arena_;
  Model before_;
  Model model_;
  Step release_;
  /// The step that is running, or has failed.
  const Step *step_ = &release_;
  Bytes expected_;
  std::vector<uint8_t> actual_;
};

} // namespace ferry::model

#include "support/error.h"

namespace ferry {
namespace {

class FailureInfo final : public llvm::ErrorInfo<FailureInfo> {
public:
  explicit FailureInfo(Failure failure) : failure(std::move(failure)) {}
  void log(llvm::raw_ostream &out) const override { out << failure.text(); }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  static inline char ID; // ErrorInfo asks for this name.
  Failure failure;
};

} // namespace

std::string Failure::text() const {
  std::string lines = message;
  for (const std::string &note : notes)
    lines += "\n" + note;
  return lines;
}

Error makeError(Failure failure) { return llvm::make_error<FailureInfo>(std::move(failure)); }

Failure takeFailure(Error error) {
  Failure taken;
  llvm::handleAllErrors(
      std::move(error), [&](FailureInfo &ours) { taken = std::move(ours.failure); },
      [&](const llvm::ErrorInfoBase &foreign) {
        taken = {ErrorCode::InvalidArgument, foreign.message(), {}};
      });
  return taken;
}

Error withNote(Error error, std::string note) {
  if (!error)
    return Error::success();
  Failure failure = takeFailure(std::move(error));
  failure.notes.push_back(std::move(note));
  return makeError(std::move(failure));
}

} // namespace ferry

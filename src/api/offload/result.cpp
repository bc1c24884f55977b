#include "api/offload/result.h"

#include "support/immortal.h"
#include "support/lock.h"

#include <array>
#include <memory>

namespace ferry::ol {
namespace {

class ApiFailure final : public llvm::ErrorInfo<ApiFailure> {
public:
  ApiFailure(ol_errc_t code, std::string text) : code(code), text(std::move(text)) {}
  void log(llvm::raw_ostream &out) const override { out << text; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  static inline char ID; // ErrorInfo asks for this name.
  ol_errc_t code;
  std::string text;
};

ol_errc_t apiCode(ErrorCode code) {
  switch (code) {
  case ErrorCode::InvalidArgument:
  case ErrorCode::NotPresent:
  case ErrorCode::MappingConflict:
    return OL_ERRC_INVALID_ARGUMENT;
  case ErrorCode::InvalidDevice:
    return OL_ERRC_INVALID_DEVICE;
  case ErrorCode::InvalidImage:
    return OL_ERRC_INVALID_BINARY;
  case ErrorCode::NotFound:
    return OL_ERRC_NOT_FOUND;
  case ErrorCode::Unsupported:
    return OL_ERRC_UNSUPPORTED;
  case ErrorCode::OutOfMemory:
    return OL_ERRC_OUT_OF_RESOURCES;
  default:
    return OL_ERRC_BACKEND_FAILURE;
  }
}

/// The results with one code.
class ResultRing {
public:
  ol_result_t keep(ol_errc_t code, llvm::StringRef details) {
    details = details.take_front(kDetailsSize - 1);
    Locked locked(mutex_);
    for (const std::unique_ptr<Record> &record : records_)
      if (details == record->details.data())
        return &record->result;
    if (records_.size() < kRecordCount)
      records_.push_back(std::make_unique<Record>(code));
    Record &record = *records_[made_++ % kRecordCount];
    *std::ranges::copy(details, record.details.begin()).out = '\0';
    return &record.result;
  }

private:
  static constexpr size_t kRecordCount = 256;
  static constexpr size_t kDetailsSize = 2048;

  struct Record {
    explicit Record(ol_errc_t code) : result{code, details.data()} {}

    std::array<char, kDetailsSize> details{};
    const ol_error_struct_t result;
  };

  Mutex mutex_;
  std::vector<std::unique_ptr<Record>> records_ FERRY_GUARDED_BY(mutex_);
  size_t made_ FERRY_GUARDED_BY(mutex_) = 0;
};

std::string callerOf(const ol_code_location_t *location) {
  if (!location || !location->SourceFile)
    return {};
  return format(" (called at {0}:{1}:{2} in {3})", location->SourceFile, location->LineNumber,
                location->ColumnNumber,
                location->FunctionName ? location->FunctionName : "an unnamed function");
}

} // namespace

Error makeApiError(ol_errc_t code, std::string message) {
  return llvm::make_error<ApiFailure>(code, std::move(message));
}

ol_result_t toResult(Error error, const char *function, const ol_code_location_t *location) {
  ol_errc_t code = OL_ERRC_UNKNOWN;
  std::string text;
  Error fromPlugin = llvm::handleErrors(std::move(error), [&](ApiFailure &failure) {
    code = failure.code;
    text = std::move(failure.text);
  });
  if (fromPlugin) {
    Failure failure = takeFailure(std::move(fromPlugin));
    code = apiCode(failure.code);
    text = failure.text();
  }
  return immortal<std::array<ResultRing, OL_ERRC_LAST>>()[code].keep(
      code, format("{0}{1}: {2}", function, callerOf(location), text));
}

std::string resultName(ol_result_t result) {
  if (!result)
    return "OL_SUCCESS";
  // One string, as a table of pointers would have to be relocated at every program's start.
  llvm::StringRef names =
      "SUCCESS UNKNOWN HOST_IO INVALID_BINARY INVALID_NULL_POINTER INVALID_ARGUMENT NOT_FOUND "
      "OUT_OF_RESOURCES INVALID_SIZE INVALID_ENUMERATION HOST_TOOL_NOT_FOUND INVALID_VALUE "
      "UNIMPLEMENTED UNSUPPORTED ASSEMBLE_FAILURE COMPILE_FAILURE LINK_FAILURE BACKEND_FAILURE "
      "UNINITIALIZED INVALID_NULL_HANDLE INVALID_PLATFORM INVALID_DEVICE INVALID_QUEUE "
      "INVALID_EVENT SYMBOL_KIND";
  for (int skipped = 0; skipped < static_cast<int>(result->Code); ++skipped)
    names = names.split(' ').second;
  return "OL_ERRC_" + names.split(' ').first.str();
}

} // namespace ferry::ol

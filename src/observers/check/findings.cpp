#include "observers/check/findings.h"

#include "support/message.h"

namespace ferry::check {

void Findings::report(Finding kind, llvm::StringRef line, llvm::StringRef message,
                      llvm::ArrayRef<std::string> notes) {
  if (!reported_.emplace(kind, line.str()).second)
    return;
  bool isError = kind < Finding::MaybeUnmapped;
  ++(isError ? errors_ : warnings_);
  std::string lines = messageLine(isError ? "check error" : "check warning", message);
  for (const std::string &note : notes)
    lines += messageLine("note", note);
  printMessage(lines);
}

bool Findings::isNew(Finding kind, llvm::StringRef line) const {
  return !reported_.contains({kind, line.str()});
}

void Findings::printSummary() const {
  auto counted = [](size_t count, const char *noun) {
    return format("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
  };
  printMessage(
      messageLine("check", counted(errors_, "error") + ", " + counted(warnings_, "warning")));
}

} // namespace ferry::check

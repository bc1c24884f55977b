#include "support/message.h"

#include "support/rank.h"

#include <cstdio>

namespace ferry {

void printMessage(llvm::StringRef lines) {
  std::string ranked;
  if (std::optional<uint32_t> rank = jobPlace().rank) {
    for (; !lines.empty(); lines = lines.split('\n').second)
      ranked += ("[rank " + llvm::Twine(*rank) + "] " + lines.split('\n').first + "\n").str();
    lines = ranked;
  }
  std::fwrite(lines.data(), 1, lines.size(), stderr);
}

std::string messageLine(llvm::StringRef kind, llvm::StringRef text) {
  return format("ferry: {0}: {1}\n", kind, text);
}

std::string noteLines(const Failure &failure) {
  std::string lines;
  for (const std::string &note : failure.notes)
    lines += messageLine("note", note);
  return lines;
}

void warn(llvm::StringRef text) { printMessage(messageLine("warning", text)); }

void reportError(Error error) {
  if (!error)
    return;
  Failure failure = takeFailure(std::move(error));
  printMessage(messageLine("error", failure.message) + noteLines(failure));
}

} // namespace ferry

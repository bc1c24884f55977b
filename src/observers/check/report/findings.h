// What the checker tells the user, each cause once. The checker's lock guards it.
#pragma once

#include "observers/check/report/finding.h"
#include "observers/check/report/site.h"

namespace ferry::check {

/// Reads the suppressions and claims the files. It ends the process if it cannot read them.
void startFindings();

struct Cause {
  Mistake kind;
  /// Findings of one kind with the same key are repeats.
  std::string key;
  Site site;
  /// As messages have it, in quotes.
  const std::string *variable = nullptr;
  /// Null stands for the present one.
  const CallStack *stack = nullptr;
};

void report(const Cause &cause, llvm::StringRef message, llvm::ArrayRef<std::string> notes);
/// Whether report() would look at it. For findings that are costly to look for or to describe.
bool isNew(const Cause &cause);
bool isSuppressed(const Cause &cause);

/// While a thread works for a deferred construct: the stack on which that was met.
inline constinit thread_local const CallStack *stackOfTask = nullptr;
inline CallStack presentStack() { return stackOfTask ? *stackOfTask : CallStack::here(); }

bool hasFindings();
bool shouldFail();
void printSummary();
/// A forked child answers only for its own findings.
void restartFindingsInChild();

} // namespace ferry::check

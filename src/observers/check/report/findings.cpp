#include "observers/check/report/findings.h"

#include "observers/check/report/sarif.h"
#include "observers/check/report/suppressions.h"
#include "support/immortal.h"
#include "support/message.h"
#include "support/output_file.h"
#include "support/text.h"

#include "llvm/ADT/STLExtras.h"

#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace ferry::check {
namespace {

constexpr size_t kMostFramesShown = 12;

struct Findings {
  Suppressions suppressions;
  std::set<std::pair<Mistake, std::string>> seen;
  std::vector<Finding> reported;
  size_t suppressed = 0;
  OutputFile log{settings().checkLog};
  OutputFile sarif{settings().checkSarif};
};

Findings &findings() { return immortal<Findings>(); }

void tellSupervisor(llvm::StringRef verdict) {
  if (settings().checkVerdicts.empty())
    return;
  const int file = open(settings().checkVerdicts.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  [[maybe_unused]] ssize_t written = write(file, verdict.data(), verdict.size());
  close(file);
}

/// Returns whether there is a log that takes them.
bool addToLog(llvm::StringRef lines) {
  OutputFile &log = findings().log;
  if (log.size() == 0)
    log.append(messageLine("check", format("{0}, run {1}", printable(program_invocation_short_name),
                                           jsonString(settings().profileRun))));
  log.append(lines);
  return log.isWanted();
}

/// The file is whole at all times, since a mistake may well end in a crash.
void saveSarif(bool isLast) {
  OutputFile &file = findings().sarif;
  if (!file.isWanted() || isLast != file.isStream())
    return;
  file.rewind();
  file.append(sarifOf(findings().reported));
}

Finding findingOf(const Cause &cause) {
  Finding finding{.kind = cause.kind, .place = cause.site.find()};
  if (cause.variable && cause.variable->starts_with('\''))
    finding.variable = llvm::StringRef(*cause.variable).trim('\'');
  finding.stack = placesOf(cause.stack ? *cause.stack : presentStack());
  return finding;
}

std::string linesOf(const Finding &finding) {
  std::string lines = messageLine(isError(finding.kind) ? "check error" : "check warning",
                                  format("{0} [{1}]", finding.message, nameOf(finding.kind)));
  for (const std::string &note : finding.notes)
    lines += messageLine("note", note);
  for (auto [depth, place] :
       llvm::enumerate(llvm::ArrayRef(finding.stack).take_front(kMostFramesShown)))
    lines += messageLine("stack", format("#{0} {1}{2}at {3}", depth, place.function,
                                         place.function.empty() ? "" : " ", place.describe()));
  return lines;
}

size_t errorCount() {
  return llvm::count_if(findings().reported,
                        [](const Finding &each) { return isError(each.kind); });
}

} // namespace

void startFindings() {
  tellSupervisor("checked\n");
  if (!settings().checkSuppressions.empty())
    if (Error error =
            Suppressions::read(settings().checkSuppressions).moveInto(findings().suppressions)) {
      reportError(std::move(error));
      tellSupervisor("failed\n");
      _exit(EXIT_FAILURE);
    }
  addToLog("");
  saveSarif(false);
}

void report(const Cause &cause, llvm::StringRef message, llvm::ArrayRef<std::string> notes) {
  if (!findings().seen.emplace(cause.kind, cause.key).second)
    return;
  const int savedErrno = errno;
  if (Finding finding = findingOf(cause); findings().suppressions.covers(finding)) {
    ++findings().suppressed;
  } else {
    finding.message = message;
    finding.notes = notes;
    if (const std::string lines = linesOf(finding); !addToLog(lines))
      printMessage(lines);
    findings().reported.push_back(std::move(finding));
    saveSarif(false);
    if (shouldFail())
      tellSupervisor("failed\n");
  }
  errno = savedErrno;
}

bool isNew(const Cause &cause) { return !findings().seen.contains({cause.kind, cause.key}); }

bool isSuppressed(const Cause &cause) {
  const bool isCovered =
      !settings().checkSuppressions.empty() && findings().suppressions.covers(findingOf(cause));
  findings().suppressed += isCovered;
  return isCovered;
}

bool hasFindings() { return !findings().reported.empty(); }
bool shouldFail() { return settings().checkStrict ? hasFindings() : errorCount() != 0; }

void printSummary() {
  auto counted = [](size_t count, const char *noun) {
    return format("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
  };
  std::string text = counted(errorCount(), "error") + ", " +
                     counted(findings().reported.size() - errorCount(), "warning");
  if (findings().suppressed != 0)
    text += format(", {0} suppressed", findings().suppressed);
  if (addToLog(messageLine("check", text)) && hasFindings())
    text += format("; see '{0}'", findings().log.path());
  printMessage(messageLine("check", text));
  saveSarif(true);
}

void restartFindingsInChild() {
  findings().reported.clear();
  findings().suppressed = 0;
  findings().log.takeOwnName();
  findings().sarif.takeOwnName();
}

} // namespace ferry::check

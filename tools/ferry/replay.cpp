// `ferry replay` and `ferry tune`.
#include "commands.h"
#include "replayer.h"

#include "observers/profile/text_table.h"
#include "runtime/tuning.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"

#include <set>

namespace ferry::tool {
namespace {

using profile::readableTime;
using record::Record;
using Verdict = ReplayResult::Verdict;

Expected<ReplayOptions> optionsOf(const Request &request) {
  ReplayOptions options{.comparesFloats = request.comparesFloats};
  FERRY_TRY_ASSIGN(options.geometry.teams, positiveOption("--teams", request.teams));
  FERRY_TRY_ASSIGN(options.geometry.threads, positiveOption("--threads", request.threads));
  if (request.tolerance &&
      (llvm::StringRef(*request.tolerance).trim().getAsDouble(options.tolerance) ||
       !(options.tolerance >= 0 && options.tolerance < 1)))
    return makeError(ErrorCode::InvalidArgument,
                     "--tolerance takes a fraction such as 1e-9, and not '{0}'",
                     *request.tolerance);
  return options;
}

std::string labelOf(const Record &record) {
  return printable(record.place) + (record.rank ? format(", rank {0}", *record.rank) : "");
}

std::string describeProblem(const Record &record, const ReplayResult &result) {
  constexpr const char *kVerdicts[] = {"has crashed", "cannot be replayed",
                                       "runs, but has no results to compare", "differs"};
  std::string lines = messageLine("error", format("the kernel at {0} {1}: {2}", labelOf(record),
                                                  kVerdicts[std::to_underlying(result.verdict)],
                                                  result.problem.data()));
  if (!record.hostMemory.empty())
    lines +=
        messageLine("note", format("it can reach host memory, which is not recorded, through {0}",
                                   printable(llvm::join(record.hostMemory, ", "))));
  if (result.hasMovedMemory)
    lines +=
        messageLine("note", "its memory could not be put at the recorded addresses, so whatever "
                            "looked like a pointer to it has been changed");
  if (!record.hiddenVariables.empty())
    lines +=
        messageLine("note", format("these static variables are not recorded, and start anew: {0}",
                                   printable(llvm::join(record.hiddenVariables, ", "))));
  return lines;
}

/// Other data may pass for close numbers, so the user has to see where the tolerance was used.
void noteTolerated(const Record &record, const ReplayResult &result, const ReplayOptions &options) {
  if (result.problem[0] != '\0')
    printMessage(messageLine("note", format("at {0}, these agree only as {1}-byte floating-point "
                                            "numbers, within the tolerance: {2}",
                                            labelOf(record), options.comparesFloats ? 4 : 8,
                                            result.problem.data())));
}

std::string shapeOf(const ReplayResult &result) {
  return format("{0} x {1}", result.teams, result.threads);
}

/// 0 leaves a number to the kernel's clauses and the device.
std::vector<TunedGeometry> candidatesFor(const Record &record, const ReplayResult &base) {
  // A kernel of these modes may count on its grid to cover its loop.
  if (record.launch.exactGeometry || record.mode == "BARE" || record.mode == "SPMD-No-Loop")
    return {};
  std::set<uint32_t> teams{1}, threads;
  for (uint32_t factor : {1, 2, 4, 8, 32})
    teams.insert(factor * base.computeUnits);
  if (record.launch.teams[0] != 0)
    teams.insert(record.launch.teams[0]);
  if (base.kind == DeviceKind::Host)
    threads = {1, base.computeUnits};
  else
    for (uint32_t size = base.warpSize; size <= base.mostThreads; size *= 2)
      threads.insert(size);
  std::vector<TunedGeometry> all;
  for (uint32_t teamCount : teams)
    for (uint32_t threadCount : threads)
      all.emplace_back(teamCount, threadCount);
  return all;
}

bool isWithinClauses(const Record &record, TunedGeometry geometry) {
  Launch launch = record.launch;
  applyTuning(geometry, launch);
  return launch.teams[0] == geometry.teams && launch.threads[0] == geometry.threads;
}

class Tuner {
public:
  Tuner(const record::Folder &folder, const ReplayOptions &options)
      : folder_(folder), options_(options) {}

  /// False if the kernel does not even agree as it was recorded.
  bool tune(const Record &record) {
    const ReplayResult base = replay(folder_, record, options_);
    if (base.verdict != Verdict::Agrees) {
      printMessage(describeProblem(record, base));
      return false;
    }
    Choice best{{}, base}, allowed{{}, base};
    const std::vector<TunedGeometry> candidates = candidatesFor(record, base);
    size_t dropped = 0;
    for (auto [index, geometry] : llvm::enumerate(candidates)) {
      showProgress(format("{0}: {1} of {2}", labelOf(record), index + 1, candidates.size()),
                   index == 0);
      ReplayOptions options = options_;
      options.geometry = geometry;
      options.mostSeconds = 10 + static_cast<unsigned>(base.nanoseconds / 50'000'000);
      const Choice choice{geometry, replay(folder_, record, options)};
      if (choice.result.verdict != Verdict::Agrees) {
        ++dropped;
        continue;
      }
      best.consider(choice, base);
      if (isWithinClauses(record, geometry))
        allowed.consider(choice, base);
    }
    showProgress("", false);
    noteTolerated(record, best.result, options_);
    const bool isBetter = best.geometry.teams != 0;
    rows.push_back({labelOf(record),
                    isBetter ? format("num_teams({0}) thread_limit({1})", best.result.teams,
                                      best.geometry.threads)
                             : "-",
                    shapeOf(base), readableTime(base.nanoseconds), shapeOf(best.result),
                    readableTime(best.result.nanoseconds), shapeOf(allowed.result),
                    readableTime(allowed.result.nanoseconds), std::to_string(dropped)});
    if (allowed.geometry.teams != 0)
      file += format("{0}  # {1}\n", tuningLine(base.kind, record.kernel, allowed.geometry),
                     labelOf(record));
    return true;
  }

  std::vector<profile::Row> rows{{"Kernel", "Clauses to write", "Recorded", "Time", "Best", "Time",
                                  "Saved", "Time", "Dropped"}};
  std::string file = format("{0}\n# Device, kernel, teams, threads.\n", kTuningHeading);

private:
  struct Choice {
    /// A smaller gain may be noise.
    void consider(const Choice &other, const ReplayResult &base) {
      constexpr uint64_t kLeastGain = 5000;
      const uint64_t time = other.result.nanoseconds;
      if (shapeOf(other.result) != shapeOf(base) && time < result.nanoseconds &&
          time + std::max(kLeastGain, base.nanoseconds / 10) < base.nanoseconds)
        *this = other;
    }

    TunedGeometry geometry;
    ReplayResult result;
  };

  static void showProgress(llvm::StringRef text, bool isFirst) {
    if (llvm::sys::Process::StandardErrIsDisplayed())
      printMessage(format("\r\x1b[K{0}", text));
    else if (isFirst)
      printMessage(messageLine("tune", text));
  }

  const record::Folder &folder_;
  const ReplayOptions &options_;
};

} // namespace

Expected<uint32_t> positiveOption(const char *name, const std::optional<std::string> &text) {
  const std::optional<uint32_t> number =
      text ? setting::Positive::parse(llvm::StringRef(*text).trim()) : 0;
  if (!number || *number > INT32_MAX)
    return makeError(ErrorCode::InvalidArgument, "{0} takes a whole number above 0, and not '{1}'",
                     name, *text);
  return *number;
}

Expected<int> replayRecords(const Request &request) {
  FERRY_TRY_ASSIGN(ReplayOptions options, optionsOf(request));
  const record::Folder folder(request.operands.front());
  FERRY_TRY_ASSIGN(std::vector<Record> records, folder.readRecords());
  std::vector<profile::Row> rows{
      {"Kernel", "Result", "Launch", "Teams x threads", "Recorded", "Now"}};
  size_t agreeing = 0;
  for (const Record &record : records) {
    constexpr const char *kVerdicts[] = {"CRASHES", "REFUSED", "UNCHECKED", "DIFFERS", "agrees"};
    const ReplayResult result = replay(folder, record, options);
    if (result.verdict == Verdict::Agrees) {
      ++agreeing;
      noteTolerated(record, result, options);
    } else {
      printMessage(describeProblem(record, result));
    }
    const bool hasRun = result.nanoseconds != 0;
    rows.push_back({labelOf(record), kVerdicts[std::to_underlying(result.verdict)],
                    std::to_string(record.launchNumber), hasRun ? shapeOf(result) : "-",
                    record.hasEnded ? readableTime(record.nanoseconds) : "-",
                    hasRun ? readableTime(result.nanoseconds) : "-"});
  }
  llvm::outs() << profile::formatTable(rows, 2)
               << messageLine("replay", format("{0} of {1} agree", agreeing, records.size()));
  return agreeing == records.size() ? 0 : 1;
}

Expected<int> tuneRecords(const Request &request) {
  FERRY_TRY_ASSIGN(ReplayOptions options, optionsOf(request));
  const record::Folder folder(request.operands.front());
  FERRY_TRY_ASSIGN(std::vector<Record> records, folder.readRecords());
  // Of many ranks' launches of a kernel, the slowest holds up the job.
  std::ranges::stable_sort(records, std::greater(), &Record::nanoseconds);
  Tuner tuner(folder, options);
  std::set<std::string> seen;
  bool haveAllAgreed = true;
  for (const Record &record : records)
    if (seen.insert(record.kernel + record.image.front()).second)
      haveAllAgreed &= tuner.tune(record);
  if (tuner.rows.size() == 1) // An earlier file is of more use than an empty one.
    return makeError(ErrorCode::NotFound, "no kernel could be tuned, so no file is written");
  llvm::outs() << profile::formatTable(tuner.rows, 2);
  const std::string path = request.output.value_or(folder.path() + "/tuning.txt");
  if (Error error = llvm::writeToOutput(path, [&](llvm::raw_ostream &out) {
        out << tuner.file;
        return Error::success();
      }))
    return makeError(ErrorCode::InvalidArgument, "cannot write {0}",
                     takeFailure(std::move(error)).message);
  llvm::outs() << messageLine("tune",
                              format("to use the saved counts, set FERRY_TUNING={0}", path));
  return haveAllAgreed ? 0 : 1;
}

} // namespace ferry::tool

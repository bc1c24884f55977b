// `ferry report`: one saved profile, or the sum of many with their imbalance.
#include "commands.h"

#include "observers/profile/report_text.h"
#include "observers/profile/saved_profile.h"
#include "observers/profile/text_table.h"
#include "support/address.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <set>
#include <unistd.h>

namespace ferry::tool {
namespace {

using namespace profile;
namespace fs = llvm::sys::fs;

constexpr uint64_t kLargestProfile = uint64_t{256} << 20;
constexpr size_t kUnevenLinesShown = 10;

Error tooLargeForProfile() {
  return makeError(ErrorCode::InvalidArgument, "it is larger than {0}, so it is not a profile",
                   readableSize(kLargestProfile));
}

/// LLVM's readers have no limit, and a pipe may have no end.
Expected<Profile> readProfile(fs::file_t file) {
  std::string text;
  std::array<char, fs::DefaultReadChunkSize> chunk{};
  for (;;) {
    FERRY_TRY_ASSIGN(size_t size, fs::readNativeFile(file, chunk));
    if (size == 0)
      return parseProfile(text);
    if (text.size() + size > kLargestProfile)
      return tooLargeForProfile();
    text.append(chunk.data(), size);
  }
}

Expected<Profile> loadProfile(llvm::StringRef path) {
  fs::file_status status;
  if (!fs::status(path, status) && status.getSize() > kLargestProfile)
    return tooLargeForProfile();
  if (status.type() == fs::file_type::character_file || status.type() == fs::file_type::block_file)
    return makeError(ErrorCode::InvalidArgument, "it is a device, not a profile");
  FERRY_TRY_ASSIGN(fs::file_t file, fs::openNativeFileForRead(path));
  Expected<Profile> profile = readProfile(file);
  close(file);
  return profile;
}

/// One time over many processes. A process that is not added counts as zero.
struct Spread {
  uint64_t sum = 0, least = UINT64_MAX, most = 0, count = 0;
  std::string slowest;

  void add(uint64_t time, const std::string &process) {
    if (count++ == 0 || time > most)
      slowest = process;
    sum = llvm::SaturatingAdd(sum, time);
    least = std::min(least, time);
    most = std::max(most, time);
  }

  Row row(std::string label, llvm::StringRef construct, uint64_t processes) const {
    double ratio = sum == 0 ? 1 : double(most) * double(processes) / double(sum);
    return {std::move(label),
            printable(construct),
            slowest,
            readableTime(count < processes ? 0 : least),
            readableTime(sum / processes),
            readableTime(most),
            format("{0:f2}x", ratio)};
  }
};

/// Keeps the sums and one row for each process, so that thousands of ranks fit.
class Job {
public:
  /// False if the process has been added before.
  bool add(const Profile &profile);
  std::string describe() const;
  void warnOfGaps() const;

private:
  std::string describeImbalance() const;

  Lines lines_;
  std::map<Place, Spread> spreads_;
  Spread elapsed_, kernels_, copies_;
  std::multimap<uint64_t, Row> rowsByRank_;
  std::set<std::tuple<std::string, uint64_t, std::optional<uint64_t>, uint64_t>> seen_;
  std::set<std::string> programs_;
  std::set<uint64_t> ranks_;
  uint64_t rankCount_ = 0;
};

bool Job::add(const Profile &profile) {
  if (!seen_.emplace(profile.host, profile.process, profile.rank, profile.nanoseconds).second)
    return false;
  std::string name =
      profile.rank ? format("rank {0}", *profile.rank) : format("pid {0}", profile.process);
  if (profile.rank && !ranks_.insert(*profile.rank).second)
    name += format(", pid {0}", profile.process);
  rankCount_ = std::max(rankCount_, profile.rankCount.value_or(0));
  programs_.insert(printable(profile.program));
  for (const auto &[place, line] : profile.lines) {
    lines_[place] += line;
    spreads_[place].add(line.costs.nanoseconds(), name);
  }
  Costs total = totalOf(profile.lines);
  elapsed_.add(profile.nanoseconds, name);
  kernels_.add(total.launches.nanoseconds, name);
  copies_.add(total.copyNanoseconds(), name);
  rowsByRank_.emplace(profile.rank.value_or(0),
                      Row{name, printable(profile.host),
                          printable(llvm::join(profile.devices, ", ")), printable(profile.ending),
                          readableTime(profile.nanoseconds), std::to_string(total.launches.count),
                          readableTime(total.launches.nanoseconds),
                          readableSize(total.toDevice.bytes), readableSize(total.fromDevice.bytes),
                          readableTime(total.copyNanoseconds())});
  return true;
}

std::string Job::describeImbalance() const {
  uint64_t processes = seen_.size();
  std::vector<Row> rows{{"Time", "Construct", "Slowest", "Least", "Mean", "Most", "Most/mean"},
                        elapsed_.row("Whole run", "", processes),
                        kernels_.row("All kernels", "", processes),
                        copies_.row("All copies", "", processes)};
  std::multimap<uint64_t, Row, std::greater<>> byExcess;
  std::map<Place, std::string> labels = labelPlaces(lines_);
  for (const auto &[place, spread] : spreads_)
    byExcess.emplace(spread.most - spread.sum / processes,
                     spread.row(labels[place], place.construct, processes));
  size_t mostRows = rows.size() + kUnevenLinesShown;
  for (auto each = byExcess.begin(); each != byExcess.end() && rows.size() < mostRows; ++each)
    rows.push_back(each->second);
  return "ferry: imbalance:\n" + formatTable(rows, 3);
}

std::string Job::describe() const {
  std::vector<Row> rows{{"Process", "Host", "Devices", "Ended by", "Run", "Launches", "Kernel",
                         "To device", "From device", "Copying"}};
  llvm::append_range(rows, llvm::make_second_range(rowsByRank_));
  return format("ferry: profile: {0}, summed over {1} {2}\n", llvm::join(programs_, ", "),
                seen_.size(), ranks_.size() == seen_.size() ? "ranks" : "processes") +
         describeLines(lines_, Detail::All) + "ferry: processes:\n" + formatTable(rows, 4) +
         describeImbalance() + describeWaste(lines_, Detail::All);
}

void Job::warnOfGaps() const {
  uint64_t missing = 0;
  while (ranks_.contains(missing))
    ++missing;
  if (missing < rankCount_)
    warn(format("these files hold {0} of the job's {1} ranks; the first missing is rank {2}",
                ranks_.size(), rankCount_, missing));
}

} // namespace

Expected<int> reportProfiles(const Request &request) {
  if (request.trace)
    return mergeTraces(request);
  Job job;
  std::string text;
  size_t count = 0;
  for (const char *path : request.operands) {
    Expected<Profile> loaded = loadProfile(path);
    if (!loaded)
      return makeError(ErrorCode::InvalidArgument, "cannot read '{0}': {1}", printable(path),
                       takeFailure(loaded.takeError()).message);
    if (request.operands.size() > 1 && !job.add(*loaded))
      warn(format("'{0}' repeats an earlier file, and is left out", printable(path)));
    else if (++count == 1)
      text = describeProfile(*loaded, Detail::All);
  }
  if (count > 1) {
    job.warnOfGaps();
    text = job.describe();
  }
  llvm::outs() << text;
  return 0;
}

} // namespace ferry::tool

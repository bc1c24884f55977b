#include "observers/profile/report_text.h"

#include "observers/profile/text_table.h"
#include "support/address.h"
#include "support/error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace ferry::profile {
namespace {

constexpr size_t kRowsAtExit = 30;

void addCells(Row &row, const Tally &tally, std::string amount) {
  row.push_back(tally.count == 0 ? "-" : std::move(amount));
  row.push_back(tally.count == 0 ? "-" : readableTime(tally.nanoseconds));
}

Row costRow(std::string label, llvm::StringRef construct, const Costs &costs, bool hasOnDevice) {
  Row row{std::move(label), printable(construct)};
  addCells(row, costs.launches, std::to_string(costs.launches.count));
  addCells(row, costs.toDevice, readableSize(costs.toDevice.bytes));
  addCells(row, costs.fromDevice, readableSize(costs.fromDevice.bytes));
  if (hasOnDevice)
    addCells(row, costs.onDevice, readableSize(costs.onDevice.bytes));
  addCells(row, costs.allocations, std::to_string(costs.allocations.count));
  for (uint64_t count : {costs.teams, costs.threads})
    row.push_back(count == 0 || construct.empty() ? "-" : std::to_string(count));
  const double bytes =
      static_cast<double>(costs.toDevice.bytes) + costs.fromDevice.bytes + costs.onDevice.bytes;
  row.push_back(costs.copyNanoseconds() == 0
                    ? "-"
                    : format("{0:f1} GB/s", bytes / static_cast<double>(costs.copyNanoseconds())));
  return row;
}

} // namespace

std::string describeLines(const Lines &lines, Detail detail) {
  if (lines.empty())
    return "  Nothing ran on a device.\n";
  Costs total = totalOf(lines);
  bool hasOnDevice = total.onDevice.count != 0;
  std::vector<Row> rows{
      {"Line", "Construct", "Launches", "Kernel", "To device", "Time", "From device", "Time"}};
  if (hasOnDevice)
    llvm::append_values(rows.front(), "On device", "Time");
  llvm::append_values(rows.front(), "Allocations", "Time", "Teams", "Threads", "Bandwidth");

  std::multimap<uint64_t, const Lines::value_type *, std::greater<>> byTime;
  for (const auto &entry : lines)
    byTime.emplace(entry.second.costs.nanoseconds(), &entry);
  std::map<Place, std::string> labels = labelPlaces(lines);
  Costs rest;
  for (const auto &[time, entry] : byTime) {
    const auto &[place, line] = *entry;
    if (detail == Detail::All || rows.size() <= kRowsAtExit)
      rows.push_back(costRow(labels[place], place.construct, line.costs, hasOnDevice));
    else
      rest += line.costs;
  }
  if (size_t shown = rows.size() - 1; shown < lines.size())
    rows.push_back(costRow(format("{0} more", lines.size() - shown), "", rest, hasOnDevice));
  rows.push_back(costRow("Total", "", total, hasOnDevice));

  std::string text = formatTable(rows, 2);
  if (llvm::any_of(lines, [](const auto &entry) {
        return entry.first.line == 0 && entry.first.construct != "routine";
      }))
    text += "  Compile with -g or -gline-tables-only to see files, lines and variables.\n";
  return text;
}

std::string describeCosts(const Profile &profile, Detail detail) {
  std::string heading = format("{0}, {1}", profile.program, readableTime(profile.nanoseconds));
  if (!profile.devices.empty())
    heading += ", on " + llvm::join(profile.devices, ", ");
  if (profile.ending != "exit")
    heading += ", ended by " + profile.ending;
  return format("ferry: profile: {0}\n", printable(heading)) + describeLines(profile.lines, detail);
}

std::string describeProfile(const Profile &profile, Detail detail) {
  return describeCosts(profile, detail) + describeWaste(profile.lines, detail);
}

} // namespace ferry::profile

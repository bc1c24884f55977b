#include "observers/profile/text_table.h"

#include "support/error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

#include <set>

namespace ferry::profile {
namespace {

size_t characterCount(llvm::StringRef text) {
  return llvm::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

} // namespace

std::string readableTime(uint64_t nanoseconds) {
  if (nanoseconds < 1000)
    return format("{0} ns", nanoseconds);
  // In whole numbers, as the program's locale may have another decimal point.
  for (auto [tenth, unit] : {std::pair(100U, "us"), std::pair(100'000U, "ms")})
    if (uint64_t tenths = nanoseconds / tenth; tenths < 10'000)
      return format("{0}.{1} {2}", tenths / 10, tenths % 10, unit);
  uint64_t hundredths = nanoseconds / 10'000'000;
  return format("{0}.{1}{2} s", hundredths / 100, hundredths / 10 % 10, hundredths % 10);
}

std::map<Place, std::string> labelPlaces(const Lines &lines) {
  std::map<llvm::StringRef, std::set<llvm::StringRef>> pathsByName;
  for (const auto &[place, line] : lines)
    pathsByName[llvm::sys::path::filename(place.file)].insert(place.file);
  std::map<Place, std::string> labels;
  for (const auto &[place, line] : lines) {
    llvm::StringRef name = llvm::sys::path::filename(place.file);
    std::string label = pathsByName[name].size() > 1 ? place.file : name.str();
    if (place.line != 0)
      label += format(":{0}", place.line);
    else if (!line.function.empty())
      label += format(" ({0})", line.function);
    labels[place] = printable(label);
  }
  return labels;
}

std::string formatTable(const std::vector<Row> &rows, size_t textColumns) {
  constexpr size_t kWidest = 80; // One very long name must not widen every row.
  std::vector<size_t> widths(rows.front().size());
  for (const Row &row : rows)
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::clamp(characterCount(row[column]), widths[column], kWidest);
  std::string text;
  for (const Row &row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      std::string gap(widths[column] - std::min(widths[column], characterCount(row[column])), ' ');
      text += "  " + (column < textColumns ? row[column] + gap : gap + row[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

} // namespace ferry::profile

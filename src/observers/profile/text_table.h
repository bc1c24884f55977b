// The pieces of a report for a terminal.
#pragma once

#include "observers/profile/profile.h"

namespace ferry::profile {

/// "850 ns", "12.5 ms", "3.20 s".
std::string readableTime(uint64_t nanoseconds);

/// Each place's "file:line", with its folder only if files of that name lie in several.
std::map<Place, std::string> labelPlaces(const Lines &lines);

using Row = std::vector<std::string>;

/// Aligns the first `textColumns` to the left, and the others to the right.
std::string formatTable(const std::vector<Row> &rows, size_t textColumns);

} // namespace ferry::profile

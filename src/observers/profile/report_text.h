// A profile as people read it: the table by source line, then the waste.
#pragma once

#include "observers/profile/profile.h"

namespace ferry::profile {

/// At exit only the first rows are printed; `ferry report` prints all.
enum class Detail : uint8_t { Largest, All };

std::string describeProfile(const Profile &profile, Detail detail);

/// The heading and the table.
std::string describeCosts(const Profile &profile, Detail detail);
std::string describeLines(const Lines &lines, Detail detail);
std::string describeWaste(const Lines &lines, Detail detail);

} // namespace ferry::profile

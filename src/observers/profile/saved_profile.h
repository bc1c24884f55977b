// The JSON form of a profile. docs/profiling.md describes it.
#pragma once

#include "observers/profile/profile.h"
#include "support/error.h"

namespace ferry::profile {

inline constexpr int kSavedProfileVersion = 1;

std::string saveProfile(const Profile &profile);

/// `text` is not trusted. Fields that this version does not know are ignored.
Expected<Profile> parseProfile(llvm::StringRef text);

} // namespace ferry::profile

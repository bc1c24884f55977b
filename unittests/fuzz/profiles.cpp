// Saved profiles, as `ferry report` reads and prints them.
#include "fuzzers.h"
#include "observers/profile/report_text.h"
#include "observers/profile/saved_profile.h"

namespace ferry::fuzz {

void profiles(llvm::StringRef input) {
  std::optional<profile::Profile> read = accepted(profile::parseProfile(copyToPageEnd(input)));
  if (!read)
    return;
  // A file must not be able to send commands to the terminal.
  for (char each : profile::describeProfile(*read, profile::Detail::All))
    FUZZ_CHECK(each == '\n' || static_cast<unsigned char>(each) >= ' ');
  std::string saved = profile::saveProfile(*read);
  read = accepted(profile::parseProfile(saved));
  FUZZ_CHECK(read && profile::saveProfile(*read) == saved);
}

} // namespace ferry::fuzz

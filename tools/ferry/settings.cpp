// `ferry settings`: the table in settings.def, with today's values or as the manual's page.
#include "commands.h"

#include "support/settings.h"

#include "llvm/Support/raw_ostream.h"

#include <cstdlib>
#include <unistd.h>

namespace ferry::tool {
namespace {

using llvm::StringRef;

template <typename Kind> void printSettingValue(const char *name, StringRef fallback) {
  StringRef text = StringRef(std::getenv(name)).trim();
  std::string shown = fallback.empty() ? "(unset)" : format("{0} (default)", fallback);
  if (!text.empty() && Kind::parse(text))
    shown = text.str();
  llvm::outs() << format("  {0,-48}{1}\n", name, shown);
}

template <typename Kind> void printDeviceSettingValues(const char *name) {
  printSettingValue<Kind>(name, "");
  for (char **entry = environ; *entry; ++entry)
    if (StringRef variable = StringRef(*entry).split('=').first;
        variable.starts_with(std::string(name) + "_"))
      printSettingValue<Kind>(variable.str().c_str(), "");
}

void printSettingValues() {
  (void)settings(); // Warns of misspelt names and of values that cannot be used.
#define FERRY_SETTING_GROUP(title) llvm::outs() << (title) << ":\n";
#define FERRY_SETTING(field, Kind, name, fallback, meaning)                                        \
  printSettingValue<setting::Kind>(name, fallback);
#define FERRY_DEVICE_SETTING(field, Kind, name, reach, meaning)                                    \
  printDeviceSettingValues<setting::Kind>(name);
#include "support/settings.def"
}

void printSettingRow(StringRef name, StringRef accepts, StringRef fallback, StringRef meaning) {
  llvm::outs() << format("| `{0}` | {1} | {2} | {3} |\n", name, accepts,
                         fallback.empty() ? "" : format("`{0}`", fallback), meaning);
}

void printSettingsPage() {
  llvm::outs() << R"(<!-- Made from src/support/settings.def by `ferry settings --markdown`. -->
# Settings

Settings are environment variables, read once when the program starts. `ferry settings` shows their
values. Letter case and spaces around a value do not matter, and an empty value counts as unset.
A value that cannot be used gets one warning, and leaves the default. A misspelt name gets a
suggestion.

The variables under [Teams and threads](#teams-and-threads) also take a suffix. A device follows the
first that is set of `NAME_DEV_n`, where `n` is its number, `NAME_DEV`, `NAME_ALL` and `NAME`. The
host follows `NAME`, or else `NAME_ALL`, for every `OMP_` variable.
)";
#define FERRY_SETTING_GROUP(title)                                                                 \
  llvm::outs() << "\n## " title "\n\n| Name | Takes | Default | Meaning |\n|---|---|---|---|\n";
#define FERRY_SETTING(field, Kind, name, fallback, meaning)                                        \
  printSettingRow(name, setting::Kind::kAccepts, fallback, meaning);
#define FERRY_DEVICE_SETTING(field, Kind, name, reach, meaning)                                    \
  printSettingRow(name, setting::Kind::kAccepts, "", meaning);
#include "support/settings.def"

  llvm::outs() << "\n## LLVM's variables that have no effect\n\n| Name | Why |\n|---|---|\n";
#define FERRY_IGNORED_SETTING(name, reason) llvm::outs() << "| `" name "` | " reason " |\n";
#include "support/settings.def"
}

} // namespace

Expected<int> listSettings(const Request &request) {
  request.asMarkdown ? printSettingsPage() : printSettingValues();
  return 0;
}

} // namespace ferry::tool

// `ferry settings`: the table in settings.def, with today's values or as the manual's page.
#include "commands.h"

#include "support/settings.h"

#include "llvm/Support/raw_ostream.h"

#include <cstdlib>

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

void printSettingValues() {
  (void)settings(); // Warns of misspelt names and of values that cannot be used.
#define FERRY_SETTING_GROUP(title) llvm::outs() << (title) << ":\n";
#define FERRY_SETTING(field, Kind, name, fallback, meaning)                                        \
  printSettingValue<setting::Kind>(name, fallback);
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
)";
#define FERRY_SETTING_GROUP(title)                                                                 \
  llvm::outs() << "\n## " title "\n\n| Name | Takes | Default | Meaning |\n|---|---|---|---|\n";
#define FERRY_SETTING(field, Kind, name, fallback, meaning)                                        \
  printSettingRow(name, setting::Kind::kAccepts, fallback, meaning);
#include "support/settings.def"

  llvm::outs() << "\n## LLVM's variables that have no effect\n\n| Name | Why |\n|---|---|\n";
#define FERRY_SETTING(field, Kind, name, fallback, meaning)
#define FERRY_IGNORED_SETTING(name, reason) llvm::outs() << "| `" name "` | " reason " |\n";
#include "support/settings.def"
}

} // namespace

Expected<int> listSettings(const Request &request) {
  request.asMarkdown ? printSettingsPage() : printSettingValues();
  return 0;
}

} // namespace ferry::tool

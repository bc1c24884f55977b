// The values of the variables in settings.def, read once from the environment.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <string>

namespace ferry {

enum class Policy : uint8_t { Off, On, Mandatory };

/// The kinds of setting. Each names its type, and says what it accepts.
namespace setting {
#define FERRY_SETTING_KIND(Name, ValueType, accepted)                                              \
  struct Name {                                                                                    \
    using Type = ValueType;                                                                        \
    static constexpr const char *kAccepts = accepted;                                              \
    static std::optional<Type> parse(llvm::StringRef text);                                        \
  };
FERRY_SETTING_KIND(Flag, bool, "on or off")
FERRY_SETTING_KIND(Policy, ferry::Policy, "off, on or mandatory")
FERRY_SETTING_KIND(Count, uint32_t, "a whole number from 0 to 4294967295")
FERRY_SETTING_KIND(Positive, uint32_t, "a whole number from 1 to 4294967295")
FERRY_SETTING_KIND(Level, uint32_t, "a whole number, on or off")
FERRY_SETTING_KIND(Bits, uint32_t, "a number such as 48 or 0x30, or -1 for all bits")
FERRY_SETTING_KIND(Size, uint64_t, "a size such as 4096, 64K or 1.5G")
FERRY_SETTING_KIND(OptionalSize, std::optional<uint64_t>, Size::kAccepts)
FERRY_SETTING_KIND(Text, std::string, "text")
#undef FERRY_SETTING_KIND
} // namespace setting

struct Settings {
#define FERRY_SETTING(field, Kind, name, fallback, meaning) setting::Kind::Type field{};
#include "support/settings.def"
};

/// Reads `environment`, a null-terminated list of NAME=VALUE. A value that cannot be used, or a
/// name that looks like a misspelt setting, is passed to `complain` once and leaves the default.
Settings readSettings(const char *const *environment,
                      llvm::function_ref<void(llvm::StringRef)> complain);

/// The process's settings. Only tests change them, before they start any thread.
Settings &mutableSettings();
inline const Settings &settings() { return mutableSettings(); }

} // namespace ferry

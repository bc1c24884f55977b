#include "support/settings.h"

#include "support/error.h"
#include "support/immortal.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <unistd.h>

namespace ferry {
namespace {

using llvm::StringRef;

bool isOneOf(StringRef text, std::initializer_list<StringRef> words) {
  return llvm::any_of(words, [&](StringRef word) { return text.equals_insensitive(word); });
}

/// Decimal or hexadecimal. A leading zero does not mean octal.
template <typename Number> std::optional<Number> parseWhole(StringRef text) {
  text.consume_front("+");
  unsigned radix = text.consume_front_insensitive("0x") ? 16 : 10;
  Number value = 0;
  if (text.getAsInteger(radix, value))
    return std::nullopt;
  return value;
}

template <typename Kind>
void assignSetting(typename Kind::Type &field, StringRef name, StringRef text, StringRef fallback,
                   llvm::function_ref<void(StringRef)> complain) {
  if (auto value = Kind::parse(text)) {
    field = std::move(*value);
    return;
  }
  complain(format("ignoring {0}='{1}': expected {2}; {3}", name, text, Kind::kAccepts,
                  fallback.empty() ? "leaving it unset" : ("using " + fallback).str()));
}

constexpr llvm::StringLiteral kSettingNames[] = {
#define FERRY_SETTING(field, Kind, name, fallback, meaning) name,
#define FERRY_IGNORED_SETTING(name, reason) name,
#include "support/settings.def"
};

void complainIfMisspelt(StringRef name, llvm::function_ref<void(StringRef)> complain) {
  if (!name.starts_with_insensitive("FERRY_") && !name.starts_with_insensitive("LIBOMPTARGET_"))
    return;
  if (llvm::is_contained(kSettingNames, name))
    return;
  // The wrong one of the two prefixes is as likely a slip as a wrong letter.
  auto distance = [&](StringRef known) {
    return std::min(name.edit_distance_insensitive(known),
                    name.split('_').second.edit_distance_insensitive(known.split('_').second) + 1);
  };
  StringRef nearest = *llvm::min_element(
      kSettingNames, [&](StringRef a, StringRef b) { return distance(a) < distance(b); });
  constexpr unsigned kMostSlips = 3;
  // Scripts have FERRY_ variables of their own, such as FERRY_ROOT.
  if (distance(nearest) <= kMostSlips)
    complain(format("{0} is not a setting; did you mean {1}?", name, nearest));
  else if (name.starts_with("LIBOMPTARGET_"))
    complain(format("{0} is not a setting of Ferry, and has no effect", name));
}

struct ProcessSettings : Settings {
  ProcessSettings() : Settings(readSettings(environ, warn)) {}
};

} // namespace

namespace setting {

std::optional<bool> Flag::parse(StringRef text) {
  if (isOneOf(text, {"1", "on", "true", "yes", "y", "enable", "enabled"}))
    return true;
  if (isOneOf(text, {"0", "off", "false", "no", "n", "disable", "disabled"}))
    return false;
  return std::nullopt;
}

std::optional<ferry::Policy> Policy::parse(StringRef text) {
  if (text.equals_insensitive("mandatory"))
    return ferry::Policy::Mandatory;
  if (std::optional<bool> on = Flag::parse(text))
    return *on ? ferry::Policy::On : ferry::Policy::Off;
  return std::nullopt;
}

std::optional<uint32_t> Count::parse(StringRef text) { return parseWhole<uint32_t>(text); }

std::optional<uint32_t> Positive::parse(StringRef text) {
  std::optional<uint32_t> count = Count::parse(text);
  return count == 0U ? std::nullopt : count;
}

std::optional<uint32_t> Level::parse(StringRef text) {
  if (std::optional<bool> on = Flag::parse(text))
    return *on ? 1 : 0;
  return Count::parse(text);
}

std::optional<uint32_t> Bits::parse(StringRef text) {
  return isOneOf(text, {"-1", "all"}) ? UINT32_MAX : Count::parse(text);
}

std::optional<uint64_t> Size::parse(StringRef text) {
  if (std::optional<uint64_t> bytes = parseWhole<uint64_t>(text))
    return bytes;
  double amount = 0;
  text.consume_front("+");
  auto [rest, problem] = std::from_chars(text.begin(), text.end(), amount);
  if (problem != std::errc())
    return std::nullopt;
  StringRef unit = text.drop_front(rest - text.begin()).ltrim();
  size_t power = unit.empty() ? StringRef::npos : StringRef("kmgt").find_insensitive(unit.front());
  if (power != StringRef::npos) {
    amount *= static_cast<double>(uint64_t{1024} << (10 * power));
    unit = unit.drop_front();
    unit.consume_front_insensitive("i");
  }
  if (!isOneOf(unit, {"", "b"}) || !(amount >= 0 && amount < 0x1p64))
    return std::nullopt;
  return static_cast<uint64_t>(amount);
}

std::optional<std::optional<uint64_t>> OptionalSize::parse(StringRef text) {
  if (std::optional<uint64_t> bytes = Size::parse(text))
    return std::make_optional(bytes);
  return std::nullopt;
}

std::optional<std::string> Text::parse(StringRef text) { return text.str(); }

} // namespace setting

Settings readSettings(const char *const *environment,
                      llvm::function_ref<void(StringRef)> complain) {
  Settings values;
#define FERRY_SETTING(field, Kind, name, fallback, meaning)                                        \
  if (!StringRef(fallback).empty())                                                                \
    assignSetting<setting::Kind>(values.field, name, fallback, fallback, complain);
#include "support/settings.def"

  for (; environment && *environment; ++environment) {
    auto [variable, rawText] = StringRef(*environment).split('=');
    StringRef text = rawText.trim();
    complainIfMisspelt(variable, complain);
    if (text.empty()) // The usual way to unset a variable for one command.
      continue;
#define FERRY_SETTING(field, Kind, name, fallback, meaning)                                        \
  if (variable == (name))                                                                          \
    assignSetting<setting::Kind>(values.field, name, text, fallback, complain);
#include "support/settings.def"
  }
  return values;
}

Settings &mutableSettings() { return immortal<ProcessSettings>(); }

} // namespace ferry

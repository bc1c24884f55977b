#include "observers/profile/saved_profile.h"

#include "observers/profile/json_parts.h"

#include "llvm/Support/JSON.h"

namespace ferry::profile {

namespace json = llvm::json;

namespace {

constexpr llvm::StringLiteral kFormatName = "ferry-profile";
constexpr std::array<llvm::StringLiteral, kWasteKindCount> kWasteNames{
    "sent_again", "round_trip", "copied_back_unchanged", "allocation_churn"};
constexpr std::array<llvm::StringLiteral, 3> kUseNames{"only_sent", "copied_back", "restored"};
constexpr std::array<std::pair<llvm::StringLiteral, Tally Costs::*>, 5> kCostFields{
    {{"launches", &Costs::launches},
     {"to_device", &Costs::toDevice},
     {"from_device", &Costs::fromDevice},
     {"on_device", &Costs::onDevice},
     {"allocations", &Costs::allocations}}};

void saveTally(json::OStream &out, llvm::StringRef name, const Tally &tally) {
  out.attributeBegin(name);
  out.rawValue(format(R"({{"count": {0}, "bytes": {1}, "ns": {2})", tally.count, tally.bytes,
                      tally.nanoseconds) +
               "}");
  out.attributeEnd();
}

void saveLine(json::OStream &out, const Place &place, const Line &line) {
  out.attribute("file", place.file);
  out.attribute("line", place.line);
  out.attribute("construct", place.construct);
  out.attribute("function", line.function);
  for (const auto &[name, field] : kCostFields)
    saveTally(out, name, line.costs.*field);
  out.attribute("teams", line.costs.teams);
  out.attribute("threads", line.costs.threads);
  out.attributeArray("waste", [&] {
    for (const auto &entry : line.waste)
      out.object([&] {
        out.attribute("kind", kWasteNames[static_cast<size_t>(entry.first.kind)]);
        out.attribute("variable", entry.first.variable);
        out.attribute("size", entry.first.size);
        saveTally(out, "wasted", entry.second.wasted);
        out.attribute("proven", entry.second.proven);
        out.attribute("out_of", entry.second.outOf);
        out.attribute("use", kUseNames[std::to_underlying(entry.second.use)]);
      });
  });
}

/// The fields that need no conversion, for writing and for reading.
void forEachPlainField(auto &profile, auto visit) {
  visit("run", profile.run);
  visit("program", profile.program);
  visit("host", profile.host);
  visit("pid", profile.process);
  visit("rank", profile.rank);
  visit("ranks", profile.rankCount);
  visit("ending", profile.ending);
  visit("ns", profile.nanoseconds);
  visit("devices", profile.devices);
}

Error notAProfile(llvm::StringRef text) {
  if (text.contains("\"traceEvents\""))
    return makeError(ErrorCode::InvalidArgument,
                     "it is a Chrome trace, not a Ferry profile; open it in Perfetto, merge "
                     "traces with 'ferry report --trace FILE', and save profiles with 'ferry "
                     "profile --json FILE'");
  return makeError(ErrorCode::InvalidArgument,
                   "it is not a Ferry profile, which is UTF-8 JSON as 'ferry profile --json FILE' "
                   "saves it");
}

bool refuse(json::Path path, llvm::StringLiteral why) {
  path.report(why);
  return false;
}

/// A number, a string or null.
template <typename Plain> bool read(llvm::StringRef text, Plain &plain, json::Path path) {
  if (text.starts_with("[") || text.starts_with("{"))
    return refuse(path, "expected a plain value");
  std::optional<json::Value> value = llvm::expectedToOptional(json::parse(text));
  return value ? fromJSON(*value, plain, path) : refuse(path, "invalid value");
}

/// Calls `readElement(text, path)` for each.
bool readEach(llvm::StringRef array, json::Path path, auto readElement) {
  unsigned index = 0;
  bool isRead = true;
  return forEachElement(array,
                        [&](llvm::StringRef element) {
                          return isRead = readElement(element, path.index(index++));
                        }) ||
         (isRead && refuse(path, "expected array"));
}

bool read(llvm::StringRef text, std::vector<std::string> &list, json::Path path) {
  return readEach(text, path, [&](llvm::StringRef element, json::Path at) {
    return read(element, list.emplace_back(), at);
  });
}

bool read(llvm::StringRef text, WasteKind &kind, json::Path path) {
  std::string name;
  auto known = llvm::find(kWasteNames, read(text, name, path) ? name : "");
  kind = static_cast<WasteKind>(known - kWasteNames.begin());
  return known != kWasteNames.end() || refuse(path, "unknown kind of waste");
}

bool read(llvm::StringRef text, Tally &tally, json::Path path);
bool read(llvm::StringRef text, std::map<WasteKey, Waste> &all, json::Path path);
bool read(llvm::StringRef text, Lines &lines, json::Path path);

/// `forEachField(visit)` calls `visit(name, field)` for each. All but the optional must be there.
bool readObject(llvm::StringRef text, json::Path path, auto forEachField) {
  llvm::SmallVector<std::pair<llvm::StringRef, llvm::StringRef>, 16> values;
  forEachField([&](llvm::StringRef name, auto &) { values.emplace_back(name, ""); });
  if (!forEachMember(text, [&](llvm::StringRef name, llvm::StringRef value) {
        for (auto &wanted : values)
          if (wanted.first == name)
            wanted.second = value;
        return true;
      }))
    return refuse(path, "expected object");
  bool isRead = true;
  forEachField([&, next = values.begin()](llvm::StringRef name, auto &field) mutable {
    const llvm::StringRef value = next++->second;
    constexpr bool kIsOptional = requires { field.has_value(); };
    isRead = isRead && (value.empty() ? kIsOptional || refuse(path.field(name), "missing value")
                                      : read(value, field, path.field(name)));
  });
  return isRead;
}

bool read(llvm::StringRef text, Tally &tally, json::Path path) {
  return readObject(text, path, [&](auto visit) {
    visit("count", tally.count);
    visit("bytes", tally.bytes);
    visit("ns", tally.nanoseconds);
  });
}

bool read(llvm::StringRef text, std::map<WasteKey, Waste> &all, json::Path path) {
  return readEach(text, path, [&](llvm::StringRef element, json::Path at) {
    WasteKey key;
    Waste waste;
    std::optional<std::string> use;
    bool isRead = readObject(element, at, [&](auto visit) {
      visit("kind", key.kind);
      visit("variable", key.variable);
      visit("size", key.size);
      visit("wasted", waste.wasted);
      visit("proven", waste.proven);
      visit("out_of", waste.outOf);
      visit("use", use);
    });
    const auto known = llvm::find(kUseNames, use.value_or(""));
    waste.use = known == kUseNames.end() ? DataUse::CopiedBack : DataUse(known - kUseNames.begin());
    all.emplace(std::move(key), waste);
    return isRead;
  });
}

bool read(llvm::StringRef text, Lines &lines, json::Path path) {
  return readEach(text, path, [&](llvm::StringRef element, json::Path at) {
    Place place;
    Line line;
    std::optional<uint64_t> teams, threads;
    bool isRead = readObject(element, at, [&](auto visit) {
      visit("file", place.file);
      visit("line", place.line);
      visit("construct", place.construct);
      visit("function", line.function);
      visit("waste", line.waste);
      visit("teams", teams);
      visit("threads", threads);
      for (const auto &[name, field] : kCostFields)
        visit(name, line.costs.*field);
    });
    line.costs.teams = teams.value_or(0);
    line.costs.threads = threads.value_or(0);
    lines[std::move(place)] += line;
    return isRead;
  });
}

Expected<Profile> readFields(llvm::StringRef text) {
  json::Path::Root root("profile");
  Profile profile;
  if (readObject(text, root, [&](auto visit) {
        forEachPlainField(profile, std::ref(visit));
        visit("lines", profile.lines);
      }))
    return profile;
  return makeError(ErrorCode::InvalidArgument, "the profile is damaged: {0}",
                   takeFailure(root.getError()).message);
}

} // namespace

std::string saveProfile(const Profile &profile) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, 1);
  out.object([&] {
    out.attribute("format", kFormatName);
    out.attribute("version", kSavedProfileVersion);
    forEachPlainField(profile, [&](const char *name, auto &field) { out.attribute(name, field); });
    out.attributeArray("lines", [&] {
      for (const auto &entry : profile.lines)
        out.object([&] { saveLine(out, entry.first, entry.second); });
    });
  });
  return text + "\n";
}

Expected<Profile> parseProfile(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  if (text.trim().empty())
    return makeError(ErrorCode::InvalidArgument,
                     "it is empty; its program is still running, or ended with no chance to write");
  if (!text.contains(kFormatName) || !text.ltrim().starts_with("{"))
    return notAProfile(text);
  json::Path::Root ignored;
  std::string formatName;
  int64_t version = 0;
  if (!forEachMember(text, [&](llvm::StringRef name, llvm::StringRef value) {
        if (name == "format")
          read(value, formatName, ignored);
        if (name == "version")
          read(value, version, ignored);
        return true;
      }))
    return makeError(ErrorCode::InvalidArgument,
                     "the profile is truncated or damaged: its brackets, quotes or commas are not "
                     "those of JSON");
  if (formatName != kFormatName)
    return notAProfile(text);
  if (version < 1)
    return makeError(ErrorCode::InvalidArgument,
                     "the profile is damaged: it has no version number");
  if (version > kSavedProfileVersion)
    return makeError(
        ErrorCode::Unsupported,
        "the profile has version {0}, and this Ferry reads version {1}; use a newer one", version,
        kSavedProfileVersion);
  return readFields(text);
}

} // namespace ferry::profile

#include "observers/record/record.h"

#include "platform/cpu/cpu.h"
#include "support/text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace ferry::record {

namespace json = llvm::json;

namespace {

constexpr llvm::StringLiteral kFormatName = "ferry-record";

void forEachField(auto &memory, auto visit)
  requires requires { memory.before; }
{
  visit("name", memory.name);
  visit("global", memory.isGlobal);
  visit("begin", memory.range.begin);
  visit("end", memory.range.end);
  visit("bases", memory.bases);
  visit("before", memory.before);
  visit("after", memory.after);
}

void forEachField(auto &record, auto visit)
  requires requires { record.kernel; }
{
  visit("kernel", record.kernel);
  visit("place", record.place);
  visit("program", record.program);
  visit("rank", record.rank);
  visit("launch", record.launchNumber);
  visit("device", record.launch.deviceNumber);
  visit("devices", record.deviceCount);
  visit("image", record.image);
  visit("image_size", record.imageSize);
  visit("image_begin", record.imageRange.begin);
  visit("image_end", record.imageRange.end);
  visit("anchor", record.anchor);
  visit("anchor_address", record.anchorAddress);
  visit("abi", record.launch.abi);
  visit("arguments", record.words);
  visit("asked_teams", record.launch.teams);
  visit("asked_threads", record.launch.threads);
  visit("exact_geometry", record.launch.exactGeometry);
  visit("nowait", record.launch.isNowait);
  visit("thread_limit", record.launch.threadLimit);
  visit("trip_count", record.launch.tripCount);
  visit("group_memory", record.launch.groupMemory);
  visit("group_memory_fallback", record.launch.groupMemoryFallback);
  visit("ended", record.hasEnded);
  visit("teams", record.teams);
  visit("threads", record.threads);
  visit("mode", record.mode);
  visit("ns", record.nanoseconds);
  visit("memory", record.memory);
  visit("host_memory", record.hostMemory);
  visit("hidden_variables", record.hiddenVariables);
}

template <typename Field> json::Value write(const Field &field) {
  if constexpr (std::same_as<Field, std::string>) {
    return validText(field);
  } else if constexpr (std::same_as<Field, DeviceAddress>) {
    return field.value();
  } else if constexpr (std::is_enum_v<Field>) {
    return std::to_underlying(field);
  } else if constexpr (std::ranges::range<Field>) {
    return json::Array(llvm::map_range(field, [](const auto &each) { return write(each); }));
  } else if constexpr (std::same_as<Field, Memory> || std::same_as<Field, Record>) {
    json::Object object;
    forEachField(field, [&](const char *name, const auto &each) { object[name] = write(each); });
    return object;
  } else {
    return field;
  }
}

bool refuse(json::Path path, llvm::StringLiteral why) {
  path.report(why);
  return false;
}

template <typename Field> bool read(const json::Value &value, Field &field, json::Path path) {
  if constexpr (std::same_as<Field, Memory> || std::same_as<Field, Record>) {
    const json::Object *object = value.getAsObject();
    bool isRead = object || refuse(path, "expected object");
    forEachField(field, [&](llvm::StringRef name, auto &each) {
      const json::Value *member = isRead ? object->get(name) : nullptr;
      isRead = isRead && (member ? read(*member, each, path.field(name))
                                 : refuse(path.field(name), "missing value"));
    });
    return isRead;
  } else if constexpr (std::ranges::range<Field> && !std::same_as<Field, std::string>) {
    const json::Array *array = value.getAsArray();
    if constexpr (requires { field.resize(0); })
      field.resize(array ? array->size() : 0);
    if (!array || array->size() != field.size())
      return refuse(path, "expected array");
    return llvm::all_of(llvm::seq<unsigned>(field.size()), [&](unsigned index) {
      return read((*array)[index], field[index], path.index(index));
    });
  } else if constexpr (std::same_as<Field, DeviceAddress> || std::is_enum_v<Field> ||
                       std::same_as<Field, uint32_t> || std::same_as<Field, int32_t>) {
    const std::optional<uint64_t> number = value.getAsUINT64();
    constexpr uint64_t kMost = std::is_enum_v<Field>       ? 2
                               : std::is_integral_v<Field> ? INT32_MAX
                                                           : UINT64_MAX;
    field = Field(number.value_or(0));
    return (number && *number <= kMost) || refuse(path, "expected a number in range");
  } else {
    return fromJSON(value, field, path);
  }
}

bool areWellFormed(const Pieces &pieces, uint64_t size) {
  return size != 0 && size < cpu::kEndOfUserAddresses &&
         pieces.size() == llvm::divideCeil(size, kPieceSize) &&
         llvm::all_of(
             pieces,
             [](const std::string &hash) {
               return hash.size() == 32 && llvm::all_of(hash, llvm::isHexDigit);
             });
}

bool isConsistent(const Record &record) {
  constexpr int32_t kMostDevices = 127;
  constexpr uint64_t kEndOfAddresses = 1ULL << 63; // So that rounding one up cannot wrap.
  auto hasOnes = [](const Dimensions &sizes) { return sizes[1] != 0 && sizes[2] != 0; };
  DeviceAddress last;
  return areWellFormed(record.image, record.imageSize) && !record.imageRange.wraps() &&
         record.launch.deviceNumber < record.deviceCount && record.deviceCount <= kMostDevices &&
         hasOnes(record.launch.teams) && hasOnes(record.launch.threads) &&
         llvm::all_of(
             record.memory,
             [&](const Memory &each) {
               return std::exchange(last, each.range.end) <= each.range.begin &&
                      each.range.end.value() <= kEndOfAddresses && !each.range.wraps() &&
                      areWellFormed(each.before, each.range.size()) &&
                      areWellFormed(each.after, each.range.size());
             });
}

/// The parser recurses for each bracket.
bool isShallow(llvm::StringRef text) {
  int depth = 0;
  bool isQuoted = false;
  for (size_t at = 0; at < text.size() && depth < 16; ++at)
    if (isQuoted && text[at] == '\\')
      ++at;
    else if (text[at] == '"')
      isQuoted = !isQuoted;
    else if (!isQuoted)
      depth += llvm::StringRef("[{").contains(text[at]) - llvm::StringRef("]}").contains(text[at]);
  return depth < 16;
}

} // namespace

std::string saveRecord(const Record &record) {
  json::Value all = write(record);
  (*all.getAsObject())["format"] = kFormatName;
  (*all.getAsObject())["version"] = kRecordVersion;
  return format("{0:1}\n", all);
}

Expected<Record> parseRecord(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  const std::optional<json::Value> all =
      isShallow(text) ? llvm::expectedToOptional(json::parse(text)) : std::nullopt;
  const json::Object *object = all ? all->getAsObject() : nullptr;
  if (!all &&
      (text.contains(kFormatName) || text.ltrim().starts_with("{\n \"abi\"") || text.empty()))
    return makeError(ErrorCode::InvalidArgument, "the record is truncated or damaged");
  if (!object || object->getString("format") != kFormatName)
    return makeError(ErrorCode::InvalidArgument, "it is not a record of 'ferry record'");
  const int64_t version = object->getInteger("version").value_or(0);
  if (version > kRecordVersion)
    return makeError(
        ErrorCode::Unsupported,
        "the record has version {0}, and this Ferry reads version {1}; use a newer one", version,
        kRecordVersion);
  json::Path::Root root("record");
  Record record;
  if (!read(*all, record, root))
    return makeError(ErrorCode::InvalidArgument, "the record is damaged: {0}",
                     takeFailure(root.getError()).message);
  if (version < 1 || !isConsistent(record))
    return makeError(ErrorCode::InvalidArgument, "the record is damaged: its numbers do not agree");
  return record;
}

} // namespace ferry::record

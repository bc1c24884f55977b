#include "observers/info_log.h"

#include "activity/stream.h"
#include "platform/lifetime.h"
#include "runtime/device_list.h"
#include "support/immortal.h"
#include "support/message.h"
#include "support/source_location.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Format.h"

namespace ferry {
namespace {

enum InfoBit : uint32_t {
  kInfoArguments = 1,
  kInfoExisting = 2,
  kInfoTable = 4,
  kInfoChanges = 8,
  kInfoLaunches = 16,
  kInfoCopies = 32,
  kInfoUnmapped = 64,
};

/// A construct may print dozens of lines, and reading a format takes longer than writing its text.
std::string joined(const auto &...parts) {
  llvm::SmallString<256> text;
  llvm::raw_svector_ostream stream(text);
  (stream << ... << parts);
  return std::string(text);
}

std::string infoLine(int32_t device, const auto &...parts) {
  return joined("omptarget device ", device, " info: ", parts..., "\n");
}

llvm::StringRef variableName(const char *text) { return SourceLocation::ofVariable(text).name; }

std::string countText(uint64_t count) {
  return count == kInfiniteCount ? "INF" : std::to_string(count);
}

std::string titleOf(const Construct &construct) {
  const char *ending = construct.isNowait ? "_nowait_mapper" : "_mapper";
  switch (construct.kind) {
  case ConstructKind::EnterData:
    return joined("Entering OpenMP data region with being", ending); // LLVM's spelling.
  case ConstructKind::ExitData:
    return joined("Exiting OpenMP data region with end", ending);
  case ConstructKind::Update:
    return joined("Updating data within the OpenMP data region with update", ending);
  default:
    return "Entering OpenMP kernel";
  }
}

const char *clauseOf(MapType type, int64_t size) {
  if (type.any(MapType::Attach))
    return type.any(MapType::Always) ? "attach:always" : "attach";
  if (type.any(MapType::To | MapType::From))
    return type.all(MapType::To | MapType::From) ? "tofrom" : type.any(MapType::To) ? "to" : "from";
  if (type.any(MapType::Private))
    return "private";
  if (type.any(MapType::Literal))
    return "firstprivate";
  return size == 0 ? "use_address" : "alloc";
}

const char *countChangeOf(const ItemEvent &event) {
  switch (event.action) {
  case ItemAction::Referenced:
    return " (incremented)";
  case ItemAction::Released:
    return event.type.any(MapType::Delete) ? " (reset)" : " (decremented)";
  case ItemAction::Removed:
    return event.type.any(MapType::Delete) ? " (reset, delayed deletion)"
                                           : " (decremented, delayed deletion)";
  default:
    return " (update suppressed)";
  }
}

std::string existingLine(int32_t device, const ItemEvent &event) {
  const MappingInfo &mapping = event.mapping;
  bool isEntering = event.phase == MapPhase::Enter && !event.type.any(MapType::LookupOnly);
  bool isHold = event.type.any(MapType::Hold);
  return infoLine(device, "Mapping exists",
                  isEntering && event.type.any(MapType::Implicit) ? " (implicit)" : "",
                  " with HstPtrBegin=", hex(event.range.begin),
                  ", TgtPtrBegin=", hex(mapping.device + (event.range.begin - mapping.range.begin)),
                  ", Size=", event.range.size(), ", DynRefCount=", countText(mapping.dynamicCount),
                  isHold ? "" : countChangeOf(event),
                  ", HoldRefCount=", countText(mapping.holdCount),
                  isHold ? countChangeOf(event) : "",
                  isEntering ? (", Name=" + variableName(event.name)).str() : "");
}

constinit std::atomic<uint32_t> infoBits{0};

bool wantsInfo(InfoBit bit) { return (infoBits.load(std::memory_order_relaxed) & bit) != 0; }

class InfoLog final : public Listener {
public:
  void constructBegin(const Construct &construct) override {
    if (!wantsInfo(kInfoArguments) || construct.kind == ConstructKind::Routine)
      return;
    const MapArguments &arguments = construct.arguments;
    std::string lines = infoLine(construct.device, titleOf(construct), " at ",
                                 SourceLocation::ofConstruct(construct.location).place(), " with ",
                                 arguments.count, " arguments:");
    for (uint32_t index = 0; index < arguments.count; ++index) {
      MapType type = MapType::fromCompiler(arguments.types[index]);
      lines += infoLine(construct.device, clauseOf(type, arguments.sizes[index]), "(",
                        variableName(arguments.name(index)), ")[", arguments.sizes[index], "] ",
                        type.any(MapType::Implicit) ? "(implicit)" : "");
    }
    printMessage(lines);
  }

  void constructEnd(const Construct &construct) override {
    if (wantsInfo(kInfoTable) && construct.kind != ConstructKind::Routine)
      DeviceList::forEachKnown([&](OffloadDevice &device) {
        printMessage(formatMappings(device.table, construct.location));
      });
  }

  void itemResolved(const Construct &construct, const ItemEvent &event) override {
    int32_t device = construct.device;
    const MappingInfo &mapping = event.mapping;
    bool isInPlace = event.action == ItemAction::UsesHost ||
                     (event.action == ItemAction::Created && !mapping.hasOwnStorage());
    if (isInPlace) {
      if (wantsInfo(kInfoChanges) && event.phase == MapPhase::Enter)
        printMessage(infoLine(device, "Return HstPtrBegin ", hex(event.range.begin),
                              " Size=", event.range.size(), " for unified shared memory"));
    } else if (event.action == ItemAction::Absent) {
      if (wantsInfo(kInfoUnmapped) && event.phase == MapPhase::Enter && event.range.begin &&
          !event.type.any(MapType::Implicit))
        printMessage(infoLine(device, "variable ", variableName(event.name),
                              " does not have a valid device counterpart"));
    } else if (event.action == ItemAction::Created) {
      if (wantsInfo(kInfoChanges))
        printMessage(
            infoLine(device, "Creating new map entry with HstPtrBase=", hex(mapping.base),
                     ", HstPtrBegin=", hex(mapping.range.begin),
                     ", TgtAllocBegin=", hex(mapping.device), ", TgtPtrBegin=", hex(mapping.device),
                     ", Size=", mapping.range.size(), ", DynRefCount=", mapping.dynamicCount,
                     ", HoldRefCount=", mapping.holdCount, ", Name=", variableName(mapping.name)));
    } else if (wantsInfo(kInfoExisting)) {
      printMessage(existingLine(device, event));
    }
  }

  void storageReleasing(const Construct &, const StorageEvent &event) override {
    if (wantsInfo(kInfoChanges) && event.use == StorageEvent::Use::Mapping)
      printMessage(infoLine(event.device, "Removing map entry with HstPtrBegin=", hex(event.host),
                            ", TgtPtrBegin=", hex(event.storage.begin),
                            ", Size=", event.storage.size(), ", Name=", variableName(event.name)));
  }

  void transferBegin(const Construct &, const TransferEvent &event) override {
    if (!wantsInfo(kInfoCopies) || event.purpose == TransferEvent::Purpose::Fill)
      return;
    auto print = [&](int32_t device, const char *way, const char *to) {
      printMessage(infoLine(device, "Copying data from ", way, hex(event.source), to,
                            hex(event.destination), ", Size=", event.size,
                            ", Name=", variableName(event.name)));
    };
    if (event.sourceDevice == kHostDevice)
      print(event.destinationDevice, "host to device, HstPtr=", ", TgtPtr=");
    else if (event.destinationDevice == kHostDevice)
      print(event.sourceDevice, "device to host, TgtPtr=", ", HstPtr=");
  }

  void launchBegin(const Construct &construct, const LaunchEvent &event) override {
    if (!wantsInfo(kInfoLaunches))
      return;
    auto triple = [](const Dimensions &sizes) {
      return joined("[", sizes[0], ",", sizes[1], ",", sizes[2], "]");
    };
    printMessage(joined("\"PluginInterface\" device ", construct.device, " info: Launching kernel ",
                        event.kernel.name(), " with ", triple(event.geometry.teams), " blocks and ",
                        triple(event.geometry.threads), " threads in ", event.geometry.mode,
                        " mode\n"));
  }
};

} // namespace

void setInfoBits(uint32_t bits) {
  infoBits = bits;
  static constinit std::atomic<bool> isSubscribed{false};
  if (bits != 0 && !isSubscribed.exchange(true)) {
    activity::subscribe(immortal<InfoLog>());
    // What is still mapped at exit is printed like the table after one more construct.
    atExit(ExitStep::InTurn, [] {
      immortal<InfoLog>().constructEnd(
          {.kind = ConstructKind::ExitData, .location = ";libomptarget;unknown;0;0;;"});
    });
  }
}

std::string formatMappings(Table &table, const char *location) {
  int32_t device = table.deviceNumber();
  std::vector<MappingInfo> mappings = table.snapshot();
  if (mappings.empty())
    return infoLine(device, "OpenMP Host-Device pointer mappings table empty");
  auto row = [&](std::array<llvm::StringRef, 6> cells) {
    using llvm::left_justify;
    return infoLine(device, left_justify(cells[0], 18), " ", left_justify(cells[1], 18), " ",
                    left_justify(cells[2], 8), " ", left_justify(cells[3], 11), " ",
                    left_justify(cells[4], 12), " ", cells[5]);
  };
  std::string lines =
      infoLine(device, "OpenMP Host-Device pointer mappings after block at ",
               SourceLocation::ofConstruct(location).place(), ":") +
      row({"Host Ptr", "Target Ptr", "Size (B)", "DynRefCount", "HoldRefCount", "Declaration"});
  for (const MappingInfo &mapping : mappings) {
    SourceLocation variable = SourceLocation::ofVariable(mapping.name);
    lines += row({hex(mapping.range.begin), hex(mapping.device),
                  std::to_string(mapping.range.size()), countText(mapping.dynamicCount),
                  countText(mapping.holdCount), joined(variable.name, " at ", variable.place())});
  }
  return lines;
}

} // namespace ferry

// Checks on what is copied, and on what is not.
#include "observers/check/checker.h"
#include "observers/check/contents.h"

namespace ferry::check {
namespace {

/// Up to this size, looking at the bytes costs less than deciding whether to.
constexpr size_t kSmallData = 64UZ << 10;

size_t extentOf(const TransferEvent &event, size_t pitch) {
  return event.rows.count > 1 ? (event.rows.count - 1) * pitch + event.rows.bytes : event.size;
}

DeviceRange destinationOf(const TransferEvent &event) {
  return DeviceRange::ofSize(DeviceAddress(event.destination),
                             extentOf(event, event.rows.destinationPitch));
}

DeviceRange sourceOf(const TransferEvent &event) {
  return DeviceRange::ofSize(DeviceAddress(event.source), extentOf(event, event.rows.sourcePitch));
}

} // namespace

void Checker::itemResolved(const Construct &construct, const ItemEvent &event) {
  if (isRehearsing())
    return;
  Inside inside(*this);
  bool isEntering = event.phase == MapPhase::Enter;
  if (isEntering && construct.kind == ConstructKind::Target) {
    Region &region = regions_[&construct];
    if (event.mapping.device)
      region.mapped.push_back(event.mapping.device);
    else if (event.action == ItemAction::Absent && event.range.empty() && event.base)
      region.unmapped.emplace(event.base.value(), inventory_.nameOf(event.name));
  }
  Holding *holding =
      event.mapping.hasOwnStorage() ? inventory_.liveAt(event.mapping.device) : nullptr;
  if (event.type.any(MapType::ReturnAddress) && holding)
    expose(*holding);
  else if (event.type.any(MapType::ReturnAddress) && event.action == ItemAction::Created)
    exposedOnCreation_.insert(event.mapping.device.value());
  if (!holding || holding->use != StorageEvent::Use::Mapping)
    return;

  bool isCopied = event.isFirstOrLast || event.type.any(MapType::Always);
  if (event.phase == MapPhase::Exit) {
    holding->isLeaving = event.isFirstOrLast;
    holding->hadFromSkipped |=
        !isCopied && event.type.any(MapType::From) && !event.type.any(MapType::Implicit);
  } else if (isEntering && !isCopied && event.type.any(MapType::To) && !event.range.empty()) {
    checkSkippedUpload(inventory_.siteOf(construct), event, *holding);
  }
}

void Checker::checkSkippedUpload(const Site &site, const ItemEvent &event, Holding &holding) {
  std::string line = site.key() + *holding.name;
  const std::string &name = *inventory_.nameOf(event.name);
  if (!holding.isHostAlive)
    return findings_.report(
        Finding::FreedWhileMapped, line,
        format("{0} is not copied to the device {1}, because it reuses the freed memory of {2}",
               name, site.describe(), holding.describe()),
        {"unmap memory before freeing it, with 'target exit data'"});
  // An implicit map asks for nothing, so on a CPU device it matters only what the kernel reads.
  if (event.type.any(MapType::Implicit) && holding.isGuarded)
    return;
  HostRange part = event.range.intersect(holding.host);
  if (part.size() > kSmallData && !isDue(site.returnAddress, holding.name))
    return;
  std::optional<size_t> change = findHostChange(holding, part);
  if (change && findings_.isNew(Finding::StaleDeviceCopy, line))
    findings_.report(Finding::StaleDeviceCopy, line,
                     format("'to' of {0} {1} copies nothing, as it is present, but the host has "
                            "changed {2} since it was sent",
                            name, site.describe(),
                            holding.describeRelative(holding.range.begin + *change)),
                     {"add 'target update to' after the change, or use 'map(always, to: ...)'; "
                      "if the old values are meant, say 'alloc' here"});
}

void Checker::checkDroppedResults(Holding &holding) {
  if (!holding.isFollowed || !holding.mirrorsHost || holding.isCopiedBackWhole ||
      holding.wasPartlyDownloaded)
    return;
  // Storage that was only allocated is scratch space, if a later kernel can have read it.
  bool isMeantAsResult = holding.wasUploaded || holding.hadFromSkipped || !holding.synced.empty() ||
                         (holding.kernelUses == 1 && !holding.isRegionLocal);
  std::string line = holding.freedAt.key() + *holding.name;
  if (!isMeantAsResult || !findings_.isNew(Finding::DroppedResults, line) ||
      (holding.range.size() > kSmallData && !isDue(holding.freedAt.returnAddress, holding.name)) ||
      !hasDeviceChanged(holding))
    return;
  std::vector<std::string> notes{
      "to keep them, use 'from' or 'tofrom' where it is unmapped, or 'target update from' before"};
  if (holding.hadFromSkipped)
    notes.insert(notes.begin(), "an inner 'from' copied nothing, as the data stayed mapped");
  if (holding.kernelUses != 0)
    notes.insert(notes.begin(),
                 "the last kernel that was given it is " + holding.lastKernel.describe());
  findings_.report(Finding::DroppedResults, line,
                   format("the device's changes to {0} are dropped {1}, with no 'from'",
                          holding.describe(), holding.freedAt.describe()),
                   notes);
}

/// The live holding that a routine's range lies in, or null.
Holding *Checker::checkUserRange(const Site &site, int32_t device, DeviceRange range, bool writes) {
  if (device == kHostDevice && !inventory_.liveAt(range.begin))
    return nullptr;
  const char *verb = writes ? "writes" : "reads";
  Holding *holding = inventory_.liveAt(range.begin);
  if (!holding) {
    // Memory that the checker does not know may be a global, or come from the vendor's API.
    const Holding *freed = inventory_.freedAt(range.begin);
    if (freed && freed->isGuarded && memory_.liveBlockAt(range.begin).empty())
      reportUseAfterFree("the copy " + site.describe(), verb, *freed, range.begin);
    return nullptr;
  }
  unseal(*holding);
  if (device == kHostDevice && holding->isExposed)
    findings_.report(
        Finding::HostTouchesDevice, site.key(),
        format("the copy {0} {1} {2} as host memory", site.describe(), verb, holding->describe()),
        {"check the order of its arguments: the destination's device comes first"});
  if (holding->range.contains(range))
    return holding;
  findings_.report(Finding::OutsideSection, site.key(),
                   format("the copy {0} {1} up to {2}", site.describe(), verb,
                          holding->describeRelative(range.end)),
                   {"its length and offsets are in bytes, and must stay within the allocation"});
  return nullptr;
}

void Checker::hostCopying(const Construct &construct, HostRange to, HostRange from) {
  if (isRehearsing())
    return;
  Inside inside(*this);
  Site site = inventory_.siteOf(construct);
  for (auto [range, writes] : {std::pair(to, true), std::pair(from, false)})
    checkUserRange(site, kHostDevice,
                   DeviceRange::ofSize(DeviceAddress(range.begin.value()), range.size()), writes);
}

void Checker::transferBegin(const Construct &construct, const TransferEvent &event) {
  if (isRehearsing())
    return;
  Inside inside(*this);
  beginWork();
  stopWatching();
  Site site = inventory_.siteOf(construct);
  checkUserRange(site, event.destinationDevice, destinationOf(event), true);
  Holding *source =
      event.source ? checkUserRange(site, event.sourceDevice, sourceOf(event), false) : nullptr;
  if (source && source->isFollowed && event.destinationDevice == kHostDevice &&
      event.rows.count <= 1)
    checkDownload(site, *source, sourceOf(event));
}

void Checker::checkDownload(const Site &site, const Holding &holding, DeviceRange part) {
  if (part.size() > kSmallData && !isDue(site.returnAddress, holding.name))
    return;
  std::vector<std::byte> buffer;
  Bytes bytes = deviceBytes(holding, part, buffer);
  size_t start = part.begin - holding.range.begin;
  if (part.size() <= kSmallData)
    forEachPointer(bytes, [&](size_t offset, uint64_t word) {
      constexpr size_t kMostRemembered = 1 << 20;
      if (devicePointers_.size() < kMostRemembered &&
          (holding.synced.empty() ||
           std::memcmp(&holding.synced[start + offset], &word, sizeof word) != 0))
        devicePointers_.insert(word);
    });

  // One word may be the padding of a struct.
  std::optional<size_t> unwritten =
      findUnwritten(bytes, part.begin, part.size() < sizeof(uint64_t) ? 1 : 2);
  std::string line = site.key() + *holding.name;
  if (unwritten && findings_.isNew(Finding::UnwrittenCopied, line))
    findings_.report(
        Finding::UnwrittenCopied, line,
        format("device memory that was never written is copied over host data {0}, from {1}",
               site.describe(), holding.describeRelative(part.begin + *unwritten)),
        {holding.use == StorageEvent::Use::User
             ? "copy only what was written, or initialise all of it"
             : "use 'tofrom' to keep the host's values, or copy back only the part that is "
               "written"});
}

void Checker::transferEnd(const Construct &, const TransferEvent &event) {
  if (isRehearsing())
    return;
  Inside inside(*this);
  bool isUpload = event.destinationDevice != kHostDevice;
  DeviceRange part = isUpload ? destinationOf(event) : sourceOf(event);
  HostAddress host(isUpload ? event.source : event.destination);
  Holding *holding = inventory_.liveAt(part.begin);
  if (holding && holding->isFollowed && holding->range.contains(part)) {
    size_t offset = part.begin - holding->range.begin;
    bool isPlain =
        host && event.rows.count <= 1 && (!isUpload || event.sourceDevice == kHostDevice);
    holding->mirrorsHost &= isPlain && host == holding->host.begin + offset;
    if (event.purpose == TransferEvent::Purpose::Attachment) {
      holding->attachedOffsets.insert(offset);
      noteSynced(*holding, part, host);
    } else if (!isUpload && holding->isLeaving && part == holding->range) {
      holding->isCopiedBackWhole = true;
    } else if (isPlain && (isUpload || holding->mirrorsHost)) {
      holding->wasUploaded |= isUpload;
      holding->wasPartlyDownloaded |= !isUpload && part != holding->range;
      noteSynced(*holding, part, host);
    }
  }
  endWork();
  sealIfIdle();
}

} // namespace ferry::check

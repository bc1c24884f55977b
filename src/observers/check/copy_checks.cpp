#include "observers/check/copy_checks.h"

#include "activity/fortran_arrays.h"
#include "observers/check/following.h"
#include "observers/check/storage_checks.h"
#include "observers/check/unwritten.h"

namespace ferry::check {
namespace {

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

void CopyChecks::checkItem(const Construct &construct, const ItemEvent &event, Holding &holding) {
  bool isCopied = event.isFirstOrLast || event.type.any(MapType::Always);
  if (event.phase == MapPhase::Exit) {
    holding.isLeaving = event.isFirstOrLast;
    holding.hadFromSkipped |=
        !isCopied && event.type.any(MapType::From) && !event.type.any(MapType::Implicit);
  } else if (event.phase == MapPhase::Enter && !isCopied && event.type.any(MapType::To) &&
             !event.range.empty()) {
    checkSkippedUpload(construct, event, holding);
  }
}

void CopyChecks::checkSkippedUpload(const Construct &construct, const ItemEvent &event,
                                    Holding &holding) {
  const Site site = ledger_.inventory.siteOf(construct);
  const std::string *name =
      ledger_.inventory.nameOf(nameForUser(construct, event.range.begin, event.name));
  if (!holding.isHostAlive)
    return report(
        {Mistake::FreedWhileMapped, "reused" + holding.key(), site, holding.name},
        format("{0} is not copied to the device {1}, because it reuses the freed memory of {2}",
               *name, site.describe(), holding.describe()),
        {"unmap memory before freeing it, with 'target exit data'"});
  // An implicit map asks for nothing, so on a CPU device it matters only what the kernel reads.
  const HostRange part = event.range.intersect(holding.home);
  if ((event.type.any(MapType::Implicit) && holding.memory->isInProcess) || !holding.contents ||
      (holding.isSealed && holding.isBehind) || !isNew({Mistake::StaleDeviceCopy, holding.key()}) ||
      !isWorthLooking(ledger_, site, holding.name, part.size()))
    return;
  catchUp(ledger_, holding, part);
  if (std::optional<HostAddress> change = holding.contents->newer(Side::Host).firstIn(part)) {
    holding.skippedUpload = {site, name, *change};
    if (construct.kind != ConstructKind::Target)
      reportSkippedUpload(holding);
  }
}

Holding *CopyChecks::checkRange(const Construct &construct, int32_t device, DeviceRange range,
                                bool writes) {
  Holding *holding = ledger_.inventory.liveAt(range.begin);
  if (device == kHostDevice && !holding)
    return nullptr;
  const char *verb = writes ? "writes" : "reads";
  Site site = ledger_.inventory.siteOf(construct);
  if (!holding) {
    // Memory that the checker does not know may be a global, or come from the vendor's API.
    const Holding *freed = ledger_.inventory.freedAt(range.begin);
    if (freed && freed->isGuarded && ledger_.guarded.liveBlockAt(range.begin).empty())
      reportUseAfterFree("the copy", site, verb, *freed, range.begin);
    return nullptr;
  }
  if (device == kHostDevice && holding->isExposed)
    report(
        {Mistake::HostTouchesDevice, site.key(), site, holding->name},
        format("the copy {0} {1} {2} as host memory", site.describe(), verb, holding->describe()),
        {"check the order of its arguments: the destination's device comes first"});
  if (holding->range.contains(range))
    return holding;
  report({Mistake::OutsideSection, site.key(), site, holding->name},
         format("the copy {0} {1} up to {2}", site.describe(), verb,
                holding->describeRelative(range.end)),
         {"its length and offsets are in bytes, and must stay within the allocation"});
  return nullptr;
}

CopyChecks::End CopyChecks::endOf(const TransferEvent &event, bool isDestination) {
  const DeviceRange range = isDestination ? destinationOf(event) : sourceOf(event);
  Holding *holding = ledger_.inventory.liveAt(range.begin);
  if (!holding || !holding->range.contains(range) ||
      (isDestination ? event.destinationDevice : event.sourceDevice) == kHostDevice)
    return {};
  const HostRange part = holding->atHome(range);
  return {holding, part,
          holding->mirrorsHost() &&
              part.begin == HostAddress(isDestination ? event.source : event.destination)};
}

void CopyChecks::beforeTransfer(const Construct &construct, const TransferEvent &event) {
  constexpr size_t kBytesInMicrosecond = 8000;
  ledger_.earn(Cost(event.size / kBytesInMicrosecond));
  checkRange(construct, event.destinationDevice, destinationOf(event), true);
  if (event.source)
    checkRange(construct, event.sourceDevice, sourceOf(event), false);
  const Site site = ledger_.inventory.siteOf(construct);
  const End to = endOf(event, true), from = endOf(event, false);
  if (to.holding && event.purpose == TransferEvent::Purpose::Attachment) {
    to.holding->attachments[to.part.begin - to.holding->home.begin] = to.part.size();
    if (to.holding->contents)
      to.holding->contents->ignore(to.part);
  }
  for (const End &end : {to, from}) {
    if (!end.holding || (!end.holding->contents && end.holding->use != Storage::Use::User))
      continue;
    // What a region maps for itself has been paid for as it was made.
    Holding &holding = *end.holding;
    if (!holding.isRegionLocal &&
        !isWorthLooking(ledger_, site, holding.name,
                        (holding.contents ? end.part : holding.home).size()))
      stopFollowing(ledger_, holding);
    else if (follow(holding))
      catchUp(ledger_, holding, end.part);
  }
  if (event.source && event.sourceDevice == kHostDevice &&
      event.purpose != TransferEvent::Purpose::Attachment && event.rows.count <= 1)
    checkHostSource(site, event, to.isMirrored ? to.holding : nullptr);
}

void CopyChecks::checkHostSource(const Site &site, const TransferEvent &event, const Holding *own) {
  const auto source = HostRange::ofSize(HostAddress(event.source), event.size);
  for (Holding *holding : ledger_.inventory.changed) {
    const HostRange part = holding->home.intersect(source);
    if (holding == own || !holding->isHostAlive || holding->isHostUnseen ||
        !holding->contents->newer(Side::Device).firstIn(part))
      continue;
    lookAtHost(*holding, part);
    if (std::optional<HostAddress> stale = holding->contents->newer(Side::Device).firstIn(part))
      reportStaleHost(*holding, *stale, "the copy " + site.describe(), site);
  }
}

void CopyChecks::afterTransfer(const Construct &construct, const TransferEvent &event) {
  if (event.destinationDevice == kHostDevice)
    lookahead_.forgetDropped(HostRange::ofSize(HostAddress(event.destination), event.size));
  if (const End from = endOf(event, false); from.holding)
    afterRead(construct, event, from);
  if (const End to = endOf(event, true); to.holding)
    afterWrite(construct, event, to);
}

void CopyChecks::afterWrite(const Construct &construct, const TransferEvent &event,
                            const End &end) {
  Holding &holding = *end.holding;
  Contents::Change change = lookAtDevice(ledger_, holding, end.part);
  if (event.purpose == TransferEvent::Purpose::Attachment)
    return;
  const bool isFirst = !std::exchange(holding.wasCopied, true) && holding.kernelUses == 0;
  if (holding.contents && !holding.mirrorsHost())
    holding.contents->takeForSent(end.part);
  const Site site = ledger_.inventory.siteOf(construct);
  if (change.overwritten && end.isMirrored && !holding.isHostUnseen &&
      !races_.isWrittenByRival(holding))
    report({Mistake::Overwritten, holding.key(), site, holding.name},
           format("the copy to the device {0} overwrites newer data: the device has changed {1}",
                  site.describe(), holding.describeRelative(*change.overwritten)),
           {"send only what the host has changed, or add 'target update from' before the change"});
  if (end.isMirrored && end.part == holding.home)
    holding.isHostUnseen = false;
  if (holding.use == Storage::Use::Private)
    return;
  const bool isByCount = isFirst && construct.kind != ConstructKind::Update && end.isMirrored;
  if (end.isMirrored && event.rows.count <= 1)
    touch(construct, end, Side::Host, false, ByteSet::allOf(end.part), isByCount);
  touch(construct, end, Side::Device, true, std::move(change.bytes), isByCount);
}

void CopyChecks::afterRead(const Construct &construct, const TransferEvent &event, const End &end) {
  Holding &holding = *end.holding;
  const Site site = ledger_.inventory.siteOf(construct);
  const bool isWhole = event.rows.count <= 1;
  const bool hasUnwritten = holding.contents && isWhole && event.destinationDevice == kHostDevice &&
                            checkDownload(site, end);
  holding.wasPutToUse = true;
  holding.wasCopied |= end.isMirrored;
  holding.isCopiedBackInPart |= holding.isLeaving && end.isMirrored;
  if (isWhole)
    touch(construct, end, Side::Device, false, ByteSet::allOf(end.part), holding.isLeaving);
  if (!end.isMirrored)
    return;
  Contents::Change change = lookAtHost(holding, end.part);
  if (change.overwritten && !hasUnwritten && !holding.isBehind)
    report({Mistake::Overwritten, holding.key(), site, holding.name},
           format("the copy to the host {0} overwrites newer data: the host has changed {1}",
                  site.describe(), holding.describeRelative(*change.overwritten)),
           {"add 'target update to' after the change, or copy back only what kernels change"});
  if (end.part == holding.home && isWhole)
    holding.isHostUnseen = false;
  if (end.part == holding.home && holding.contents &&
      !holding.contents->newer(Side::Device).first())
    ledger_.inventory.changed.erase(&holding);
  touch(construct, end, Side::Host, true, std::move(change.bytes), holding.isLeaving);
}

bool CopyChecks::checkDownload(const Site &site, const End &source) {
  const Holding &holding = *source.holding;
  const Bytes bytes(holding.contents->lastSeen(Side::Device, source.part.begin),
                    source.part.size());
  pointers_.noteDownload(holding, source.part);
  // One word may be the padding of a struct.
  const std::optional<size_t> unwritten = findUnwritten(bytes, holding.onDevice(source.part.begin),
                                                        bytes.size() < sizeof(uint64_t) ? 1 : 2);
  if (const Cause cause{Mistake::UnwrittenCopied, holding.key(), site, holding.name};
      unwritten && !holding.isTainted && isNew(cause))
    report(cause,
           format("device memory that was never written is copied over host data {0}, from {1}",
                  site.describe(), holding.describeRelative(source.part.begin + *unwritten)),
           {holding.use == Storage::Use::User
                ? "copy only what was written, or initialise all of it"
                : "use 'tofrom' to keep the host's values, or copy back only the part that is "
                  "written"});
  return unwritten.has_value();
}

void CopyChecks::touch(const Construct &construct, const End &end, Side side, bool writes,
                       ByteSet bytes, bool isByCount) {
  const bool isByRegion = isByCount && construct.kind == ConstructKind::Target;
  if (races_.matter() && (side == Side::Host || !isByRegion))
    races_.note({Touch::Actor::Copy, ledger_.inventory.siteOf(construct), side, writes,
                 *end.holding, std::move(bytes), isByCount, isByRegion},
                end.holding->memory->isInProcess);
}

} // namespace ferry::check

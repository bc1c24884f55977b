#include "observers/check/inventory.h"

#include "support/source_location.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::check {

std::string Storage::describe() const {
  if (use == Use::User)
    return format("the {0} bytes allocated on device {1} {2}", range.size(), deviceNumber,
                  madeAt.describe());
  if (use == Use::Global)
    return format("{0} ({1} bytes, declare target)", *name, range.size());
  return format("{0} ({1} bytes, {2} {3})", *name, range.size(),
                use == Use::Private ? "private" : "mapped", madeAt.describe());
}

size_t Storage::distanceTo(DeviceAddress address) const {
  if (address < range.begin)
    return range.begin - address;
  return address < range.end ? 0 : address - range.end + 1;
}

std::string Storage::describeRelative(DeviceAddress address) const {
  if (address < range.begin)
    return format("{0} bytes before the start of {1}", range.begin - address, describe());
  if (address >= range.end)
    return format("{0} bytes past the end of {1}", address - range.end, describe());
  return format("byte {0} of {1}", address - range.begin, describe());
}

Holding &Inventory::add(Holding holding) {
  DeviceAddress end = holding.range.end;
  Holding &added = liveByEnd_.insert_or_assign(end, std::move(holding)).first->second;
  added.serial = ++added_;
  if (added.use == Storage::Use::Global)
    globals.insert(&added);
  if (added.mirrorsHost()) {
    Locked locked(mappingsLock_);
    mappingsByEnd_[added.deviceNumber][added.home.end] = &added;
  }
  return added;
}

void Inventory::remove(Holding &holding) {
  constexpr size_t kMostRemembered = 4096;
  if (holding.mirrorsHost()) {
    Locked locked(mappingsLock_);
    mappingsByEnd_[holding.deviceNumber].erase(holding.home.end);
  }
  globals.erase(&holding);
  changed.erase(&holding);
  holding.contents.reset();
  holding.madeIn.reset();
  holding.attachments.clear();
  freed_.push_back(std::move(liveByEnd_.extract(holding.range.end).mapped()));
  if (freed_.size() > kMostRemembered)
    freed_.pop_front();
}

Holding *Inventory::liveAt(DeviceAddress address) {
  auto found = liveByEnd_.upper_bound(address);
  return found != liveByEnd_.end() && found->second.range.contains(address) ? &found->second
                                                                            : nullptr;
}

Holding *Inventory::nearestLive(DeviceAddress address) {
  auto above = liveByEnd_.upper_bound(address);
  Holding *nearest = above == liveByEnd_.end() ? nullptr : &above->second;
  if (above != liveByEnd_.begin())
    if (Holding &below = std::prev(above)->second;
        !nearest || below.distanceTo(address) <= nearest->distanceTo(address))
      nearest = &below;
  return nearest;
}

const Holding *Inventory::freedAt(DeviceAddress address) const {
  for (const Holding &holding : llvm::reverse(freed_))
    if (holding.range.contains(address))
      return &holding;
  return nullptr;
}

Holding *Inventory::mappingOver(HostRange range) {
  Locked locked(mappingsLock_);
  for (auto &[device, mappings] : mappingsByEnd_)
    if (auto found = mappings.upper_bound(range.begin);
        found != mappings.end() && found->second->home.overlaps(range))
      return found->second;
  return nullptr;
}

Site Inventory::siteOf(const Construct &construct) {
  auto [known, isNew] = knownPlaces_.try_emplace(construct.location);
  // Without debug information all constructs have one location string, but not one address.
  if (isNew)
    if (SourceLocation source = SourceLocation::ofConstruct(construct.location);
        source.isKnown() && !source.lacksFile())
      known->second = &places_
                           .try_emplace(construct.location, source.file.str(), source.line,
                                        source.column, source.name.str())
                           .first->second;
  return {known->second, construct.returnAddress};
}

const std::string *Inventory::nameOf(const char *variable) {
  const std::string *&known = knownNames_[variable];
  if (!known)
    known = &*names_.insert(describeVariable(variable)).first;
  return known;
}

void Inventory::forgetStrings() {
  knownNames_.clear();
  knownPlaces_.clear();
}

void sortByAge(std::vector<Holding *> &holdings) {
  std::ranges::sort(holdings, {}, &Holding::serial);
}

} // namespace ferry::check

#include "observers/check/following.h"

#include "platform/peek.h"

namespace ferry::check {
namespace {

constexpr size_t kLargestFollowed = 256UZ << 20;
/// Up to this size, looking costs about as much as the construct does.
constexpr size_t kSmallData = 16UZ << 10;

/// The program may have unmapped or protected its memory.
bool readHost(void *to, HostRange part) { return peekInto(to, part) == part.size(); }

auto deviceReader(const Holding &holding) {
  return [&holding](void *to, HostRange part) {
    return holding.memory->read(to, DeviceRange::ofSize(holding.onDevice(part.begin), part.size()));
  };
}

} // namespace

bool isWorthLooking(Ledger &ledger, const Site &site, const void *subject, size_t bytes) {
  return bytes <= kSmallData ||
         ledger.forContents.claim(site.returnAddress, HostAddress(subject).value(),
                                  costOfLooking(bytes)) != 0;
}

bool isWorthMaking(Ledger &ledger, const Holding &holding) {
  const size_t size = holding.range.size();
  // Apart from the count of the site's copies.
  const uint64_t subject = HostAddress(holding.name).value() + 1;
  return size <= kSmallData || (size <= kLargestFollowed &&
                                ledger.forContents.claim(holding.madeAt.returnAddress, subject,
                                                         3 * costOfLooking(size)) != 0);
}

bool follow(Holding &holding) {
  if (holding.contents || !holding.canBeFollowed || holding.home.size() > kLargestFollowed)
    return holding.contents != nullptr;
  auto contents = std::make_unique<Contents>(holding.home);
  if (!contents->adopt(Side::Device, holding.home, deviceReader(holding)))
    return holding.canBeFollowed = false;
  if (holding.mirrorsHost() && holding.isHostAlive)
    contents->adopt(Side::Host, holding.home, readHost);
  for (auto [offset, size] : holding.attachments)
    contents->ignore(HostRange::ofSize(holding.home.begin + offset, size));
  if (holding.use == Storage::Use::Global && holding.kernelUses <= 1 && !holding.isBehind)
    contents->takeForHostChanges();
  holding.contents = std::move(contents);
  holding.isBehind = false;
  return true;
}

void stopFollowing(Ledger &ledger, Holding &holding) {
  holding.contents.reset();
  ledger.inventory.changed.erase(&holding);
}

Contents::Change lookAtHost(Holding &holding, HostRange part) {
  if (!holding.contents || !holding.mirrorsHost() || !holding.isHostAlive)
    return {};
  return holding.contents->look(Side::Host, part, readHost);
}

Contents::Change lookAtDevice(Ledger &ledger, Holding &holding, HostRange part) {
  if (!holding.contents)
    return {};
  Contents::Change change =
      holding.contents->look(Side::Device, part, deviceReader(holding), !holding.isBehind);
  holding.isBehind &= part != holding.home;
  if (holding.mirrorsHost() && change.bytes.memory() != 0 &&
      holding.contents->newer(Side::Device).firstIn(part))
    ledger.inventory.noteChanged(holding);
  return change;
}

void catchUp(Ledger &ledger, Holding &holding, HostRange part) {
  lookAtHost(holding, part);
  if (holding.isBehind)
    lookAtDevice(ledger, holding, part);
}

} // namespace ferry::check

#include "observers/check/rehearsal/lookahead.h"

#include "observers/check/following.h"

#include "llvm/ADT/STLExtras.h"

#include <cstring>

namespace ferry::check {

void reportStaleHost(const Holding &holding, HostAddress address, const std::string &reader,
                     const Site &site, const CallStack *stack) {
  std::vector<std::string> notes;
  if (holding.kernelUses != 0)
    notes.push_back("the last kernel that was given it is " + holding.lastKernel.describe());
  notes.push_back(holding.freedAt.returnAddress
                      ? format("it was unmapped {0}; use 'from' there for all that the host needs",
                               holding.freedAt.describe())
                      : "add 'target update from' before this; a 'from' of data that stays mapped "
                        "copies nothing without 'always'");
  report({Mistake::StaleHostCopy, holding.key(), site, holding.name, stack},
         format("{0} reads an old value: the device has changed {1}", reader,
                holding.describeRelative(address)),
         notes);
}

void Lookahead::noteDropped(Holding &holding) {
  constexpr size_t kMostKept = 64;
  constexpr uint32_t kEventsKept = 16;
  Dropped &dropped =
      dropped_.emplace_back(Holding{static_cast<const Storage &>(holding)},
                            presentStack().callerOfHolder(holding.home.begin), kEventsKept);
  dropped.holding.freedAt = holding.freedAt;
  dropped.holding.lastKernel = holding.lastKernel;
  dropped.holding.kernelUses = holding.kernelUses;
  dropped.holding.contents = std::move(holding.contents);
  if (dropped_.size() > kMostKept)
    dropped_.pop_front();
  hasDropped_ = true;
}

void Lookahead::forgetDropped(HostRange memory) {
  std::erase_if(dropped_, [&](const Dropped &each) { return each.holding.home.overlaps(memory); });
}

std::vector<Holding *> Lookahead::staleHoldings() {
  std::vector<Holding *> stale(ledger_.inventory.changed.begin(), ledger_.inventory.changed.end());
  sortByAge(stale);
  return stale;
}

bool Lookahead::isAttachedByHand(const Holding &holding, HostAddress address) const {
  DeviceAddress target;
  std::memcpy(&target, holding.contents->lastSeen(Side::Device, wordsOf({address, address}).begin),
              sizeof target);
  return ledger_.inventory.liveAt(target) || ledger_.inventory.freedAt(target);
}

void Lookahead::watchStale(Watch &watch, Holding &holding, const Dropped *dropped) {
  lookAtHost(holding, holding.home);
  ByteSet &stale = holding.contents->newer(Side::Device);
  if (!stale.first() || !holding.isHostAlive) {
    ledger_.inventory.changed.erase(&holding);
    return;
  }
  // While a deferred kernel works on the next values, the host may well use the last.
  if (!isNew({Mistake::StaleHostCopy, holding.key()}) || races_.isWrittenByRival(holding)) {
    holding.isHostUnseen = true;
    return;
  }
  Subject subject{Subject::Rule::Stale, &stale, holding.home, 0,
                  holding.contents->lastSeen(Side::Device, holding.home.begin)};
  subject.onSighting = [this, &holding, dropped](const Sighting &sighting) {
    if (isAttachedByHand(holding, sighting.address))
      return;
    const void *code = outsideCLibrary(sighting.stack);
    const bool isGone = dropped && dropped->callerOfHolder &&
                        sighting.stack.hasReturnedTo(*dropped->callerOfHolder);
    if (const Site site = Site::ofCode(code); !isGone && !isFerryCode(code))
      reportStaleHost(holding, sighting.address, "the host " + site.describe(), site,
                      &sighting.stack);
  };
  subject.onRewritten = [&holding](HostRange bytes, bool isExact) {
    holding.contents->noteRewritten(Side::Host, bytes, isExact);
  };
  watch.add(std::move(subject));
}

bool Lookahead::rehearse(const void *site, const TaskGraph::Task *task, bool watchesStale) {
  const TaskGraph::Tasks rivals = races_.graph().beside(task);
  const bool hasRivals = llvm::any_of(rivals, [](const TaskGraph::Task *rival) {
    return !rival->isHostTask && llvm::any_of(rival->touches, [](const Touch &touch) {
      return touch.side == Side::Host;
    });
  });
  std::set<Holding *> &changed = ledger_.inventory.changed;
  if (!hasRivals && (!watchesStale || (changed.empty() && dropped_.empty())))
    return false;

  Cost cost = Watch::costFor(0);
  for (const Holding *holding : changed)
    cost += costOfLooking(holding->home.size());
  for (const Dropped &dropped : dropped_)
    cost += costOfLooking(dropped.holding.home.size());
  const uint64_t count =
      hopelessSites_.contains(site) ? 0 : ledger_.forHostCode.claim(site, 0, cost);
  // The copy uses it for as long as it lives.
  auto watch = std::make_unique<Watch>();
  if (count != 0)
    races_.watchHost(*watch, task);
  if (count != 0 && watchesStale) {
    for (Holding *holding : staleHoldings())
      watchStale(*watch, *holding, nullptr);
    for (Dropped &dropped : dropped_)
      watchStale(*watch, dropped.holding, &dropped);
  }
  if (!watch->isEmpty() && watch->rehearse(ledger_.forHostCode, count == 1)) {
    watch.release()->begin();
    return true;
  }
  if (watch->hasRunOutOfTime())
    hopelessSites_.insert(site);
  if (!watch->hasFinished())
    for (Holding *holding : changed)
      holding->isHostUnseen = true;
  return false;
}

void Lookahead::afterEvent(const void *site) {
  if (rehearse(site, nullptr, true))
    return;
  std::erase_if(dropped_, [](Dropped &each) { return --each.eventsLeft == 0; });
  hasDropped_ = !dropped_.empty();
}

void Lookahead::beforeHostTask(const TaskEvent &event, const TaskGraph::Task *task) {
  // What it follows may not have happened yet, and may be what brings the data back.
  const bool isReady = event.dependences.empty() || (task && !task->followsIncomplete);
  if ((task || isReady) && rehearse(event.entry, task, isReady)) {
    event.hostTask->routine(libomp::globalThreadNumber(&kNowhere), event.hostTask);
    Watch::finish();
  }
}

} // namespace ferry::check

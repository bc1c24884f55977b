#include "observers/check/storage_checks.h"

#include "observers/check/following.h"
#include "observers/check/unwritten.h"

#include "llvm/ADT/MapVector.h"

namespace ferry::check {

bool checkRelease(Ledger &ledger, Holding &holding) {
  if (std::optional<DeviceAddress> stray = findStrayWrite(holding);
      stray && holding.kernelUses != 0)
    reportOutside({{}, holding.lastKernel}, holding, *stray, true);
  const Cause cause{Mistake::DroppedResults, holding.key(), holding.freedAt, holding.name};
  if (holding.use != Storage::Use::Mapping || !holding.contents || !holding.isHostAlive ||
      !(holding.isBehind || holding.isHostUnseen || ledger.inventory.changed.contains(&holding)) ||
      !isNew(cause) || !isNew({Mistake::StaleHostCopy, holding.key()}) ||
      !isWorthLooking(ledger, holding.freedAt, holding.name, holding.range.size()))
    return false;
  catchUp(ledger, holding, holding.home);
  const std::optional<HostAddress> first = holding.contents->newer(Side::Device).first();
  // Storage that was only allocated is scratch space, if a later kernel can have read it.
  const bool isMeantAsResult = holding.wasCopied || holding.hadFromSkipped ||
                               (holding.kernelUses == 1 && !holding.isRegionLocal);
  if (!first || !isMeantAsResult || (holding.wasPutToUse && !holding.isCopiedBackInPart))
    return first.has_value();
  std::vector<std::string> notes;
  if (holding.kernelUses != 0)
    notes.push_back("the last kernel that was given it is " + holding.lastKernel.describe());
  if (holding.hadFromSkipped)
    notes.emplace_back("an inner 'from' copied nothing, as the data stayed mapped");
  notes.emplace_back(
      "to keep them, use 'from' or 'tofrom' where it is unmapped, or 'target update from' before");
  report(cause,
         format("the device's changes to {0} are dropped {1}, {2}", holding.describe(),
                holding.freedAt.describe(),
                holding.isCopiedBackInPart
                    ? format("as the copy back leaves out byte {0}", *first - holding.home.begin)
                    : "with no 'from'"),
         notes);
  return false;
}

void checkHostFree(Ledger &ledger, HostRange memory, const void *returnAddress) {
  Holding *holding = ledger.inventory.mappingOver(memory);
  if (!holding || !std::exchange(holding->isHostAlive, false))
    return;
  const Site site{nullptr, returnAddress};
  if (const Cause cause{Mistake::FreedWhileMapped, holding->key(), site, holding->name};
      isNew(cause))
    report(cause,
           format("host memory is freed {0} while it is mapped as {1}", site.describe(),
                  holding->describe()),
           {"whatever is allocated there next will be taken for present, and not be "
            "copied; unmap it first, with 'target exit data'"});
}

void reportBadFree(Ledger &ledger, const Site &site, DeviceAddress address, llvm::StringRef why) {
  const Holding *freed =
      ledger.inventory.liveAt(address) ? nullptr : ledger.inventory.freedAt(address);
  if (freed)
    report({Mistake::BadFree, site.key(), site},
           format("double free {0} of {1}", site.describe(), freed->describe()),
           {format("it was freed {0}; free it once", freed->freedAt.describe())});
  else
    report({Mistake::BadFree, site.key(), site},
           format("the free {0} names memory that is not its device's to free", site.describe()),
           {why.str(),
            "pass omp_target_free exactly what omp_target_alloc returned, with the same device"});
}

void reportLeaks(Ledger &ledger) {
  struct Leaks {
    const Holding *first;
    size_t count = 0;
    size_t bytes = 0;

    Cause cause() const {
      return {Mistake::Leak, first->mirrorsHost() ? "mapping" : "allocation", first->madeAt,
              first->name, first->madeIn.get()};
    }
    std::string describe() const {
      return first->describe() + (count == 1 ? ""
                                             : format(", and {0} more from that line, {1} in all",
                                                      count - 1, readableSize(bytes)));
    }
  };
  std::vector<Holding *> left;
  for (const Holding &holding : ledger.inventory.live())
    // What is region-local is another thread's, whose region is still running.
    if (!holding.isRegionLocal && holding.use != Storage::Use::Global)
      left.push_back(const_cast<Holding *>(&holding));
  sortByAge(left);
  llvm::MapVector<std::string, Leaks, std::map<std::string, unsigned>> byLine;
  for (const Holding *holding : left) {
    Leaks &leaks = byLine.try_emplace(holding->madeAt.key(), Leaks{holding}).first->second;
    ++leaks.count;
    leaks.bytes += holding->range.size();
  }
  std::map<std::string, std::vector<Leaks>> byKind;
  for (const Leaks &leaks : llvm::make_second_range(byLine))
    if (!isSuppressed(leaks.cause()))
      byKind[leaks.cause().key].push_back(leaks);

  constexpr size_t kMostLinesShown = 8;
  for (const auto &[kind, lines] : byKind) {
    std::vector<std::string> notes;
    for (const Leaks &leaks : llvm::ArrayRef(lines).take_front(kMostLinesShown).drop_front())
      notes.push_back("also " + leaks.describe());
    if (lines.size() > kMostLinesShown)
      notes.push_back(format("also those of {0} more lines", lines.size() - kMostLinesShown));
    notes.emplace_back(
        lines.front().first->mirrorsHost()
            ? "unmap it with 'target exit data', using 'from' if the host needs its values"
            : "free it with omp_target_free");
    report(lines.front().cause(), format("{0} left at exit: {1}", kind, lines.front().describe()),
           notes);
  }
}

void reportSkippedUpload(Holding &holding) {
  const auto [site, name, change] = *std::exchange(holding.skippedUpload, std::nullopt);
  if (*holding.contents->lastSeen(Side::Host, change) !=
      *holding.contents->lastSeen(Side::Device, change))
    report({Mistake::StaleDeviceCopy, holding.key(), site, name},
           format("'to' of {0} {1} copies nothing, as it is present, but the host has changed {2} "
                  "since it was sent",
                  *name, site.describe(), holding.describeRelative(change)),
           {"add 'target update to' after the change, or use 'map(always, to: ...)'; if the old "
            "values are meant, say 'alloc' here"});
}

void reportOutside(const KernelSite &kernel, const Holding &holding, DeviceAddress address,
                   bool writes) {
  report({Mistake::OutsideSection, holding.key(), kernel.site, holding.name},
         format("{0} {1} {2}", kernel.describe(), writes ? "writes" : "reads",
                holding.describeRelative(address)),
         {holding.use == Storage::Use::User
              ? "allocate all that the kernel uses, or correct the index"
              : "map all that the kernel uses, or correct the index; a section is "
                "[first:length], not [first:last]"});
}

void reportUseAfterFree(const char *who, const Site &site, const char *verb, const Holding &freed,
                        DeviceAddress address) {
  bool isMapping = freed.use != Storage::Use::User;
  report({Mistake::UseAfterFree, freed.key(), site, freed.name},
         format("{0} {1} {2} freed device memory: {3}", who, site.describe(), verb,
                freed.describeRelative(address)),
         {format("it was {0} {1}", isMapping ? "unmapped" : "freed", freed.freedAt.describe()),
          isMapping ? "keep it mapped for as long as its device address is used, also through an "
                      "attached pointer"
                    : "free it after its last use"});
}

} // namespace ferry::check

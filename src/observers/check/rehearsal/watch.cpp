#include "observers/check/rehearsal/watch.h"

#include "observers/check/report/code_places.h"
#include "observers/check/unwritten.h"
#include "platform/libomp.h"
#include "platform/module.h"
#include "platform/pages.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"

#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <unwind.h>

namespace ferry::check {
namespace {

using Rule = Subject::Rule;
using namespace std::chrono_literals;

/// Enough to cross a page of `int` twice.
constexpr int32_t kBudgetOfPage = 2100;
/// Loops mostly meet the start of a section at once.
constexpr int32_t kBudgetOfFirstPage = 256;
/// Stale and unwritten bytes are mostly written in bulk, which is right.
constexpr int32_t kCostOfCure = 128;
constexpr size_t kMostUnwrittenPages = 32;
/// Beyond this, all of a stale subject is taken for rewritten.
constexpr uint32_t kMostRewrittenPages = 64;
constexpr Cost kCostOfStep = 8us;
/// Time is charged only beyond this, as it differs between runs. A large process is slow to copy.
constexpr Cost kMostUncharged = 15ms;

constinit Watch *runningWatch = nullptr;

/// The C library reads past the ends of strings, and Ferry reads what is none of its business.
struct ForeignCode {
  static const ForeignCode &known() {
    static const ForeignCode code;
    return code;
  }

  const void *memmove = dlsym(RTLD_DEFAULT, "memmove");
  HostRange library = moduleOf(memmove).memory;
  HostRange ferry = moduleOf(reinterpret_cast<const void *>(&known)).memory;
};

bool isInLibrary(const cpu::Access &access) {
  return ForeignCode::known().library.contains(HostAddress(access.instruction));
}

/// Compilers turn loops into calls of it, and it reads nothing but its source.
bool isInMemmove(const cpu::Access &access) {
  return _Unwind_FindEnclosingFunction(const_cast<void *>(access.instruction)) ==
         ForeignCode::known().memmove;
}

void sayOnce(bool &hasSaid, llvm::StringRef text) {
  if (!std::exchange(hasSaid, true))
    printMessage(messageLine("note", text));
}

} // namespace

/// In memory that the copy shares with the process.
struct Watch::Notes {
  struct Rewrite {
    uint32_t subject;
    bool isExact;
    HostRange bytes;
  };

  bool hasFinished;
  uint32_t steps;
  uint64_t systemAddress;
  uint32_t rewriteCount;
  std::array<Rewrite, 4096> rewrites;

  /// One for each subject follows, with a null address if it has none.
  Sighting *sightings() { return reinterpret_cast<Sighting *>(this + 1); }
};

void Watch::addPage(HostAddress address, Page page) {
  auto [known, isNew] = pages_.try_emplace(pageOf(address), page);
  if (!isNew)
    known->second = {std::max(known->second.budget, page.budget),
                     std::min(known->second.costOfWrite, page.costOfWrite)};
}

void Watch::add(Subject subject) {
  if (isFull())
    return;
  Watched watched{std::move(subject)};
  const HostRange place = watched.place();
  bool hasPages = watched.rule == Rule::Outside;
  if (watched.rule == Rule::Outside) {
    // Only one of its pages is open to begin with: that which it shares with the section.
    if (place.begin != pageOf(place.begin))
      addPage(place.begin, {kBudgetOfPage, 1});
    if (place.end != pageOf(place.end))
      addPage(place.end, {kBudgetOfFirstPage, 1});
  } else if (watched.rule == Rule::Unwritten) {
    HostAddress from = place.begin;
    for (size_t count = 0; count < kMostUnwrittenPages && from < place.end; ++count) {
      std::optional<size_t> found = findUnwritten({from.pointer<std::byte>(), place.end - from},
                                                  DeviceAddress(from.value()), 1);
      if (!found)
        break;
      hasPages = true;
      addPage(from + *found, {kBudgetOfPage, 2 * kCostOfCure});
      from = pageOf(from + *found) + pageSize();
    }
  } else {
    for (HostAddress from = place.begin; from < place.end;) {
      std::optional<HostAddress> found =
          watched.bytes->firstIn({from - watched.shift, watched.range.end});
      if (!found)
        break;
      hasPages = true;
      addPage(*found + watched.shift,
              {kBudgetOfPage, watched.rule == Rule::Stale ? kCostOfCure : 1});
      from = pageOf(*found + watched.shift) + pageSize();
    }
  }
  if (hasPages)
    subjects_.push_back(std::move(watched));
}

bool Watch::rehearse(Allowance &allowance, bool isThorough) {
  const size_t size = sizeof(Notes) + subjects_.size() * sizeof(Sighting);
  notes_ = static_cast<Notes *>(mapPages(size, PROT_READ | PROT_WRITE, MAP_SHARED));
  if (!notes_)
    return false;
  mostSteps_ = isThorough ? 30'000 : 6'000;
  ForeignCode::known();
  // libomp registers itself in shared memory as it starts, which a copy cannot.
  if (libomp::knownThreads() == 0)
    libomp::globalThreadNumber(&kNowhere);
  const sandbox::Outcome outcome = sandbox::split(
      *this, HostRange::ofSize(HostAddress(notes_), size), isThorough ? 1000ms : 400ms);
  using Kind = sandbox::Outcome::Kind;
  if (outcome.kind == Kind::IsCopy) {
    runningWatch = this;
    return true;
  }
  static constinit bool hasSaidNoSandbox = false, hasSaidNoSteps = false;
  if (outcome.kind == Kind::Unavailable)
    sayOnce(hasSaidNoSandbox, "the checker cannot make a confined copy of this process, so it sees "
                              "no single accesses of kernels or of the host");
  else if (!cpu::kCanStep)
    sayOnce(hasSaidNoSteps, "this processor cannot step through a program, so the checker judges "
                            "only the first access to each page that it watches");
  const Cost estimate = kCostOfStep * notes_->steps;
  allowance.spend(outcome.time > 2 * estimate + kMostUncharged ? outcome.time : estimate);
  hasRun_ = outcome.kind != Kind::Unavailable;
  hasFinished_ = notes_->hasFinished;
  hasRunOutOfTime_ = outcome.kind == Kind::OutOfTime;
  tellSubjects();
  munmap(notes_, size);
  return false;
}

void Watch::begin() const {
  HostRange run;
  for (HostAddress page : llvm::make_first_range(pages_)) {
    if (page != run.end) {
      sandbox::close(run);
      run.begin = page;
    }
    run.end = page + pageSize();
  }
  sandbox::close(run);
}

void Watch::tellSubjects() {
  if (notes_->systemAddress != 0 && onSystemAddress)
    onSystemAddress(notes_->systemAddress);
  for (auto [index, subject] : llvm::enumerate(subjects_))
    if (const Sighting &sighting = notes_->sightings()[index]; sighting.address)
      subject.onSighting(sighting);
  for (const Notes::Rewrite &rewrite :
       llvm::ArrayRef(notes_->rewrites).take_front(notes_->rewriteCount))
    subjects_[rewrite.subject].onRewritten(rewrite.bytes, rewrite.isExact);
}

void Watch::finish() {
  runningWatch->notes_->hasFinished = true;
  sandbox::end();
}

void Watch::noteFreed(HostRange memory) {
  for (Watched &subject : runningWatch->subjects_)
    subject.isDone |= subject.rule == Rule::Stale && subject.place().overlaps(memory);
}

void Watch::noteRewritten(Watched &subject, HostRange bytes, bool isExact) {
  if (!isExact && ++subject.rewrittenPages > kMostRewrittenPages) {
    bytes = subject.range;
    subject.isDone = true;
  }
  if (notes_->rewriteCount == notes_->rewrites.size())
    sandbox::end();
  notes_->rewrites[notes_->rewriteCount] = {static_cast<uint32_t>(&subject - subjects_.data()),
                                            isExact, bytes};
  ++notes_->rewriteCount;
  subject.bytes->removeWords(bytes);
}

void Watch::judge(Watched &subject, HostRange bytes, const cpu::Access &access) {
  // What begins elsewhere is some other variable's, and may be read in pieces wider than it is.
  if (subject.rule != Rule::Outside && !subject.place().contains(bytes.begin) &&
      isInLibrary(access))
    return;
  const HostRange own = HostRange{bytes.begin - subject.shift, bytes.end - subject.shift};
  const HostRange part = own.intersect(subject.range);
  const std::optional<HostAddress> first = subject.bytes  ? subject.bytes->firstIn(part)
                                           : part.empty() ? std::nullopt
                                                          : std::optional(part.begin);
  if (!first)
    return;
  Sighting &sighting = notes_->sightings()[&subject - subjects_.data()];
  switch (subject.rule) {
  case Rule::Outside:
    if (!access.writes && isInLibrary(access) && !isInMemmove(access))
      return;
    break;
  case Rule::Unwritten:
    // Copying memory is not using it.
    if (!access.reads || lacksThreads || isInLibrary(access) ||
        findUnwritten({part.begin.pointer<std::byte>(),
                       std::min(sizeof kUnwritten, subject.range.end - part.begin)},
                      DeviceAddress(part.begin.value()), 1) != 0UZ)
      return;
    break;
  case Rule::Stale:
    if (access.reads)
      break;
    return noteRewritten(subject, part, true);
  case Rule::Read:
    if (!access.writes)
      return;
    break;
  case Rule::Written:
    if (access.isAtomic) {
      sighting.address = {};
      subject.isDone = true;
      return;
    }
    if (sighting.address) {
      subject.isDone = access.writes || --subject.doubt == 0;
      return;
    }
    subject.doubt = access.writes ? 0 : 8;
  }
  const CallStack stack = CallStack::here(access.instruction);
  const HostAddress named =
      subject.rule == Rule::Outside || part.size() > kWordSize ? *first : part.begin;
  sighting = {{}, std::min(kWordSize, part.end - named), access.writes, stack};
  sighting.address = named;
  subject.isDone = subject.doubt == 0;
}

sandbox::Passage Watch::onFault(const Fault &fault) {
  using sandbox::Passage;
  const HostAddress address(fault.address.value());
  constexpr uint64_t kJustBelowNull = ~uint64_t{kSmallPageSize - 1};
  if (fault.signal == SIGSEGV && address.value() > cpu::kSystemAddressBits &&
      address.value() < kJustBelowNull)
    notes_->systemAddress = address.value();
  if (!fault.isProtection)
    return Passage::None;

  // An access that crosses into a page is reported from there, and reaches less far.
  const HostRange page = HostRange::ofSize(pageOf(address), pageSize());
  const auto bytes = HostRange::ofSize(address, address == page.begin
                                                    ? std::min<size_t>(fault.leastSize, kWordSize)
                                                    : fault.leastSize);
  const bool isFerrys = ForeignCode::known().ferry.contains(HostAddress(fault.instruction));
  bool isNeeded = false;
  for (Watched &subject : subjects_) {
    if (!subject.isDone && !isFerrys && subject.place().overlaps(bytes))
      judge(subject, bytes, fault);
    isNeeded |= !subject.isDone && subject.place().overlaps(page);
  }
  const auto watched = pages_.find(page.begin);
  if (watched == pages_.end())
    return opensOtherPages ? Passage::ForGood : Passage::None;

  const bool isCure = fault.writes && llvm::any_of(subjects_, [&](const Watched &subject) {
                        return subject.place().contains(address);
                      });
  watched->second.budget -= isCure ? watched->second.costOfWrite : 1;
  // Not all that a wide or unknown instruction writes is known.
  const bool isVague = isCure && watched->second.costOfWrite != 1 && isInLibrary(fault);
  if (++notes_->steps < mostSteps_ && cpu::kCanStep && isNeeded && !isVague &&
      watched->second.budget > 0)
    return Passage::Once;
  for (Watched &subject : subjects_)
    if (subject.rule == Rule::Stale && !subject.isDone && isCure && subject.place().overlaps(page))
      noteRewritten(subject, {page.begin - subject.shift, page.end - subject.shift}, false);
  return notes_->steps < 2 * mostSteps_ ? Passage::ForGood : Passage::None;
}

void Watch::onEnd() {
  for (auto [index, subject] : llvm::enumerate(subjects_))
    if (Sighting &sighting = notes_->sightings()[index];
        sighting.address && subject.newer &&
        std::memcmp((sighting.address + subject.shift).pointer(),
                    subject.newer + (sighting.address - subject.range.begin), sighting.size) == 0)
      sighting.address = {};
}

void Watch::onOutput(HostRange bytes) {
  for (Watched &subject : subjects_)
    if (!subject.isDone && subject.rule != Rule::Unwritten && subject.place().overlaps(bytes))
      judge(subject, bytes, {.reads = true});
}

} // namespace ferry::check

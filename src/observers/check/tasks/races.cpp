#include "observers/check/tasks/races.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::check {
namespace {

using Actor = Touch::Actor;
using Task = TaskGraph::Task;

const char *verbOf(bool writes) { return writes ? "writes" : "reads"; }

/// `other` is that of a deferred construct, or of a host task.
void reportRace(const std::string &who, const Site &site, bool writes, const Storage &storage,
                HostAddress address, const Touch &other, const CallStack *stack = nullptr) {
  std::vector<std::string> notes{
      "order them with 'depend' clauses on the same variable, or with 'taskwait'"};
  if (other.isGuess)
    notes.emplace_back("a GPU does not show what a kernel reads, so this one may use other bytes");
  report({Mistake::Race, storage.key(), site, storage.name, stack},
         format("{0} {1} {2}, which {3} {4}, with no dependence between them", who, verbOf(writes),
                storage.describeRelative(address), other.describe(), verbOf(other.writes)),
         notes);
}

void reportOutlived(const Task &task, const Touch &touch) {
  report({Mistake::OutlivedFrame, touch.storage.key(), touch.site, touch.storage.name,
          task.stack.get()},
         format("the deferred construct {0} outlives the stack frame that holds {1}",
                touch.site.describe(), touch.storage.describe()),
         {"wait for it with 'taskwait' before the function returns"});
}

bool isAboutSameCopy(const Storage &a, const Storage &b) {
  return a.deviceNumber == b.deviceNumber && a.home.overlaps(b.home);
}

/// Kernels that work on pieces of an array are each given all of it.
bool isLikelyRead(const Touch &guess, const Touch &write) {
  const HostRange given = guess.bytes.range();
  return write.bytes.hull().intersect(given).size() > given.size() / 4 * 3;
}

std::optional<HostAddress> clashOf(const Touch &a, const Touch &b, bool seesKernels) {
  if (a.side != b.side || (!a.writes && !b.writes) ||
      (a.side == Side::Device && !isAboutSameCopy(a.storage, b.storage)))
    return std::nullopt;
  // Regions that map the same data share it or take turns, so only their kernels can race.
  const bool areRegions =
      a.isByRegion && b.isByRegion && a.storage.deviceNumber == b.storage.deviceNumber;
  if (seesKernels && (areRegions || (a.actor == Actor::Kernel && b.actor == Actor::Kernel)))
    return std::nullopt;
  for (auto [one, other] : {std::pair(&a, &b), std::pair(&b, &a)})
    if (one->isGuess && (!isLikelyRead(*one, *other) || (one->isByCount && other->isByCount)))
      return std::nullopt;
  return a.bytes.firstAlsoIn(b.bytes);
}

Subject subjectOf(Touch &touch, uintptr_t shift) {
  return {touch.writes ? Subject::Rule::Written : Subject::Rule::Read, &touch.bytes,
          touch.bytes.range(), shift};
}

uintptr_t shiftOf(const Storage &storage) {
  return storage.range.begin.value() - storage.home.begin.value();
}

bool concerns(const Touch &touch, const PastLaunch::Given &given) {
  return touch.side == Side::Device && isAboutSameCopy(touch.storage, given.storage) &&
         !(touch.isByCount && touch.writes && given.isCarried) &&
         isNew({Mistake::Race, touch.storage.key()});
}

} // namespace

void Races::enter(uint64_t number) {
  ++depth_;
  entered_ = number;
  // It lasts, whatever becomes of the task meanwhile.
  delete stackOfTask;
  stackOfTask = self() ? new CallStack(*self()->stack) : nullptr;
}

void Races::leave() {
  --depth_;
  entered_ = 0;
  delete std::exchange(stackOfTask, nullptr);
}

bool Races::isWrittenByRival(const Storage &storage) {
  return llvm::any_of(rivals(), [&](const Task *rival) {
    return llvm::any_of(rival->touches, [&](const Touch &touch) {
      return touch.writes && touch.side == Side::Device && isAboutSameCopy(touch.storage, storage);
    });
  });
}

void Races::note(Touch touch, bool seesKernels) {
  if (!touch.bytes.first())
    return;
  const TaskGraph::Tasks others = rivals();
  for (const Task *rival : others)
    for (const Touch &other : rival->touches)
      if (std::optional<HostAddress> clash = clashOf(touch, other, seesKernels))
        reportRace(touch.describe(), touch.site, touch.writes, touch.storage, *clash, other);
  if (touch.writes)
    for (const Task *rival : llvm::reverse(others))
      replay(*rival, touch);
  if (Task *task = self()) {
    if (touch.side == Side::Host)
      touch.callerOfHolder = task->stack->callerOfHolder(touch.storage.home.begin);
    graph_.keep(*task, std::move(touch));
  }
}

void Races::noteLaunch(PastLaunch launch) {
  if (Task *task = self())
    task->launch = std::move(launch);
}

void Races::noteDeclared(Task &task, const void *entry) {
  for (const Dependence &dependence : task.dependences) {
    const auto range = HostRange::ofSize(HostAddress(dependence.address), dependence.length);
    if (dependence.namesAllMemory() || range.isImpossible())
      continue;
    graph_.keep(task, {Actor::HostTask,
                       Site::ofCode(entry),
                       Side::Host,
                       dependence.kind != Dependence::kIn,
                       {},
                       ByteSet::allOf(range)});
  }
}

void Races::replay(const Task &rival, Touch &write) {
  if (!rival.launch || !rival.launch->memory->isInProcess)
    return;
  const PastLaunch &past = *rival.launch;
  const auto given = llvm::find_if(past.given, [&](auto &each) { return concerns(write, each); });
  if (given == past.given.end())
    return;
  const uint64_t count = ledger_.forKernels.claim(past.site.returnAddress,
                                                  HostAddress(write.site.returnAddress).value(),
                                                  Watch::costFor(given->storage.range.size()));
  if (count == 0)
    return;
  Subject subject = subjectOf(write, shiftOf(given->storage));
  subject.range = subject.range.intersect(given->storage.home);
  subject.onSighting = [&](const Sighting &sighting) {
    reportRace(write.describe(), write.site, true, write.storage, sighting.address,
               {Actor::Kernel, past.site, Side::Device, sighting.writes});
  };
  Watch watch;
  watch.opensOtherPages = true; // What it was given may be unmapped by now.
  watch.add(std::move(subject));
  Launch launch = past.launch;
  launch.words = past.words;
  if (watch.rehearse(ledger_.forKernels, count == 1)) {
    watch.begin();
    past.memory->runAlone(*past.kernel, launch, watch.lacksThreads);
    Watch::finish();
  }
}

void Races::watchKernel(Watch &watch, const PastLaunch &launch) {
  for (Task *rival : rivals())
    for (Touch &touch : rival->touches)
      for (const PastLaunch::Given &given : launch.given) {
        if (!concerns(touch, given))
          continue;
        Subject subject = subjectOf(touch, shiftOf(given.storage));
        subject.range = subject.range.intersect(given.storage.home);
        subject.onSighting = [&](const Sighting &sighting) {
          reportRace("the kernel " + launch.site.describe(), launch.site, sighting.writes,
                     touch.storage, sighting.address, touch);
        };
        watch.add(std::move(subject));
      }
}

void Races::watchHost(Watch &watch, const Task *task) {
  for (Task *rival : graph_.beside(task))
    for (Touch &touch : rival->touches) {
      if (touch.side != Side::Host || rival->isHostTask ||
          !isNew({Mistake::Race, touch.storage.key()}) ||
          !isNew({Mistake::OutlivedFrame, touch.storage.key()}))
        continue;
      Subject subject = subjectOf(touch, 0);
      subject.onSighting = [rival, &touch](const Sighting &sighting) {
        if (touch.callerOfHolder && sighting.stack.hasReturnedTo(*touch.callerOfHolder))
          return reportOutlived(*rival, touch);
        const void *code = outsideCLibrary(sighting.stack);
        if (const Site site = Site::ofCode(code); !isFerryCode(code))
          reportRace("the host " + site.describe(), site, sighting.writes, touch.storage,
                     sighting.address, touch, &sighting.stack);
      };
      watch.add(std::move(subject));
    }
}

void Races::checkFrames() {
  std::optional<CallStack> now;
  for (const Task *child : graph_.beside(nullptr))
    for (const Touch &touch : child->touches) {
      if (!touch.callerOfHolder || child->thread != std::this_thread::get_id())
        continue;
      if (!now)
        now = CallStack::here();
      if (now->hasReturnedTo(*touch.callerOfHolder))
        reportOutlived(*child, touch);
    }
}

} // namespace ferry::check

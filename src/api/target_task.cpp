#include "api/target_task.h"

#include "api/constructs.h"
#include "api/known_entries.h"
#include "api/map_decoder.h"
#include "api/parent_tasks.h"
#include "api/report.h"
#include "api/saved_construct.h"
#include "api/serial_teams.h"
#include "api/suspect_sections.h"
#include "api/task_hooks.h"
#include "platform/host_pause.h"
#include "platform/lifetime.h"
#include "platform/peek.h"
#include "runtime/deferred/siblings.h"
#include "runtime/process.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {

struct TargetTask::EntryRun {
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local EntryRun *current =
      nullptr;

  TargetTask &task;
  int32_t gtid;
  /// If the entry runs ahead of its task: the dependences that nobody has waited for.
  llvm::ArrayRef<Dependence> *unawaited;
  HostAddress frame;
  int32_t threadLimit = 0;
  bool isCaptured = false;
  std::unique_lock<std::recursive_mutex> reducing;
};

TaskHeader *TargetTask::allocate(const Ident *ident, int32_t gtid, int32_t flags, size_t size,
                                 size_t sharedSize, Entry entry, int64_t device) {
  keepLibompThroughPauses();
  bool isJob =
      Siblings::mayGrow() && serial_teams::allowsDetachableTask() &&
      (!libomp::inExplicitTask() || (!libomp::inFinal() && parent_tasks::makeThisTaskWait(gtid)));
  int32_t ownFlags = TaskHeader::kTarget | TaskHeader::kHasDestructors |
                     (isJob ? TaskHeader::kDetachable : TaskHeader::kTied);
  size_t offset = llvm::alignTo(size, alignof(TargetTask));
  TaskHeader *task =
      libomp::allocateTask(ident, gtid, ownFlags, offset + sizeof(TargetTask), sharedSize, run);
  std::ignore = task->end().load(std::memory_order_acquire);
  auto *self = new ((HostAddress(task) + offset).pointer()) TargetTask(*task, entry);
  self->hasDestructors_ = (flags & TaskHeader::kHasDestructors) != 0;
  self->isJob_ = isJob;
  self->device_ = device;
  self->privateSize_ = size - sizeof(TaskHeader);
  self->sharedSize_ = sharedSize;
  task->end().store(reinterpret_cast<void *>(end), std::memory_order_release);
  slotIn(task).store(self);
  return task;
}

void TargetTask::defer(std::unique_ptr<TaskWork> work, llvm::ArrayRef<Dependence> dependences) {
  failIf(libomp::bind(), work->construct);
  int32_t gtid = libomp::globalThreadNumber(&kNowhere);
  TargetTask &self = *of(allocate(&kNowhere, gtid, 0, sizeof(TaskHeader), 0, nullptr, 0));
  self.adopt(std::move(work), gtid);
  self.handOver(&kNowhere, gtid, dependences);
}

int32_t TargetTask::handOver(const Ident *ident, int32_t gtid, llvm::ArrayRef<Dependence> given) {
  if (hasDestructors_)
    destructors_ = reinterpret_cast<Entry>(header_.end().exchange(reinterpret_cast<void *>(end)));
  if (activity::isOn())
    activity::emit(&Listener::taskMade, tags_);
  llvm::SmallVector<Dependence, 8> dependences(given);
  // libomp keeps such tasks apart only while they run, and not at all in a team of one.
  for (Dependence &dependence : dependences)
    if (dependence.kind == Dependence::kMutex)
      dependence.kind = Dependence::kInOut;
  if (!isJob_) {
    takeSnapshots();
    slotIn(&header_).store(this);
    return submitHostTask(ident, gtid, &header_, dependences);
  }
  TaskEvent event{dependences, reinterpret_cast<const void *>(entry_)};
  if (activity::isOn()) {
    static constinit std::atomic<uint64_t> count{0};
    event.number = number_ = ++count;
    event.areAllTold = watchAllTasks().has_value();
    activity::emit(&Listener::taskSubmitting, event);
  }
  if (entry_) {
    site_ = siteOfEntry(entry_, device_ == kDefaultDevice ? defaultDevice() : device_);
    if (std::optional<bool> isCaptured = wasCaptured(site_); !isCaptured)
      takeSnapshots();
    else if (llvm::ArrayRef<Dependence> unawaited = dependences; *isCaptured)
      enter(gtid, &unawaited);
  }
  if (number_ == 0) [[likely]]
    return handOverAsJob(ident, gtid, dependences, nullptr);

  const bool followsOnlyJobs =
      given.empty() || Siblings::ofThisTask(gtid)->dependences.knowsPredecessors(dependences);
  JobRef job;
  const int32_t result = handOverAsJob(ident, gtid, dependences, &job);
  auto await = [&](std::chrono::milliseconds most) {
    if (!job->isStarted())
      libomp::yieldToTasks(&kNowhere, gtid, 0);
    return job->await(Job::Clock::now() + most);
  };
  event.dependences = given;
  if (followsOnlyJobs)
    event.await = await;
  activity::emit(&Listener::taskSubmitted, event);
  return result;
}

int32_t TargetTask::handOverAsJob(const Ident *ident, int32_t gtid,
                                  llvm::SmallVectorImpl<Dependence> &dependences, JobRef *made) {
  Siblings::Ref siblings = Siblings::ofThisTask(gtid);
  siblings->makeRoom(gtid);
  std::optional<uint64_t> modules = watchAllTasks();
  bool mayStartEarly = settings().fastPaths && !tags_.generating && !libomp::isCancellable();
  // Until a new entry has run, none of its tasks can be queued early.
  if (entry_ && mayStartEarly && modules && !wasCaptured(site_))
    siblings->tryClearWayFor(gtid, dependences);
  bool startsNow =
      mayStartEarly && !entry_ && !siblings->needsBreak() &&
      (dependences.empty() || (modules && siblings->dependences.knowsPredecessors(dependences)));
  // The task's memory holds the objects that have destructors.
  if (startsNow && modules && !hasDestructors_)
    job_ = siblings->tryJoinLastTask(dependences, *modules);
  std::optional<Dependence> own;
  if (!job_) {
    job_ = new Job(new Pledge);
    own = siblings->add(*job_, dependences, !startsNow, modules.value_or(0));
  }
  if (startsNow)
    siblings->dependences.forEachPredecessor(dependences, [&](Job &other) { job_->follow(other); });
  else
    siblings->dependences.wantPredecessors(dependences);
  siblings->dependences.add(*job_, dependences);
  if (made)
    *made = job_;
  if (startsNow)
    startJob();
  if (!own) {
    libomp::beginUndeferred(ident, gtid, &header_);
    libomp::endUndeferred(ident, gtid, &header_);
    return 0;
  }

  if (libomp::threadCount() == 1)
    serial_teams::noteDetachableTask();
  dependences.push_back(*own);
  slotIn(&header_).store(this);
  int32_t result = libomp::submitTask(ident, gtid, &header_, dependences);

  // When another thread fulfils a task, libomp stops counting it at once, but leaves the team to
  // release its successors. A wait could end before that, and a later successor would then never
  // run. This task is counted until the team has caught up.
  serial_teams::addEmptyTask(gtid, {&*own, 1});
  return result;
}

void TargetTask::startJob() {
  if (work_)
    work_->taskNumber = number_;
  job_->start(std::move(work_));
}

/// Only a run of the entry shows which of the variables that it captured are `firstprivate`, and by
/// then they may have changed. The task holds a copy of each, so none is larger than its privates.
void TargetTask::takeSnapshots() {
  llvm::ArrayRef captured(static_cast<const HostAddress *>(header_.shared),
                          sharedSize_ / sizeof(HostAddress));
  for (HostAddress address : captured)
    snapshots_.emplace_back(address, peekPrefix(HostRange::ofSize(address, privateSize_)));
}

void TargetTask::enter(int32_t gtid, llvm::ArrayRef<Dependence> *unawaited) {
  EntryRun entryRun{*this, gtid, unawaited, HostAddress(__builtin_frame_address(0))};
  EntryRun *outer = std::exchange(EntryRun::current, &entryRun);
  activity::asTask(number_, [&] { std::exchange(entry_, nullptr)(gtid, &header_); });
  EntryRun::current = outer;
  if (isJob_ && (!unawaited || !entryRun.isCaptured))
    noteCapture(site_, entryRun.isCaptured);
}

bool TargetTask::capture(OffloadDevice &device, const Construct &construct, Kernel *kernel,
                         const Launch &launch) {
  EntryRun *entryRun = EntryRun::current;
  if (!entryRun)
    return false;
  // What lies on the entry's stack is about to go, and the shape of a strided section may be gone.
  const MapArguments &arguments = construct.arguments;
  HostRange frames{HostAddress(__builtin_frame_address(0)), entryRun->frame};
  bool isTransient = construct.kind == ConstructKind::Update && mayHideStrides(arguments);
  for (uint32_t index = 0; index < arguments.count; ++index)
    isTransient |= (arguments.types[index] & kStridedType) != 0 ||
                   (frames.contains(HostAddress(arguments.begins[index])) &&
                    (arguments.types[index] & (MapType::Literal | MapType::Private)) == 0);
  if (isTransient || entryRun->reducing) {
    decline();
    return false;
  }

  TargetTask &self = entryRun->task;
  auto valueOf = [&](HostRange object) {
    for (const Snapshot &snapshot : self.snapshots_)
      if (snapshot.address == object.begin && snapshot.bytes.size() >= object.size())
        return snapshot.bytes.data();
    return object.begin.pointer<const std::byte>();
  };
  Launch limited = launch;
  limited.threadLimit = entryRun->threadLimit;
  self.adopt(std::make_unique<SavedConstruct>(device, construct, kernel, limited, valueOf),
             entryRun->gtid);
  entryRun->isCaptured = true;
  EntryRun::current = nullptr;
  return true;
}

void TargetTask::adopt(std::unique_ptr<TaskWork> work, int32_t gtid) {
  work_ = std::move(work);
  if (!destructors_)
    return;
  work_->destroyPrivates = [destroy = std::exchange(destructors_, nullptr), gtid, task = &header_] {
    destroy(gtid, task);
  };
  work_->gpu = nullptr; // The program's code must not hold up the thread that watches the queues.
}

void TargetTask::decline() {
  EntryRun *entryRun = std::exchange(EntryRun::current, nullptr);
  if (!entryRun || !entryRun->unawaited)
    return;
  llvm::SmallVector<Dependence> dependences(*entryRun->unawaited);
  libomp::awaitPredecessors(entryRun->gtid, dependences);
}

/// The compiler has each such task map and update the original variable, with no dependence.
void TargetTask::noteReduction() {
  EntryRun *entryRun = EntryRun::current;
  if (!entryRun || entryRun->reducing)
    return;
  entryRun->reducing = std::unique_lock(renewedInChild<std::recursive_mutex>());
  // That keeps it apart from the others, which its dependences do not show.
  if (entryRun->task.number_ != 0) {
    activity::emit(&Listener::taskLeft);
    activity::emit(&Listener::taskEntered, uint64_t{0});
  }
}

bool TargetTask::takeThreadLimit(int32_t limit) {
  EntryRun *entryRun = EntryRun::current;
  if (entryRun)
    entryRun->threadLimit = limit;
  return entryRun && entryRun->unawaited;
}

int32_t TargetTask::run(int32_t gtid, TaskHeader *task) {
  TargetTask &self = *slotIn(task).load();
  if (activity::isOn() && self.tags_.generating)
    activity::emit(&Listener::taskBegun, self.tags_);
  if (self.entry_)
    self.enter(gtid, nullptr);
  if (self.work_ && self.tags_.generating)
    self.work_->construct.task = &self.tags_;
  if (!self.job_) {
    if (self.work_)
      self.work_->run();
    return 0;
  }
  if (!self.job_->isStarted())
    self.startJob();
  self.job_->pledge->holdTask(gtid, task);
  return 0;
}

/// libomp calls this after run(), or in its place if the task is cancelled.
int32_t TargetTask::end(int32_t gtid, TaskHeader *task) {
  TargetTask &self = *slotIn(task).load();
  if (self.job_ && !self.job_->isStarted())
    self.job_->start(nullptr);
  if (self.work_) // It has had no job.
    self.work_->finish();
  if (self.destructors_)
    self.destructors_(gtid, task);
  std::destroy_at(&self);
  task->end().store(nullptr, std::memory_order_release);
  return 0;
}

} // namespace ferry

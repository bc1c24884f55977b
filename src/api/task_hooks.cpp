#include "api/task_hooks.h"

#include "api/parent_tasks.h"
#include "api/serial_teams.h"
#include "api/target_task.h"
#include "platform/module.h"
#include "runtime/deferred/host_tasks.h"
#include "runtime/deferred/siblings.h"

#include "llvm/ADT/StringSwitch.h"

namespace ferry {
namespace {

llvm::MutableArrayRef<Dependence> listOf(Dependence *list, int32_t count) {
  return {list, static_cast<size_t>(std::max(count, 0))};
}

int32_t submit(const Ident *ident, int32_t gtid, TaskHeader *task,
               llvm::MutableArrayRef<Dependence> after,
               llvm::MutableArrayRef<Dependence> more = {}) {
  TaskEvent event{after, reinterpret_cast<const void *>(task->routine), task};
  if (activity::isOn())
    activity::emit(&Listener::taskSubmitting, event);
  host_tasks::note(after);
  host_tasks::note(more);
  parent_tasks::inherit(gtid, *task);
  if (Siblings::Ref siblings = Siblings::find(gtid))
    if (siblings->addHostTask(after) && libomp::threadCount() > 1)
      parent_tasks::makeWait(*task);
  const int32_t result =
      after.empty() && more.empty()
          ? libomp::submitTaskNow(ident, gtid, task)
          : libomp::submitTaskAfter(ident, gtid, task, static_cast<int32_t>(after.size()),
                                    after.data(), static_cast<int32_t>(more.size()), more.data());
  if (activity::isOn())
    activity::emit(&Listener::taskSubmitted, event);
  return result;
}

int32_t onTask(const Ident *ident, int32_t gtid, TaskHeader *task) {
  if (TargetTask *target = TargetTask::of(task))
    return target->handOver(ident, gtid, {});
  return submit(ident, gtid, task, {});
}

/// No compiler uses the second list.
int32_t onTaskAfter(const Ident *ident, int32_t gtid, TaskHeader *task, int32_t count,
                    Dependence *list, int32_t moreCount, Dependence *more) {
  if (TargetTask *target = TargetTask::of(task))
    return target->handOver(ident, gtid, listOf(list, count));
  return submit(ident, gtid, task, listOf(list, count), listOf(more, moreCount));
}

template <auto Await, typename... More>
void onWaitFor(const Ident *ident, int32_t gtid, int32_t count, Dependence *list, int32_t moreCount,
               Dependence *more, More... rest) {
  // libomp changes the list.
  const llvm::SmallVector<Dependence, 8> given(listOf(list, count));
  const activity::ObservedWait observed(
      {WaitEvent::Kind::Predecessors, __builtin_return_address(0), given});
  if (Siblings::Ref siblings = Siblings::find(gtid))
    siblings->awaitPredecessors(given);
  Await(ident, gtid, count, list, moreCount, more, rest...);
}

template <WaitEvent::Kind Kind, void (Siblings::*Step)(), auto Then>
void onGroup(const Ident *ident, int32_t gtid) {
  const activity::ObservedWait observed({Kind, __builtin_return_address(0)});
  if (Siblings::Ref siblings = Siblings::find(gtid))
    ((*siblings).*Step)();
  Then(ident, gtid);
}

template <auto Barrier, typename... More>
auto onBarrier(const Ident *ident, int32_t gtid, More... more) {
  const activity::ObservedWait observed({WaitEvent::Kind::All, __builtin_return_address(0)});
  if (Siblings::Ref siblings = Siblings::find(gtid))
    siblings->awaitAll();
  serial_teams::beforeBarrier(gtid);
  return Barrier(ident, gtid, more...);
}

void *onReduction(int32_t gtid, void *group, void *variable) {
  TargetTask::noteReduction();
  return libomp::reductionCopy(gtid, group, variable);
}

void onThreadLimit(const Ident *ident, int32_t gtid, int32_t limit) {
  if (!TargetTask::takeThreadLimit(limit))
    libomp::setThreadLimit(ident, gtid, limit);
}

/// GCC's code makes its tasks through this, and libomp does not tell of them.
constinit std::atomic<bool> hasGccTasks{false};

void *taskHookFor(llvm::StringRef name) {
  using Wait = WaitEvent::Kind;
  auto hook = [](auto *function) { return reinterpret_cast<void *>(function); };
  if (name == "GOMP_task")
    hasGccTasks = true;
  if (!name.consume_front("__kmpc_"))
    return nullptr;
  return llvm::StringSwitch<void *>(name)
      .Case("omp_target_task_alloc", hook(TargetTask::allocate))
      .Case("omp_task_alloc", hook(parent_tasks::allocate))
      .Case("omp_task", hook(onTask))
      .Case("omp_task_with_deps", hook(onTaskAfter))
      .Case("omp_taskwait", hook(Siblings::awaitChildren))
      .Case("omp_wait_deps", hook(&onWaitFor<libomp::awaitDependences>))
      .Case("omp_taskwait_deps_51", hook(&onWaitFor<libomp::awaitDependences51, int32_t>))
      .Case("taskgroup",
            hook(&onGroup<Wait::GroupBegin, &Siblings::beginGroup, libomp::beginTaskGroup>))
      .Case("end_taskgroup",
            hook(&onGroup<Wait::GroupEnd, &Siblings::awaitGroup, libomp::endTaskGroup>))
      .Case("barrier", hook(&onBarrier<libomp::barrier>))
      .Case("cancel_barrier", hook(&onBarrier<libomp::cancellableBarrier>))
      .Case("end_reduce", hook(&onBarrier<libomp::endReduce, void *>))
      .Case("copyprivate", hook(&onBarrier<libomp::copyPrivate, size_t, void *, void *, int32_t>))
      .Case("end_serialized_parallel", hook(serial_teams::endRegion))
      .Case("task_reduction_get_th_data", hook(onReduction))
      .Case("set_thread_limit", hook(onThreadLimit))
      .Default(nullptr);
}

} // namespace

int32_t submitHostTask(const Ident *ident, int32_t gtid, TaskHeader *task,
                       std::span<Dependence> after) {
  return submit(ident, gtid, task, {after.data(), after.size()});
}

void awaitPredecessors(const Ident *ident, int32_t gtid, int32_t count, Dependence *list,
                       int32_t moreCount, Dependence *more) {
  onWaitFor<libomp::awaitDependences>(ident, gtid, count, list, moreCount, more);
}

void watchTasksOf(const void *address) {
  if (const link_map *module = linkMapOf(address))
    redirectImports(*module, taskHookFor);
}

std::optional<uint64_t> watchAllTasks() {
  static constinit std::atomic<uint64_t> seenLoads{0};
  uint64_t loads = moduleLoadCount();
  if (loads != seenLoads) {
    const link_map *ferry = linkMapOf(reinterpret_cast<const void *>(onTask));
    bool isAll = true;
    forEachModule([&](const link_map &module, llvm::StringRef) {
      if (&module == ferry)
        return;
      bool makesTasks = false;
      auto hookFor = [&](llvm::StringRef name) {
        void *hook = taskHookFor(name);
        makesTasks |= hook == reinterpret_cast<void *>(onTaskAfter);
        return hook;
      };
      const Redirection done = redirectImports(module, hookFor);
      isAll &= done.isComplete;
      if (done.hasChanged && makesTasks)
        host_tasks::noteUnknown();
    });
    if (!isAll)
      return std::nullopt;
    seenLoads = loads;
  }
  return hasGccTasks ? std::nullopt : std::optional(loads);
}

} // namespace ferry

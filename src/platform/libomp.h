// The parts of libomp's public interface that Ferry calls. They have names of their own here, so
// that they never clash with an omp.h, which belongs to whichever compiler builds Ferry.
//
// Ferry links no libomp: it has several file names, and a process must have only one. So these are
// weak, and null in a process without it. A path that may be the first to use OpenMP calls bind().
#pragma once

#include "support/error.h"
#include "support/ident.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace ferry {

/// OMP_TARGET_OFFLOAD.
enum class OffloadPolicy : int { Disabled, Default, Mandatory };

/// libomp's kmp_depend_info.
struct Dependence {
  static constexpr uint8_t kIn = 1, kInOut = 3, kMutex = 4, kAllMemory = 0x80;

  uint64_t hash() const { return (static_cast<uint64_t>(address) * 0x9e3779b97f4a7c15) >> 32; }
  bool namesAllMemory() const { return kind == kAllMemory || address == -1; }

  intptr_t address;
  size_t length;
  uint8_t kind;
};

/// The start of libomp's kmp_task_t.
struct TaskHeader {
  /// Of its flags. A task with none is untied.
  static constexpr int32_t kTied = 0x1, kHasDestructors = 0x8, kDetachable = 0x40,
                           kTarget = 1 << 25;

  /// What libomp calls as the task's destructors. It hands a task, and later its memory, between
  /// threads where no sanitizer can see it, so each thread reads this first and writes it last.
  std::atomic_ref<void *> end() { return std::atomic_ref(data[0]); }

  void *shared;
  int32_t (*routine)(int32_t thread, TaskHeader *);
  int32_t part;
  void *data[2]; ///< The destructors, and the priority.
};

namespace libomp {

/// Binds the functions below to the process's libomp, and opens one if it has none. It may call the
/// dynamic loader.
[[gnu::noinline]] Error bind();
bool isBound();
/// Upstream's, and Debian's.
inline constexpr const char *kFileNames[] = {"libomp.so", "libomp.so.5"};

/// An outlined region. It takes the addresses of two thread numbers, and then what it captured.
using Microtask = void (*)(int32_t *gtid, int32_t *threadNumber, void *argument);
using Combiner = void (*)(void *into, void *from);

[[gnu::weak]] int32_t globalThreadNumber(const Ident *) asm("__kmpc_global_thread_num");
[[gnu::weak]] void beginSerialRegion(const Ident *, int32_t gtid) asm("__kmpc_serialized_parallel");
[[gnu::weak]] void endSerialRegion(const Ident *,
                                   int32_t gtid) asm("__kmpc_end_serialized_parallel");
[[gnu::weak]] void pushThreadCount(const Ident *, int32_t gtid,
                                   int32_t count) asm("__kmpc_push_num_threads");
[[gnu::weak]] void pushBinding(const Ident *, int32_t gtid,
                               int32_t binding) asm("__kmpc_push_proc_bind");
[[gnu::weak]] void forkCall(const Ident *, int32_t count, Microtask, ...) asm("__kmpc_fork_call");
[[gnu::weak]] void forkTeams(const Ident *, int32_t count, Microtask, ...) asm("__kmpc_fork_teams");
[[gnu::weak]] void barrier(const Ident *, int32_t gtid) asm("__kmpc_barrier");
[[gnu::weak]] int32_t cancellableBarrier(const Ident *, int32_t gtid) asm("__kmpc_cancel_barrier");
[[gnu::weak]] void copyPrivate(const Ident *, int32_t gtid, size_t size, void *data, void *copy,
                               int32_t didIt) asm("__kmpc_copyprivate");

/// 0 on a thread that libomp does not know. Nearly every other call makes it known.
[[gnu::weak]] uint64_t taskId() asm("__kmpc_get_taskid");
[[gnu::weak]] TaskHeader *
allocateTask(const Ident *, int32_t gtid, int32_t flags, size_t taskSize, size_t sharedSize,
             int32_t (*routine)(int32_t, TaskHeader *)) asm("__kmpc_omp_task_alloc");
[[gnu::weak]] void beginUndeferred(const Ident *, int32_t gtid,
                                   TaskHeader *) asm("__kmpc_omp_task_begin_if0");
[[gnu::weak]] void endUndeferred(const Ident *, int32_t gtid,
                                 TaskHeader *) asm("__kmpc_omp_task_complete_if0");
[[gnu::weak]] int32_t submitTaskNow(const Ident *, int32_t gtid,
                                    TaskHeader *) asm("__kmpc_omp_task");
[[gnu::weak]] int32_t submitTaskAfter(const Ident *, int32_t gtid, TaskHeader *, int32_t count,
                                      Dependence *, int32_t noAliasCount,
                                      Dependence *noAlias) asm("__kmpc_omp_task_with_deps");
[[gnu::weak]] void awaitDependences(const Ident *, int32_t gtid, int32_t count, Dependence *,
                                    int32_t noAliasCount,
                                    Dependence *noAlias) asm("__kmpc_omp_wait_deps");
[[gnu::weak]] void awaitDependences51(const Ident *, int32_t gtid, int32_t count, Dependence *,
                                      int32_t noAliasCount, Dependence *noAlias,
                                      int32_t isNowait) asm("__kmpc_omp_taskwait_deps_51");
[[gnu::weak]] int32_t awaitTasks(const Ident *, int32_t gtid) asm("__kmpc_omp_taskwait");
[[gnu::weak]] int32_t yieldToTasks(const Ident *, int32_t gtid,
                                   int32_t part) asm("__kmpc_omp_taskyield");
[[gnu::weak]] void beginTaskGroup(const Ident *, int32_t gtid) asm("__kmpc_taskgroup");
[[gnu::weak]] void endTaskGroup(const Ident *, int32_t gtid) asm("__kmpc_end_taskgroup");
[[gnu::weak]] void *reductionCopy(int32_t gtid, void *group,
                                  void *item) asm("__kmpc_task_reduction_get_th_data");
[[gnu::weak]] void setThreadLimit(const Ident *, int32_t gtid,
                                  int32_t limit) asm("__kmpc_set_thread_limit");
/// It lies within the task, so no other living task has the same address. Any thread may ask.
[[gnu::weak]] void **handleOfThisTask(int32_t gtid) asm("__kmpc_omp_get_target_async_handle_ptr");
/// It does not make the calling thread known.
[[gnu::weak]] void fulfil(void *event) asm("omp_fulfill_event");
/// libomp may change the dependences.
inline int32_t submitTask(const Ident *ident, int32_t gtid, TaskHeader *task,
                          std::span<Dependence> after) {
  return submitTaskAfter(ident, gtid, task, static_cast<int32_t>(after.size()), after.data(), 0,
                         nullptr);
}
inline void submitEmptyTask(int32_t gtid, int32_t flags, std::span<Dependence> after) {
  auto nothing = [](int32_t, TaskHeader *) { return 0; };
  submitTask(&kNowhere, gtid, allocateTask(&kNowhere, gtid, flags, sizeof(TaskHeader), 0, nothing),
             after);
}
/// Waits as `taskwait depend` does, which aborts on some threads if libomp has a tool.
inline void awaitPredecessors(int32_t gtid, std::span<Dependence> of) {
  if (of.empty())
    return;
  beginTaskGroup(&kNowhere, gtid);
  submitEmptyTask(gtid, TaskHeader::kTied, of);
  endTaskGroup(&kNowhere, gtid);
}
[[gnu::weak]] void *detachTask(const Ident *, int32_t gtid,
                               void *task) asm("__kmpc_task_allow_completion_event");

[[gnu::weak]] void beginOrdered(const Ident *, int32_t gtid) asm("__kmpc_ordered");
[[gnu::weak]] void endOrdered(const Ident *, int32_t gtid) asm("__kmpc_end_ordered");

template <typename Index>
using BeginLoop = void(const Ident *, int32_t gtid, int32_t schedule, Index lower, Index upper,
                       int64_t step, int64_t chunk);
[[gnu::weak]] BeginLoop<int64_t> beginLoop asm("__kmpc_dispatch_init_8");
[[gnu::weak]] BeginLoop<uint64_t> beginUnsignedLoop asm("__kmpc_dispatch_init_8u");
[[gnu::weak]] int32_t nextChunk(const Ident *, int32_t gtid, int32_t *isLast, int64_t *lower,
                                int64_t *upper, int64_t *step) asm("__kmpc_dispatch_next_8");
[[gnu::weak]] void endOrderedIteration(const Ident *, int32_t gtid) asm("__kmpc_dispatch_fini_8");

[[gnu::weak]] int32_t reduce(const Ident *, int32_t gtid, int32_t count, uint64_t size, void *items,
                             Combiner, void *lock) asm("__kmpc_reduce");
[[gnu::weak]] int32_t reduceNowait(const Ident *, int32_t gtid, int32_t count, uint64_t size,
                                   void *items, Combiner, void *lock) asm("__kmpc_reduce_nowait");
[[gnu::weak]] void endReduce(const Ident *, int32_t gtid, void *lock) asm("__kmpc_end_reduce");
[[gnu::weak]] void endReduceNowait(const Ident *, int32_t gtid,
                                   void *lock) asm("__kmpc_end_reduce_nowait");

[[gnu::weak]] int threadNumber() asm("omp_get_thread_num");
[[gnu::weak]] int threadCount() asm("omp_get_num_threads");
[[gnu::weak]] int level() asm("omp_get_level");
[[gnu::weak]] int activeLevel() asm("omp_get_active_level");
[[gnu::weak]] int ancestorThreadNumber(int level) asm("omp_get_ancestor_thread_num");
[[gnu::weak]] int teamSize(int level) asm("omp_get_team_size");
[[gnu::weak]] int inFinal() asm("omp_in_final");
[[gnu::weak]] int inExplicitTask() asm("omp_in_explicit_task");
[[gnu::weak]] int processorCount() asm("omp_get_num_procs");
[[gnu::weak]] int threadLimit() asm("omp_get_thread_limit");
[[gnu::weak]] int placeCount() asm("omp_get_num_places");
[[gnu::weak]] int placeSize(int place) asm("omp_get_place_num_procs");
[[gnu::weak]] void placeProcessors(int place, int *numbers) asm("omp_get_place_proc_ids");
[[gnu::weak]] int binding() asm("omp_get_proc_bind");
[[gnu::weak]] int isCancellable() asm("omp_get_cancellation");
/// 0 until libomp has started. It does not start libomp, nor make this thread one of them.
[[gnu::weak]] int32_t knownThreads(const Ident * = &kNowhere) asm("__kmpc_global_num_threads");
[[gnu::weak]] int supportedActiveLevels() asm("omp_get_supported_active_levels");
[[gnu::weak]] int blockTime() asm("kmp_get_blocktime");
[[gnu::weak]] void setBlockTime(int time) asm("kmp_set_blocktime");
[[gnu::weak]] uint64_t stackSize() asm("kmp_get_stacksize_s");

[[gnu::weak]] int maxThreads() asm("omp_get_max_threads");
[[gnu::weak]] void setMaxThreads(int count) asm("omp_set_num_threads");
[[gnu::weak]] int dynamic() asm("omp_get_dynamic");
[[gnu::weak]] void setDynamic(int allowed) asm("omp_set_dynamic");
[[gnu::weak]] int nested() asm("omp_get_nested");
[[gnu::weak]] void setNested(int allowed) asm("omp_set_nested");
[[gnu::weak]] int maxActiveLevels() asm("omp_get_max_active_levels");
[[gnu::weak]] void setMaxActiveLevels(int levels) asm("omp_set_max_active_levels");
[[gnu::weak]] void schedule(uint32_t *kind, int *chunk) asm("omp_get_schedule");
[[gnu::weak]] void setSchedule(uint32_t kind, int chunk) asm("omp_set_schedule");
[[gnu::weak]] uintptr_t defaultAllocator() asm("omp_get_default_allocator");
[[gnu::weak]] void setDefaultAllocator(uintptr_t allocator) asm("omp_set_default_allocator");
[[gnu::weak]] int defaultDevice() asm("omp_get_default_device");
[[gnu::weak]] OffloadPolicy offloadPolicy() asm("__kmpc_get_target_offload");

[[gnu::weak]] double wallTime() asm("omp_get_wtime");
[[gnu::weak]] void free(void *block, uintptr_t allocator) asm("omp_free");
[[gnu::weak]] void freeForCompiler(int32_t gtid, void *block,
                                   uintptr_t allocator) asm("__kmpc_free");
[[gnu::weak]] int pause(int kind, int deviceNumber) asm("omp_pause_resource");
[[gnu::weak]] int pauseHost(int kind) asm("__kmpc_pause_resource");
/// It takes an ompt_start_tool_result_t. If a tool is active, it calls `initialize` at once, and
/// keeps the pointer.
[[gnu::weak]] void connectTool(void *offloadRuntime) asm("ompt_libomp_connect");

} // namespace libomp
} // namespace ferry

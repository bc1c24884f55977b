// The parts of libomp's public interface that the plugin calls. They have names of their own here,
// so that they never clash with an omp.h, which belongs to whichever compiler builds Ferry.
#pragma once

#include "support/ident.h"

#include <cstdint>

namespace ferry::host::libomp {

/// An outlined region. It takes the addresses of two thread numbers, and then what it captured.
using Microtask = void (*)(int32_t *gtid, int32_t *threadNumber, void *argument);
using Combiner = void (*)(void *into, void *from);

int32_t globalThreadNumber(const Ident *) asm("__kmpc_global_thread_num");
void beginSerialRegion(const Ident *, int32_t gtid) asm("__kmpc_serialized_parallel");
void endSerialRegion(const Ident *, int32_t gtid) asm("__kmpc_end_serialized_parallel");
void pushThreadCount(const Ident *, int32_t gtid, int32_t count) asm("__kmpc_push_num_threads");
void pushBinding(const Ident *, int32_t gtid, int32_t binding) asm("__kmpc_push_proc_bind");
void forkCall(const Ident *, int32_t count, Microtask, ...) asm("__kmpc_fork_call");
void barrier(const Ident *, int32_t gtid) asm("__kmpc_barrier");
void *detachTask(const Ident *, int32_t gtid, void *task) asm("__kmpc_task_allow_completion_event");

void beginOrdered(const Ident *, int32_t gtid) asm("__kmpc_ordered");
void endOrdered(const Ident *, int32_t gtid) asm("__kmpc_end_ordered");

template <typename Index>
using BeginLoop = void(const Ident *, int32_t gtid, int32_t schedule, Index lower, Index upper,
                       int64_t step, int64_t chunk);
BeginLoop<int64_t> beginLoop asm("__kmpc_dispatch_init_8");
BeginLoop<uint64_t> beginUnsignedLoop asm("__kmpc_dispatch_init_8u");
int32_t nextChunk(const Ident *, int32_t gtid, int32_t *isLast, int64_t *lower, int64_t *upper,
                  int64_t *step) asm("__kmpc_dispatch_next_8");
void endOrderedIteration(const Ident *, int32_t gtid) asm("__kmpc_dispatch_fini_8");

int32_t reduce(const Ident *, int32_t gtid, int32_t count, uint64_t size, void *items, Combiner,
               void *lock) asm("__kmpc_reduce");
int32_t reduceNowait(const Ident *, int32_t gtid, int32_t count, uint64_t size, void *items,
                     Combiner, void *lock) asm("__kmpc_reduce_nowait");
void endReduce(const Ident *, int32_t gtid, void *lock) asm("__kmpc_end_reduce");
void endReduceNowait(const Ident *, int32_t gtid, void *lock) asm("__kmpc_end_reduce_nowait");

int threadNumber() asm("omp_get_thread_num");
int threadCount() asm("omp_get_num_threads");
int level() asm("omp_get_level");
int activeLevel() asm("omp_get_active_level");
int ancestorThreadNumber(int level) asm("omp_get_ancestor_thread_num");
int teamSize(int level) asm("omp_get_team_size");
int inFinal() asm("omp_in_final");
int inExplicitTask() asm("omp_in_explicit_task");
int processorCount() asm("omp_get_num_procs");
int threadLimit() asm("omp_get_thread_limit");
int placeCount() asm("omp_get_num_places");
int placeSize(int place) asm("omp_get_place_num_procs");
void placeProcessors(int place, int *numbers) asm("omp_get_place_proc_ids");
int binding() asm("omp_get_proc_bind");
int isCancellable() asm("omp_get_cancellation");
/// It does not start libomp, nor make this thread one of them.
int32_t knownThreads(const Ident * = &kNowhere) asm("__kmpc_global_num_threads");
int supportedActiveLevels() asm("omp_get_supported_active_levels");
int blockTime() asm("kmp_get_blocktime");
void setBlockTime(int time) asm("kmp_set_blocktime");
uint64_t stackSize() asm("kmp_get_stacksize_s");

int maxThreads() asm("omp_get_max_threads");
void setMaxThreads(int count) asm("omp_set_num_threads");
int dynamic() asm("omp_get_dynamic");
void setDynamic(int allowed) asm("omp_set_dynamic");
int nested() asm("omp_get_nested");
void setNested(int allowed) asm("omp_set_nested");
int maxActiveLevels() asm("omp_get_max_active_levels");
void setMaxActiveLevels(int levels) asm("omp_set_max_active_levels");
void schedule(uint32_t *kind, int *chunk) asm("omp_get_schedule");
void setSchedule(uint32_t kind, int chunk) asm("omp_set_schedule");
uintptr_t defaultAllocator() asm("omp_get_default_allocator");
void setDefaultAllocator(uintptr_t allocator) asm("omp_set_default_allocator");

} // namespace ferry::host::libomp

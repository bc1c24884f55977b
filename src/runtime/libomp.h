// What Ferry calls in libomp. Tasks, threads and OpenMP's own environment variables are its job.
#pragma once

#include "support/ident.h"

#include <cstddef>
#include <cstdint>

namespace ferry {

/// OMP_TARGET_OFFLOAD.
enum class OffloadPolicy : int { Disabled, Default, Mandatory };

/// libomp's kmp_depend_info.
struct Dependence {
  intptr_t address;
  size_t length;
  uint8_t kind;
};

/// The start of libomp's kmp_task_t.
struct TaskHeader {
  void *shared;
  int32_t (*routine)(int32_t thread, TaskHeader *);
  int32_t part;
  void *data[2];
};

} // namespace ferry

extern "C" {
int omp_get_default_device();
ferry::OffloadPolicy __kmpc_get_target_offload();
/// 0 on a thread that libomp does not know. Nearly every other call makes it known.
uint64_t __kmpc_get_taskid();
/// 0 until libomp has started.
int32_t __kmpc_global_num_threads(const ferry::Ident *);
int32_t __kmpc_global_thread_num(const ferry::Ident *);
ferry::TaskHeader *__kmpc_omp_target_task_alloc(const ferry::Ident *, int32_t thread, int32_t flags,
                                                size_t taskSize, size_t sharedSize,
                                                int32_t (*routine)(int32_t, ferry::TaskHeader *),
                                                int64_t device);
int32_t __kmpc_omp_task_with_deps(const ferry::Ident *, int32_t thread, ferry::TaskHeader *,
                                  int32_t count, ferry::Dependence *, int32_t noAliasCount,
                                  ferry::Dependence *noAlias);
void __kmpc_omp_wait_deps(const ferry::Ident *, int32_t thread, int32_t count, ferry::Dependence *,
                          int32_t noAliasCount, ferry::Dependence *noAlias);
}

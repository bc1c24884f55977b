// A kernel has its real teams and threads, which share memory, barriers and warp operations.
//
// REQUIRES: gpu
// UNSUPPORTED: llvm && amdgpu
// REASON: It uses the device runtime's own routines.
// REASON: On AMD, LLVM leaves the dynamic shared memory out of the implicit arguments.
//
// RUN: %compile && env LIBOMPTARGET_SHARED_MEMORY_SIZE=512 %run %t
//
// Waves of 32.
// RUN: %if amdgpu && fake-gpu %{ %compile -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx1030 -DWARP=32 && \
// RUN:   env FAKE_DRIVER_ARCH=gfx1030 LIBOMPTARGET_SHARED_MEMORY_SIZE=512 %run %t %}
#include "check.h"

enum { kTeams = 5, kThreads = 128 };

#pragma omp begin declare target
int __kmpc_get_warp_size(void);
int __kmpc_shuffle_int32(int value, short distance, short width);
uint64_t __kmpc_warp_active_thread_mask(void);
void *llvm_omp_target_dynamic_shared_alloc(void);
int staticShared[kThreads] __attribute__((loader_uninitialized));
#pragma omp allocate(staticShared) allocator(omp_pteam_mem_alloc)
#pragma omp end declare target

struct Seen {
  int teams, threads, fromStatic, fromDynamic, warpSize, fromNextLane;
  uint64_t lanesInBranch;
};

static void observe(struct Seen *all) {
#if defined(__NVPTX__) || defined(__AMDGCN__)
  int team = omp_get_team_num(), thread = omp_get_thread_num();
  int *dynamicShared = llvm_omp_target_dynamic_shared_alloc();
  struct Seen *seen = &all[team * kThreads + thread];
  staticShared[thread] = 1000 * team + thread;
  dynamicShared[thread] = -thread;
#pragma omp barrier
  *seen =
      (struct Seen){omp_get_num_teams(), omp_get_num_threads(), staticShared[kThreads - 1 - thread],
                    dynamicShared[thread ^ 64], __kmpc_get_warp_size()};
  seen->fromNextLane = __kmpc_shuffle_int32(thread, 1, seen->warpSize);
  if (thread % 4 == 1)
    seen->lanesInBranch = __kmpc_warp_active_thread_mask();
#endif
}

// Teams run side by side, at least when one cannot go on alone.
static void firstTeamWaitsForLast(void) {
  int flag = 0, seen = 0;
#pragma omp target teams num_teams(3) map(flag, seen)
  if (omp_get_team_num() == 2) {
#pragma omp atomic write
    flag = 7;
  } else if (omp_get_team_num() == 0) {
    while (!seen) {
#pragma omp atomic read
      seen = flag;
    }
  }
  CHECK_EQ(seen, 7);
}

static void takeTurns(void) {
#if __clang_major__ > 19 // Its NVIDIA runtime lacks `critical`.
  // A `critical` keeps only the threads of one team apart.
  int counts[kTeams] = {0};
#pragma omp target teams num_teams(kTeams) thread_limit(kThreads) map(counts)
#pragma omp parallel
  {
    volatile int *count = &counts[omp_get_team_num()];
#pragma omp critical
    *count = *count + 1;
  }
  for (int team = 0; team < kTeams; team++)
    CHECK_EQ(counts[team], kThreads);
#endif
}

int main(void) {
  static struct Seen all[kTeams * kThreads];
#pragma omp target teams num_teams(kTeams) thread_limit(kThreads) map(all)
#pragma omp parallel
  observe(all);

  int warp = all[0].warpSize;
#ifdef WARP
  CHECK_EQ(warp, WARP);
#endif
  for (int i = 0; i < kTeams * kThreads; i++) {
    int team = i / kThreads, thread = i % kThreads;
    CHECK_TRUE(all[i].teams == kTeams && all[i].threads == kThreads);
    CHECK_EQ(all[i].fromStatic, 1000 * team + kThreads - 1 - thread);
    CHECK_EQ(all[i].fromDynamic, -(thread ^ 64));
    CHECK_EQ(all[i].fromNextLane, thread + (thread % warp != warp - 1));
    CHECK_EQ(all[i].lanesInBranch, thread % 4 == 1 ? 0x2222222222222222 >> (64 - warp) : 0);
  }
  firstTeamWaitsForLast();
  takeTurns();
}

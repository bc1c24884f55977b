// omp_free and llvm_omp_target_free_* release a block whichever device is the default, or is named.
//
// REQUIRES: ferry
// UNSUPPORTED: checking
// REASON: LLVM frees on the device that is named. The checker adds lines to stderr.
//
// RUN: %compile %with-cpu && %run %t 2>&1 | FileCheck %s --implicit-check-not=ferry:

#include "check.h"

void *llvm_omp_target_alloc_device(size_t size, int device);
void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_device(void *address, int device);
void llvm_omp_target_free_host(void *address, int device);
void llvm_omp_target_free_shared(void *address, int device);

// Blocks that were never freed would each need an address of their own.
static void madeAllocatorReusesBlocks(omp_memspace_handle_t space) {
  enum { kRounds = 900, kMostAddresses = 200 };
  omp_allocator_handle_t allocator = omp_init_allocator(space, 0, NULL);
  void *seen[kMostAddresses];
  int count = 0;
  for (int round = 0; round < kRounds; round++) {
    omp_set_default_device(0);
    void *block = NULL;
    if (round % 3 == 0) {
      char variable[100];
#pragma omp allocate(variable) allocator(allocator)
      block = variable;
    } else {
      block = omp_alloc(100, allocator);
      omp_set_default_device(1);
      omp_free(block, round % 3 == 1 ? allocator : omp_null_allocator);
    }
    int index = 0;
    while (index < count && seen[index] != block)
      index++;
    CHECK(index < kMostAddresses, "blocks are not reused");
    seen[index] = block;
    count += index == count;
  }
  omp_destroy_allocator(allocator);
}

int main(void) {
  REQUIRE_DEVICE();
  int host = omp_get_initial_device();
  omp_allocator_handle_t allocators[] = {llvm_omp_target_device_mem_alloc,
                                         llvm_omp_target_host_mem_alloc,
                                         llvm_omp_target_shared_mem_alloc};
  void *(*allocate[])(size_t, int) = {llvm_omp_target_alloc_device, llvm_omp_target_alloc_host,
                                      llvm_omp_target_alloc_shared};
  void (*release[])(void *, int) = {llvm_omp_target_free_device, llvm_omp_target_free_host,
                                    llvm_omp_target_free_shared};
  int places[] = {0, 1, host, host + 7};
  for (int kind = 0; kind < 3; kind++)
    for (int owner = 0; owner < 3; owner++)
      for (int named = 0; named < 4; named++) {
        omp_set_default_device(places[owner]);
        void *block = omp_alloc(100, allocators[kind]);
        CHECK_TRUE(block);
        omp_set_default_device(places[named]);
        omp_free(block, allocators[kind]);
        release[kind](allocate[kind](100, places[owner]), places[named]);
      }

  madeAllocatorReusesBlocks(llvm_omp_target_device_mem_space);
  madeAllocatorReusesBlocks(llvm_omp_target_host_mem_space);
  madeAllocatorReusesBlocks(llvm_omp_target_shared_mem_space);
  // Other blocks still go to libomp, whose pool has room for only one.
  omp_alloctrait_t traits[] = {{omp_atk_pool_size, 3000}, {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t pool = omp_init_allocator(omp_const_mem_space, 2, traits);
  for (int round = 0; round < 3; round++) {
    void *block = omp_alloc(2000, pool);
    CHECK_TRUE(block);
    omp_free(block, pool);
  }
  omp_destroy_allocator(pool);

  // The initial thread frees what others took on their own default devices.
  omp_set_default_device(0);
  void *blocks[2];
#pragma omp parallel for num_threads(2)
  for (int device = 0; device < 2; device++) {
    omp_set_default_device(device);
    blocks[device] = omp_alloc(1 << 20, llvm_omp_target_device_mem_alloc);
  }
  for (int device = 0; device < 2; device++)
    omp_free(blocks[device], llvm_omp_target_device_mem_alloc);

  // Only a block that was really released can be refused now.
  // CHECK: all freed
  // CHECK: ferry: {{.*}}llvm_omp_target_free_device: cannot free {{.*}} of any device
  // CHECK: ferry: {{.*}}freed already
  // CHECK: ferry: {{.*}}nothing was freed
  fputs("all freed\n", stderr);
  llvm_omp_target_free_device(blocks[1], 1);
}

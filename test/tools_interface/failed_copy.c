// A routine survives a failed copy, so the tool must be told that the copy is over.
// REQUIRES: cuda && fake-gpu && ferry
// REASON: The fake CUDA driver makes the copy fail.
// RUN: %compile
// RUN: env FAKE_DRIVER_FAIL=cuMemcpyDtoDAsync_v2:1 %run %t
#include "Inputs/tool.h"
#include "check.h"

static int begun, ended;

static void onData(ompt_scope_endpoint_t endpoint, ompt_data_t *task, ompt_data_t *target,
                   ompt_id_t *id, ompt_target_data_op_t kind, void *from, int fromDevice, void *to,
                   int toDevice, size_t bytes, const void *caller) {
  (void)task, (void)target, (void)id, (void)kind, (void)from, (void)fromDevice, (void)to;
  (void)toDevice, (void)bytes, (void)caller;
  begun += endpoint == ompt_scope_begin;
  ended += endpoint == ompt_scope_end;
}
static void registerCallbacks(void) { SET_CALLBACK(target_data_op_emi, onData); }
static void toolFinalized(void) {}

int main(void) {
  REQUIRE_DEVICE();
  char *block = omp_target_alloc(16, 0);
  begun = ended = 0;
  CHECK_TRUE(omp_target_memcpy(block, block, 8, 0, 8, 0, 0) != 0);
  CHECK_EQ(begun, 1);
  CHECK_EQ(ended, 1);
  CHECK_EQ(omp_target_memcpy(block, block, 8, 0, 8, 0, 0), 0);
  CHECK_EQ(ended, 2);
  omp_target_free(block, 0);
}

// olCreateProgram takes bitcode as it takes a finished image.
//
// REQUIRES: ferry && !kit
// REASON: LLVM's runtime lists no device that can do this, and the GPU kit has no compiler.
//
// RUN: %cc-image -c -emit-llvm %S/../offload/Inputs/kernels.c -o %t.bc
// RUN: %cc-plain %s -o %t %link-ferry -lFerryOffload
// RUN: env FERRY_JIT_CACHE_LIMIT=0 %run %t %t.bc

#include "../offload/Inputs/ol_check.h"

int main(int count, char **arguments) {
  CHECK_EQ(count, 2);
  startOl();
  ol_program_handle_t program = NULL;
  ol_device_handle_t device = NULL;
  for (int i = 0; i < deviceCount && !program; i++)
    program = loadProgram(device = devices[i], arguments + 1);
  CHECK(program, "no device takes the bitcode");

  ol_symbol_handle_t bump, table;
  OK(olGetSymbol(program, "bumpTable", OL_SYMBOL_KIND_KERNEL, &bump));
  OK(olGetSymbol(program, "table", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &table));
  const ol_kernel_launch_size_args_t oneThread = {1, {1, 1, 1}, {1, 1, 1}, 0};
  OK(olLaunchKernel(NULL, device, bump, NULL, 0, &oneThread));
  int *address, values[4];
  READ_INFO(Symbol, table, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, address);
  OK(olMemcpy(NULL, values, host, address, device, sizeof values));
  CHECK_EQ(values[3], 5);
}

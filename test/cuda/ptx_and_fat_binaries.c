// olCreateProgram takes PTX and fat binaries, and says what is wrong with a bad one.
//
// REQUIRES: cuda && ferry && !kit
// REASON: These images are NVIDIA's, and the GPU kit has no tools to make them.
//
// RUN: %cc-image -S %S/../offload/Inputs/kernels.c -o %t.ptx
// RUN: %cuda-root/bin/ptxas -arch=%arch %t.ptx -o %t.cubin
// RUN: sh -c 'arch=%arch; %cuda-root/bin/fatbinary --create=%t.fat --compress=false \
// RUN:   --image3=kind=elf,sm=${arch#sm_},file=%t.cubin'
// RUN: %cc-plain %s -o %t %link-ferry -lFerryOffload
// DEFINE: %{run} = env FAKE_DRIVER_PTXAS=%cuda-root/bin/ptxas %run %t
// RUN: %{run} %t.ptx
// RUN: %{run} %t.fat
// RUN: sed 's/ret;/nonsense;/' %t.ptx > %t.bad && %{run} %t.bad nonsense
// RUN: head -c 500 %t.fat > %t.cut && %{run} %t.cut 'the CUDA fat binary is cut short'

#include "../offload/Inputs/ol_check.h"

int main(int count, char **arguments) {
  startOl();
  ol_device_handle_t gpu = firstGpu();

  // What follows the image is not a terminator, and must not reach the driver.
  static char image[1 << 20];
  memset(image, '}', sizeof image);
  FILE *file = fopen(arguments[1], "rb");
  size_t size = fread(image, 1, sizeof image, file);
  fclose(file);

  ol_program_handle_t program;
  if (count == 3) {
    FAILS(olCreateProgram(gpu, image, size, &program), INVALID_BINARY, arguments[2]);
    return 0;
  }
  OK(olCreateProgram(gpu, image, size, &program));
  ol_symbol_handle_t scale, table;
  OK(olGetSymbol(program, "scale", OL_SYMBOL_KIND_KERNEL, &scale));
  OK(olGetSymbol(program, "table", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &table));
  FAILS(olGetSymbol(program, "absent", OL_SYMBOL_KIND_KERNEL, &table), NOT_FOUND, "absent");
  ScaleArguments scaling = {NULL, 4, 3};
  READ_INFO(Symbol, table, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, scaling.values);
  OK(olLaunchKernel(NULL, gpu, scale, &scaling, sizeof scaling, &kOneThread));
  int values[4];
  OK(olMemcpy(NULL, values, host, scaling.values, gpu, sizeof values));
  CHECK_EQ(values[3], 12);
  OK(olDestroyProgram(program));
}

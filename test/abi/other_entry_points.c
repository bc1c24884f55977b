// The entry points that no installed compiler calls for a CPU: those of older compilers, CUDA-style
// launches in the forms of clang 22 and 23, and the runtime's own controls.
//
// REQUIRES: host && ferry
// REASON: The image is written by hand, for the CPU, and LLVM 22 lacks clang 23's form.
//
// RUN: %cc-host-image %S/Inputs/older_image.c -o %t.image
// RUN: %cc-plain -fopenmp %s -lomptarget -o %t
// RUN: %run %t %t.image 22
// RUN: %run %t %t.image 23
// RUN: %run %t %t.image shared
// RUN: env OMP_TARGET_OFFLOAD=disabled not --crash %run %t %t.image launch 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-DEVICE
// NO-DEVICE: no device can run this kernel

#include "check.h"
#include "compiler_abi.h"

#define MAPS int32_t count, void **bases, void **begins, int64_t *sizes, int64_t *types
#define NAMED void **names, void **mappers
#define TEAMS int32_t teams, int32_t threads
#define AFTER int32_t, void *, int32_t, void * // Dependences.
#define PASS(items) items.count, items.bases, items.begins, items.sizes, items.types
#define NOTHING 0, NULL, 0, NULL

void __tgt_target_data_begin(int64_t, MAPS), __tgt_target_data_begin_nowait(int64_t, MAPS, AFTER);
void __tgt_target_data_end(int64_t, MAPS), __tgt_target_data_end_nowait(int64_t, MAPS, AFTER);
void __tgt_target_data_update(int64_t, MAPS), __tgt_target_data_update_nowait(int64_t, MAPS, AFTER);
int __tgt_target(int64_t, void *, MAPS), __tgt_target_nowait(int64_t, void *, MAPS, AFTER);
int __tgt_target_teams(int64_t, void *, MAPS, TEAMS);
int __tgt_target_teams_nowait(int64_t, void *, MAPS, TEAMS, AFTER);
int __tgt_target_mapper(void *, int64_t, void *, MAPS, NAMED);
int __tgt_target_nowait_mapper(void *, int64_t, void *, MAPS, NAMED, AFTER);
int __tgt_target_teams_mapper(void *, int64_t, void *, MAPS, NAMED, TEAMS);
int __tgt_target_teams_nowait_mapper(void *, int64_t, void *, MAPS, NAMED, TEAMS, AFTER);
int __tgt_target_kernel_nowait(void *, int64_t, TEAMS, void *, struct KernelArguments *, AFTER);
void __kmpc_push_target_tripcount(int64_t, uint64_t);
void __kmpc_push_target_tripcount_mapper(void *, int64_t, uint64_t);
void __tgt_register_requires(int64_t), __tgt_target_nowait_query(void **);
void __tgt_rtl_init(void), __tgt_rtl_deinit(void), __tgt_init_all_rtls(void);

typedef struct {
  unsigned x, y, z;
} Sizes;
unsigned __llvmPushCallConfiguration(Sizes grid, Sizes block, size_t shared, void *stream);
unsigned __llvmPopCallConfiguration(Sizes *grid, Sizes *block, size_t *shared, void **stream);
unsigned llvmLaunchKernel(void *stub, Sizes grid, Sizes block, void *parameters, size_t shared,
                          void *stream);

static char add, addThroughAddresses; // Region ids.

static void registerImage(const char *path, uint32_t wrapperVersion) {
  static struct {
    void *address;
    const char *name;
    uint64_t size, flagsAndData;
  } entries[] = {{&add, "add"}, {&addThroughAddresses, "addThroughAddresses"}};
  static struct {
    uint8_t magic[4];
    uint32_t version;
    _Alignas(16) char bytes[1 << 16];
  } wrapped = {{0x10, 0xff, 0x10, 0xad}};
  wrapped.version = wrapperVersion;
  FILE *file = fopen(path, "rb");
  CHECK_TRUE(file);
  size_t size = fread(wrapped.bytes, 1, sizeof wrapped.bytes, file);
  fclose(file);
  static struct Image image;
  static struct Descriptor descriptor = {1, &image, entries, entries + 2};
  image = (struct Image){wrapped.bytes, wrapped.bytes + size, entries, entries + 2};
  __tgt_register_lib(&descriptor);
}

static void olderDataCalls(void) {
  long value = 1, onDevice;
  struct Items to = ITEMS({&value, &value, 8, TO}), from = ITEMS({&value, &value, 8, FROM});
  __tgt_target_data_begin(-1, PASS(to));
  __tgt_target_data_begin_nowait(-1, PASS(to), NOTHING);
  value = 2;
  __tgt_target_data_update(-1, PASS(from));
  CHECK_EQ(value, 1);
  value = 3;
  __tgt_target_data_update_nowait(-1, PASS(to), NOTHING);
  omp_target_memcpy(&onDevice, omp_get_mapped_ptr(&value, 0), 8, 0, 0, kCpuDevices, 0);
  CHECK_EQ(onDevice, 3);
  value = 4;
  __tgt_target_data_end_nowait(-1, PASS(from), NOTHING);
  CHECK_TRUE(value == 4 && isPresent(&value));
  __tgt_target_data_end(-1, PASS(from));
  CHECK_TRUE(value == 3 && !isPresent(&value));
}

static void olderLaunches(void) {
  long total = 0, expected = 0;
  struct Items items = ITEMS({&total, &total, 8, TARGET_PARAM | TO | FROM},
                             {(void *)5, (void *)5, 8, TARGET_PARAM | LITERAL});
#define ADDS(call)                                                                                 \
  CHECK_EQ(call, 0);                                                                               \
  CHECK_EQ(total, expected += 5)
  ADDS(__tgt_target(-1, &add, PASS(items)));
  ADDS(__tgt_target_nowait(1, &add, PASS(items), NOTHING));
  __kmpc_push_target_tripcount(-1, 100);
  ADDS(__tgt_target_teams(-1, &add, PASS(items), 2, 2));
  ADDS(__tgt_target_teams_nowait(-1, &add, PASS(items), 0, 0, NOTHING));
  ADDS(__tgt_target_mapper(NULL, -1, &add, PASS(items), NULL, NULL));
  ADDS(__tgt_target_nowait_mapper(NULL, -1, &add, PASS(items), NULL, NULL, NOTHING));
  __kmpc_push_target_tripcount_mapper(NULL, -1, 100);
  ADDS(__tgt_target_teams_mapper(NULL, -1, &add, PASS(items), NULL, NULL, 2, 2));
  ADDS(__tgt_target_teams_nowait_mapper(NULL, -1, &add, PASS(items), NULL, NULL, 2, 2, NOTHING));
  CHECK_TRUE(__tgt_target(kCpuDevices, &add, PASS(items)) != 0); // The host is to run it.

  // A block of version 1 ends after the trip count.
  struct KernelArguments block = {1, PASS(items), .flags = -1, .teams = {-7}, .groupMemory = -1};
  ADDS(__tgt_target_kernel(NULL, -1, 1, 1, &add, &block));
  block = (struct KernelArguments){2, PASS(items)};
  ADDS(__tgt_target_kernel_nowait(NULL, -1, 1, 1, &add, &block, NOTHING));
}

static void launchesLikeCuda(int compiler) {
  Sizes grid, block;
  size_t shared;
  void *stream;
  __llvmPushCallConfiguration((Sizes){2}, (Sizes){3, 4}, 64, &grid);
  __llvmPushCallConfiguration((Sizes){9}, (Sizes){9}, 0, NULL);
  __llvmPopCallConfiguration(&grid, &block, &shared, &stream);
  CHECK_EQ(grid.x, 9);
  __llvmPopCallConfiguration(&grid, &block, &shared, &stream);
  CHECK_TRUE(grid.x == 2 && block.y == 4 && shared == 64 && stream == &grid);

  long total = 1;
  struct {
    long *total, addend;
  } packed = {&total, 41};
  void *addresses[] = {&packed.total, &packed.addend};
  void *as22[] = {(void *)sizeof packed, &packed, NULL}, *as23[] = {(void *)2, addresses};
  CHECK_EQ(compiler == 23 ? llvmLaunchKernel(&addThroughAddresses, grid, block, as23, 0, NULL)
                          : llvmLaunchKernel(&add, grid, block, as22, 0, NULL),
           0);
  CHECK_EQ(total, 42);
}

static void sharesMemoryOnRequest(void) {
  __tgt_register_requires(8);
  long value;
  struct Items items = ITEMS({&value, &value, 8, TO | RETURN_PARAM});
  __tgt_target_data_begin(-1, PASS(items));
  CHECK_TRUE(items.bases[0] == &value);
}

int main(int argc, char **argv) {
  int compiler = atoi(argv[2]);
  __tgt_rtl_init();
  registerImage(argv[1], compiler == 23 ? 2 : 1);
  if (strcmp(argv[2], "shared") == 0) {
    sharesMemoryOnRequest();
    return 0;
  }
  launchesLikeCuda(compiler);
  __tgt_init_all_rtls();
  __tgt_register_requires(1);
  olderDataCalls();
  __tgt_rtl_deinit(); // The runtime stays usable.
  olderLaunches();

  void *handle = NULL;
  __tgt_target_nowait_query(&handle);
  CHECK_TRUE(!handle);
}

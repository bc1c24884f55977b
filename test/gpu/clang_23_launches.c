// Launches GPU kernels as clang 23 would, by calling the ABI directly: the launch environment comes
// last, and tells the kernel of its reduction buffer and its dynamic shared memory.
//
// REQUIRES: gpu && ferry
// REASON: The image is a bare GPU image.
//
// RUN: %cc-image -ffreestanding %root/unittests/conformance/Inputs/kernels.c -o %t.image
// RUN: %cc-plain -fopenmp %s -lomptarget -o %t
// RUN: %run %t %t.image
// RUN: not --crash %run %t %t.image too-much 2>&1 | FileCheck %s

// CHECK: kernel 'last' cannot have 1048576 bytes of dynamic shared memory

#include "check.h"
#include "compiler_abi.h"

enum { kGiveNull = 1 << 2, kUseGlobalMemory = 2 << 2, kTooMuch = 1 << 20 };

static char last, reduceLast; // Region ids.
static struct {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  void *address;
  const char *name;
  uint64_t size, data, auxiliary;
} entries[] = {{0, 1, 1, 0, &last, "last"}, {0, 1, 1, 0, &reduceLast, "reduceLast"}};

struct Report {
  uint64_t wordCount;
  void *environment;
  void *reductionBuffer, *fallbackBuffer;
  uint32_t teamsDone, sharedBytes;
  uint8_t fallbackTaken;
};

static void registerImage(const char *path) {
  static char bytes[1 << 16];
  FILE *file = fopen(path, "rb");
  CHECK_TRUE(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  CHECK_TRUE(feof(file));
  fclose(file);
  static struct Image image;
  static struct Descriptor descriptor = {1, &image, entries, entries + 2};
  image = (struct Image){bytes, bytes + size, entries, entries + 2};
  __tgt_register_lib(&descriptor);
}

static struct Report launch(void *region, uintptr_t words, uint32_t sharedBytes, uint64_t flags) {
  struct Report report = {0};
  struct Items items = ITEMS({&report, &report, sizeof report, TARGET_PARAM | TO | FROM},
                             {(void *)words, (void *)words, 8, TARGET_PARAM | LITERAL},
                             {NULL, NULL, 0, TARGET_PARAM | LITERAL});
  struct KernelArguments arguments = {5,
                                      items.count,
                                      items.bases,
                                      items.begins,
                                      items.sizes,
                                      items.types,
                                      .flags = flags,
                                      .teams = {6},
                                      .groupMemory = sharedBytes};
  CHECK_EQ(__tgt_target_kernel(NULL, -1, 6, 0, region, &arguments), 0);
  CHECK_EQ(report.wordCount, words);
  return report;
}

int main(int count, char **arguments) {
  registerImage(arguments[1]);
  if (count > 2)
    launch(&last, 4, kTooMuch, 0);
  CHECK_EQ((intptr_t)launch(&last, 0, 0, 0).environment, -1);

  struct Report report = launch(&reduceLast, 4, 0, 0);
  CHECK_TRUE(report.reductionBuffer && !report.teamsDone && !report.sharedBytes);

  report = launch(&last, 4, 60000, kUseGlobalMemory); // Fits, but only when the kernel is told so.
  CHECK_TRUE(report.sharedBytes == 60000 && !report.fallbackBuffer && !report.fallbackTaken);
  report = launch(&last, 4, kTooMuch, kGiveNull);
  CHECK_TRUE(!report.sharedBytes && !report.fallbackBuffer && report.fallbackTaken == 1);
  report = launch(&last, 4, kTooMuch, kUseGlobalMemory);
  CHECK_TRUE(report.sharedBytes == kTooMuch && report.fallbackBuffer && report.fallbackTaken == 2);
}

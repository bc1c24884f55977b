// A replay tool of LLVM 22 or 23 can run a kernel on the memory that it brings, whether or not that
// memory's addresses can be had.
// REQUIRES: host && ferry
// REASON: The image is written by hand, for the CPU, and LLVM 22 replays only on GPUs.
// UNSUPPORTED: checking
// RUN: %cc-host-image %S/Inputs/replayed_image.c -o %t.image
// RUN: %cc-plain -fopenmp %s -lomptarget -o %t && mkdir -p %t.output
// RUN: %run %t %t.image 22
// RUN: %run %t %t.image 23 %t.output
#include "check.h"

#include <dlfcn.h>
#include <sys/mman.h>

struct Entry {
  uint64_t reserved;
  uint16_t version, language;
  uint32_t flags;
  void *address;
  const char *name;
  uint64_t size, data;
  void *auxiliary;
};

struct Outcome {
  struct {
    char *begin;
    size_t size, capacity;
    char room[128];
  } path;
  uint64_t nanoseconds;
  long *memory;
};

void __tgt_register_lib(void *descriptor);
static char kernel;

static void registerImage(const char *path, const char *name) {
  static _Alignas(16) char bytes[1 << 16];
  static struct Entry entries[3];
  static void *image[4], *descriptor[4];
  FILE *file = fopen(path, "rb");
  CHECK_TRUE(file);
  image[0] = bytes, image[1] = bytes + fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  entries[0] = (struct Entry){0, 1, 1, .address = &kernel, name};
  // The tool numbers its variables, so that they seem to overlap.
  entries[1] = (struct Entry){0, 1, 1, .address = (void *)2, "factor", sizeof(long)};
  entries[2] = (struct Entry){0, 1, 1, .address = (void *)3, "unused", sizeof(long)};
  descriptor[0] = (void *)1, descriptor[1] = (void *)image;
  descriptor[2] = image[2] = entries, descriptor[3] = image[3] = entries + 3;
  __tgt_register_lib((void *)descriptor);
}

#define CALL(name, parameters) ((int(*) parameters)dlsym(RTLD_DEFAULT, name))

// The kernel writes through a pointer that leaves the replayed memory.
static void replayAs22(void) {
  long result = 21, *memory[] = {&result};
  void *arguments[] = {(void *)0x7000};
  uint64_t offset = 1;
  CHECK_EQ(CALL("__tgt_activate_record_replay",
                (int64_t, uint64_t, void *, _Bool, _Bool, uint64_t *))(0, sizeof memory,
                                                                       arguments[0], 0, 0, &offset),
           0);
  CHECK_EQ(CALL("__tgt_target_kernel_replay", (void *, int64_t, void *, void *, int64_t, void **,
                                               void *, int32_t, int32_t, int32_t, uint64_t))(
               NULL, 0, &kernel, (void *)memory, sizeof memory, arguments, NULL, 1, 1, 1, 0),
           0);
  CHECK_TRUE(result == 42 && offset == 0);
}

// Gives where the memory was put.
static long *replayAs23(long *recorded, const char *folder) {
  long memory[] = {(long)&recorded[1], 6}, factor = 7, output[2] = {0};
  void *arguments[] = {recorded, NULL};
  const struct Entry global = {.name = "factor", .size = sizeof factor, .auxiliary = &factor};
  struct Outcome outcome = {{outcome.path.room, 0, sizeof outcome.path.room}};
  CHECK_EQ(CALL("__tgt_activate_record_replay",
                (int64_t, uint64_t, void *, _Bool, _Bool, _Bool, const char *))(
               0, sizeof memory, recorded, 0, 1, 0, folder),
           0);
  for (int run = 0; run < 2; run++)
    CHECK_EQ(CALL("__tgt_target_kernel_replay",
                  (void *, int64_t, void *, void *, void *, int64_t, const struct Entry *, int32_t,
                   void **, void *, int32_t, int32_t, int32_t, uint32_t, uint64_t,
                   struct Outcome *))(NULL, 0, &kernel, memory, outcome.memory, sizeof memory,
                                      &global, 1, arguments, NULL, 2, 1, 1, 0, 0, &outcome),
             0);
  char path[4096];
  snprintf(path, sizeof path, "%.*s", (int)outcome.path.size, outcome.path.begin);
  FILE *file = fopen(path, "rb");
  CHECK_TRUE(file && fread(output, sizeof output, 1, file) == 1 && outcome.nanoseconds > 0);
  CHECK_TRUE(output[0] == memory[0] && output[1] == 42);
  fclose(file);
  if (outcome.path.begin != outcome.path.room)
    free(outcome.path.begin);
  return outcome.memory;
}

int main(int argc, char **argv) {
  registerImage(argv[1], argc == 3 ? "followOf22" : "followOf23");
  if (argc == 3)
    return replayAs22(), 0;
  enum { kGap = 1 << 30 };
  char *gap = mmap(NULL, kGap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  long *recorded = (long *)(gap + kGap / 2);
  CHECK_TRUE(replayAs23(recorded, argv[3]) != recorded);
  munmap(gap + kGap / 2 - (4 << 20), 8 << 20);
  CHECK_TRUE(replayAs23(recorded, argv[3]) == recorded);
}

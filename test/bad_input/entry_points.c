// The compiler's entry points, given what no correct program leads to. Each does nothing, or stops
// the program with the cause.
// RUN: %compile %link-ferry && %run %t
// REQUIRES: ferry
// REASON: LLVM checks few of these.
#include "Inputs/refusals.h"
#include "compiler_abi.h"

typedef struct {
  uint32_t x, y, z;
} Dimensions;
typedef void OlderDataCall(int64_t, int32_t, void **, void **, int64_t *, int64_t *);
typedef int OlderLaunch(int64_t, void *, int32_t, void **, void **, int64_t *, int64_t *);

DataCall __tgt_target_data_begin_nowait_mapper, __tgt_target_data_end_nowait_mapper,
    __tgt_target_data_update_nowait_mapper;
OlderDataCall __tgt_target_data_begin, __tgt_target_data_end, __tgt_target_data_update;
OlderLaunch __tgt_target, __tgt_target_nowait;
int __tgt_target_kernel_nowait(void *, int64_t, int32_t, int32_t, void *, void *);
void __tgt_push_mapper_component(void *, void *, void *, int64_t, int64_t, void *);
int64_t __tgt_mapper_num_components(void *);
void __tgt_target_nowait_query(void **), __tgt_target_sync(void *, int32_t, void *, void *);
int __tgt_print_device_info(int64_t);
void __tgt_interop_init(void *, int32_t, void **, int32_t, int32_t, int32_t, void *, int32_t);
void __tgt_interop_use(void *, int32_t, void **, int32_t, int32_t, void *, int32_t);
void __tgt_interop_destroy(void *, int32_t, void **, int32_t, int32_t, void *, int32_t);
void *__tgt_interop_get(void *, int32_t, int64_t, int32_t, void *, void *, void *);
int __tgt_interop_use60(void *, void *, void *, void *);
int __tgt_interop_release(void *, void *, void *, void *);
int ompx_interop_add_completion_callback(void *, void (*)(void), void *);
unsigned __llvmPushCallConfiguration(Dimensions, Dimensions, size_t, void *);
unsigned __llvmPopCallConfiguration(Dimensions *, Dimensions *, size_t *, void **);
unsigned llvmLaunchKernel(void *, Dimensions, Dimensions, void *, size_t, void *);

static char data[64];
static char *const kTop = (char *)UINTPTR_MAX;

static void badMaps(void) {
  DataCall *const calls[] = {
      __tgt_target_data_begin_mapper,      __tgt_target_data_end_mapper,
      __tgt_target_data_update_mapper,     __tgt_target_data_begin_nowait_mapper,
      __tgt_target_data_end_nowait_mapper, __tgt_target_data_update_nowait_mapper};
  OlderDataCall *const older[] = {__tgt_target_data_begin, __tgt_target_data_end,
                                  __tgt_target_data_update};
  struct Items one = ITEMS({data, data, 8, TO});
  for (int i = 0; i < 6; i++)
    FATAL("is damaged", calls[i](NULL, -1, 1, NULL, NULL, NULL, NULL, NULL, NULL));
  for (int i = 0; i < 3; i++) {
    FATAL("is damaged", older[i](-1, INT32_MIN, one.bases, one.begins, one.sizes, one.types));
    FATAL("out of range",
          older[i](INT64_C(1) << 32, 1, one.bases, one.begins, one.sizes, one.types));
    FATAL("not a range", dataCall(calls[i], ITEMS({data, data, -8, TO | FROM})));
    FATAL("not a range", dataCall(calls[i], ITEMS({kTop, kTop, 8, TO | FROM})));
  }
  FATAL("null pointer", ENTER({NULL, NULL, 8, TO}));
  FATAL("memory", ENTER({data, data, INT64_MAX, TO}));
  FATAL("memory", ENTER({data, data, INT64_C(1) << 46, TO}));
  FATAL("only 'target update'", ENTER({data, data, 2, TO | NON_CONTIG}));
  struct Location garbled = {0, 2, 0, INT32_MAX, ";;;;;%s%n;-1;;"};
  FATAL("is damaged", calls[0](&garbled, -1, -1, NULL, NULL, NULL, NULL, NULL, NULL));
}

static void badLaunches(void) {
  FATAL("no argument block", __tgt_target_kernel(NULL, -1, 0, 0, data, NULL));
  FATAL("no argument block", __tgt_target_kernel_nowait(NULL, -1, 0, 0, data, NULL));
  struct KernelArguments none = {3}, newer = {UINT32_MAX}, damaged = {3, UINT32_MAX};
  FATAL("have version", __tgt_target_kernel(NULL, -1, 0, 0, data, &newer));
  FATAL("is damaged", __tgt_target_kernel(NULL, -1, 0, 0, data, &damaged));
  FATAL("out of range", __tgt_target_kernel(NULL, INT64_MIN, 0, 0, data, &none));
  FATAL("no registered library", __tgt_target_kernel(NULL, -1, 0, 0, NULL, &none));
  FATAL("no registered library", __tgt_target_kernel(NULL, -1, 0, 0, kTop, &none));
  FATAL("no registered library", __tgt_target(-1, data, 0, NULL, NULL, NULL, NULL));
  FATAL("is damaged", __tgt_target_nowait(-1, data, 1, NULL, NULL, NULL, NULL));
  FATAL("out of range", __tgt_print_device_info(INT64_MAX));

  Dimensions one = {1, 1, 1};
  FATAL("no registered library", llvmLaunchKernel(NULL, one, one, NULL, 0, NULL));
  FATAL("cannot be launched", llvmLaunchKernel(data, one, one, NULL, SIZE_MAX, NULL));
  FATAL("without <<<", __llvmPopCallConfiguration(NULL, NULL, NULL, NULL));
  FATAL("more than 8 deep",
        for (int i = 0; i < 9; i++) __llvmPushCallConfiguration(one, one, 0, 0));
}

static void badInterops(void) {
  void *foreign = data, *object = NULL;
  FATAL("null address", __tgt_interop_init(NULL, 0, NULL, 0, -1, 0, NULL, 0));
  FATAL("null address", __tgt_interop_use(NULL, 0, NULL, -1, 0, NULL, 0));
  FATAL("null address", __tgt_interop_destroy(NULL, 0, NULL, -1, 0, NULL, 0));
  FATAL("list of dependences", __tgt_interop_init(NULL, 0, &object, 0, -1, INT32_MAX, NULL, 0));
  FATAL("not an interop object", __tgt_interop_use(NULL, 0, &foreign, -1, 0, NULL, 0));
  FATAL("not an interop object", __tgt_interop_use60(NULL, kTop, NULL, NULL));
  FATAL("not an interop object", object = __tgt_interop_get(NULL, 1, -1, -1, NULL, NULL, NULL);
        __tgt_interop_release(NULL, object, NULL, NULL);
        __tgt_interop_release(NULL, object, NULL, NULL));
  CHECK_TRUE(ompx_interop_add_completion_callback(foreign, abort, NULL) != 0);
}

static void badLibraries(void) {
  uint64_t nameless[4] = {(uintptr_t)data, 0, 8};
  struct Descriptor damaged[] = {{-1},
                                 {1},
                                 {0, NULL, data + 32, data},
                                 {0, NULL, NULL, (void *)64},
                                 {0, NULL, nameless, nameless + 4}};
  for (int i = 0; i < 5; i++)
    FATAL("is damaged", __tgt_register_lib(&damaged[i]));
  FATAL("fits no layout", __tgt_register_lib(&(struct Descriptor){0, NULL, data, data + 33}));
}

static void harmlessCalls(void) {
  char *cutShort = atPageEnd("\x10\xFF\x10\xAD", 4);
  static struct Image images[3];
  static struct Descriptor library = {3, images};
  images[1] = (struct Image){data + 8, data};
  images[2] = (struct Image){cutShort, cutShort + 4};
  REFUSED((__tgt_register_lib(&library), 1), "wrapper is cut short");
  __tgt_register_lib(NULL);
  __tgt_unregister_lib(NULL);
  __tgt_unregister_lib((void *)kTop);
  __tgt_push_mapper_component(NULL, NULL, NULL, -1, -1, NULL);
  CHECK_EQ(__tgt_mapper_num_components(NULL), 0);
  __tgt_target_nowait_query(NULL);
  __tgt_target_sync(NULL, -1, NULL, NULL);
  __tgt_target_data_begin_mapper(NULL, -1, 0, NULL, NULL, NULL, NULL, NULL, NULL);
  ENTER({NULL, NULL, 8, 0}, {kTop, kTop, 0, TO}, {NULL, NULL, 8, ATTACH}, {kTop, kTop, 8, ATTACH},
        {NULL, NULL, 0, PTR_AND_OBJ | MEMBER_OF(0x7fff)}, {kTop, NULL, 0, PTR_AND_OBJ | LITERAL});
  UPDATE({NULL, NULL, 8, TO}, {kTop, kTop, 0, FROM});
  LEAVE({NULL, NULL, 8, FROM}, {kTop, kTop, 0, FROM});
}

int main(void) {
  badMaps();
  badLaunches();
  badInterops();
  badLibraries();

  REQUIRE_DEVICE();
  int kept = 7;
#pragma omp target enter data map(to : kept)
  kept = 0;
  harmlessCalls();
#pragma omp target exit data map(from : kept)
  CHECK_EQ(kept, 7);
}

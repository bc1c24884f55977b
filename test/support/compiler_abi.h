// The calls that compilers emit, for tests that stand in for a compiler that is not installed.
// Written apart from the runtime's own declarations, so that a mistake there shows.
#pragma once

#include <stdint.h>

enum {
  TO = 0x1,
  FROM = 0x2,
  ALWAYS = 0x4,
  PTR_AND_OBJ = 0x10,
  TARGET_PARAM = 0x20,
  RETURN_PARAM = 0x40,
  PRIVATE = 0x80,
  LITERAL = 0x100,
  ATTACH = 0x4000,
};
#define NON_CONTIG (INT64_C(1) << 44)
#define MEMBER_OF(position) ((int64_t)(position) << 48)

struct Location {
  int32_t reserved, flags, unused, length;
  const char *text;
};

struct KernelArguments {
  uint32_t version, count;
  void **bases, **begins;
  int64_t *sizes, *types;
  void **names, **mappers;
  uint64_t tripCount, flags;
  uint32_t teams[3], threads[3], groupMemory;
};

struct Image {
  void *begin, *end, *entriesBegin, *entriesEnd;
};

struct Descriptor {
  int32_t imageCount;
  struct Image *images;
  void *entriesBegin, *entriesEnd;
};

typedef void DataCall(struct Location *, int64_t device, int32_t count, void **bases, void **begins,
                      int64_t *sizes, int64_t *types, void **names, void **mappers);
DataCall __tgt_target_data_begin_mapper, __tgt_target_data_end_mapper,
    __tgt_target_data_update_mapper;
void __tgt_register_lib(struct Descriptor *);
void __tgt_unregister_lib(struct Descriptor *);
int __tgt_target_kernel(struct Location *, int64_t device, int32_t teams, int32_t threads,
                        void *region, struct KernelArguments *);

// One map entry, and a construct's entries as the parallel arrays that the calls take.
struct Item {
  void *base, *begin;
  int64_t size, type;
};

enum { kMostItems = 32 };
struct Items {
  int count;
  void *bases[kMostItems], *begins[kMostItems];
  int64_t sizes[kMostItems], types[kMostItems];
};

static inline struct Items splitItems(const struct Item *list, int count) {
  struct Items items = {count};
  for (int i = 0; i < count; i++) {
    items.bases[i] = list[i].base, items.begins[i] = list[i].begin;
    items.sizes[i] = list[i].size, items.types[i] = list[i].type;
  }
  return items;
}
#define ITEMS(...)                                                                                 \
  splitItems((struct Item[]){__VA_ARGS__},                                                         \
             sizeof((struct Item[]){__VA_ARGS__}) / sizeof(struct Item))

// Returns the items as the runtime left them, on the default device.
static inline struct Items dataCall(DataCall *call, struct Items items) {
  static struct Location here = {0, 2, 0, 22, ";unknown;unknown;0;0;;"};
  call(&here, -1, items.count, items.bases, items.begins, items.sizes, items.types, 0, 0);
  return items;
}
#define ENTER(...) dataCall(__tgt_target_data_begin_mapper, ITEMS(__VA_ARGS__))
#define LEAVE(...) dataCall(__tgt_target_data_end_mapper, ITEMS(__VA_ARGS__))
#define UPDATE(...) dataCall(__tgt_target_data_update_mapper, ITEMS(__VA_ARGS__))

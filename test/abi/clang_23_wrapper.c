// What the installed clang 23 cannot make, as it links with LLVM 22's tools: an image in a wrapper
// of version 2. Also an entry for another language, a library with no images, and a private
// descriptor.
//
// REQUIRES: host
// REASON: The image is written by hand, for the CPU.
//
// RUN: %cc-plain -shared -fPIC %S/Inputs/version_5_image.c -o %t.image
// RUN: %cc-plain -fopenmp %s -lomptarget -o %t
// RUN: %run %t %t.image

#include "check.h"
#include "compiler_abi.h"

struct Entry {
  uint64_t reserved;
  uint16_t version, kind;
  uint32_t flags;
  void *address;
  const char *name;
  uint64_t size, data;
  void *auxiliary;
};

enum { OPENMP = 1, CUDA = 2 };
static char reveal, foreign; // Region ids.

static struct Entry entries[] = {
    {0, 1, CUDA, 0, &foreign, "notInThisImage", 1},
    {0, 1, OPENMP, 0, &reveal, "reveal"},
};

// As in a real program, the image follows the wrapper that the compiler put around it.
static struct {
  struct {
    uint8_t magic[4];
    uint32_t version;
    uint64_t size, entryOffset, entrySizeOrCount;
  } header;
  struct {
    uint16_t content, kind;
    uint32_t flags;
    uint64_t stringOffset, stringCount, imageOffset, imageSize;
  } entry;
  char strings[72];
  char image[1 << 16];
} __attribute__((aligned(16))) wrapped;

static struct Descriptor *describe(const char *path) {
  FILE *file = fopen(path, "rb");
  CHECK_TRUE(file);
  size_t size = fread(wrapped.image, 1, sizeof wrapped.image, file);
  CHECK_TRUE(feof(file));
  fclose(file);
  size_t offset = sizeof wrapped - sizeof wrapped.image;
  wrapped.header = (typeof(wrapped.header)){{0x10, 0xff, 0x10, 0xad}, 2, offset + size, 32, 1};
  wrapped.entry = (typeof(wrapped.entry)){1, OPENMP, 0, 72, 0, offset, size};

  struct Entry *end = entries + sizeof entries / sizeof *entries;
  static struct Image image;
  static struct Descriptor descriptor;
  image = (struct Image){wrapped.image, wrapped.image + size, entries, end};
  descriptor = (struct Descriptor){1, &image, entries, end};
  return &descriptor;
}

#define VALUE(x) ((struct Item){(void *)(x), (void *)(x), 8, TARGET_PARAM | LITERAL})
#define RESULT(x) ((struct Item){&(x), &(x), sizeof(x), TARGET_PARAM | TO | FROM})

static void launch(struct Items items) {
  items.types[items.count++] = TARGET_PARAM | LITERAL; // The slot for the launch environment.
  struct KernelArguments arguments = {5,           items.count, items.bases,  items.begins,
                                      items.sizes, items.types, .teams = {-1}};
  CHECK_EQ(__tgt_target_kernel(NULL, -1, -1, 0, &reveal, &arguments), 0);
}

// PRIVATE with ATTACH gives the kernel its own pointer or descriptor, translated if it can be.
static void privatePointers(void) {
  int data[8];
  struct {
    int *base;
    long bounds[3];
  } array = {data, {1, 8, 4}}, seen;
  for (long size = 8; size <= (long)sizeof array; size += 24) {
    struct Item private = {&array, data + 2, size, TARGET_PARAM | PRIVATE | ATTACH};
    memset(&seen, 0, sizeof seen);
    launch(ITEMS(RESULT(seen), private, VALUE(size)));
    CHECK_TRUE(memcmp(&seen, &array, size) == 0);

    ENTER({data, data + 2, 16, 0});
    launch(ITEMS(RESULT(seen), private, VALUE(size)));
    CHECK_TRUE(seen.base + 2 == omp_get_mapped_ptr(data + 2, 0));
    CHECK_TRUE(memcmp(seen.bounds, array.bounds, size - 8) == 0);
    CHECK_TRUE(array.base == data && !isPresent(&array));
    LEAVE({data, data + 2, 16, 0});
    CHECK_TRUE(!isPresent(data + 2));
  }
}

// text[1:2][2:2] of char[4][8]. With one-byte elements, only the wrapper's version tells whether
// the offsets count elements or bytes.
static void stridedBytes(void) {
  char text[4][8];
  memset(text, 1, sizeof text);
  ENTER({text, text, sizeof text, TO});
  memset(text, 0, sizeof text);
  uint64_t section[][3] = {{8, 2, 8}, {2, 2, 1}, {0, 1, 1}};
  UPDATE({text, section, 3, FROM | NON_CONTIG});
  for (int row = 0; row < 4; row++)
    for (int column = 0; column < 8; column++)
      CHECK_EQ(text[row][column], (row == 1 || row == 2) && column / 2 == 1);
  LEAVE({text, text, sizeof text, 0});
}

int main(int argc, char **argv) {
  CHECK_EQ(argc, 2);
  struct Descriptor empty = {0}, *descriptor = describe(argv[1]);
  __tgt_register_lib(&empty);
  __tgt_register_lib(descriptor);
  CHECK_EQ(omp_get_num_devices(), kCpuDevices);
  CHECK_TRUE(!isPresent(&foreign));
  privatePointers();
  stridedBytes();
  __tgt_unregister_lib(descriptor);
  __tgt_unregister_lib(&empty);
}

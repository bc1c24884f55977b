// A block whose address the program has held is neither reused nor given back while the program's
// own CUDA work still reads it. Other blocks cost no wait.
//
// REQUIRES: cuda && fake-gpu && ferry
// UNSUPPORTED: checking
// REASON: The fake CUDA driver runs queued work as late as it may, and counts waits. The checker adds waits of its own.
//
// RUN: %compile -L%drivers -lcuda %link-ferry -lFerryOffload
// RUN: env FAKE_DRIVER_DEVICES=2 %run %t
// RUN: env FAKE_DRIVER_DEVICES=2 FERRY_CACHE_LIMIT=0 %run %t
// RUN: env FAKE_DRIVER_DEVICES=2 LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0 %run %t

#include "../offload/Inputs/ol_check.h"

#include <semaphore.h>

long fakeDriverCount(const char *name);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuStreamCreate(void **stream, unsigned flags);
int cuStreamSynchronize(void *stream);
int cuMemHostAlloc(void **address, size_t size, unsigned flags);
int cuMemcpyAsync(void *to, const void *from, size_t size, void *stream);

enum { kLarge = 9 << 20, kMedium = 400000, kSmall = 64, kPinnedPortable = 1, kNonBlocking = 1 };
enum { kOld = 1, kNew = 2 };

static void *stream;
static char *result;
static char *bytes, *others;
static ol_device_handle_t gpu;

// Stands for a call of cuBLAS.
static void readLater(const void *address) {
  *result = 0;
  CHECK_EQ(cuMemcpyAsync(result, address, 1, stream), 0);
}

static void fill(void *block) { CHECK_TRUE(omp_target_memset(block, kOld, 1, 0)); }

static void fromTargetAlloc(size_t size) {
  void *block = omp_target_alloc(size, 0);
  fill(block), readLater(block);
  omp_target_free(block, 0);
}

static void fromAllocator(size_t size, omp_allocator_handle_t allocator) {
  char *block = omp_alloc(size, allocator);
  if (allocator == llvm_omp_target_device_mem_alloc)
    fill(block);
  else
    *block = kOld;
  readLater(block);
  omp_free(block, allocator);
  if (allocator == llvm_omp_target_device_mem_alloc)
    return;
  block = omp_alloc(size, allocator);
  *block = kNew;
  omp_free(block, allocator);
}
static void fromDeviceAllocator(size_t n) { fromAllocator(n, llvm_omp_target_device_mem_alloc); }
static void fromHostAllocator(size_t n) { fromAllocator(n, llvm_omp_target_host_mem_alloc); }
static void fromSharedAllocator(size_t n) { fromAllocator(n, llvm_omp_target_shared_mem_alloc); }

static void fromOlMemAlloc(size_t size) {
  void *block = allocate(gpu, OL_ALLOC_TYPE_DEVICE, size);
  fill(block), readLater(block);
  OK(olMemFree(block));
}

static void fromUseDevicePtr(size_t size) {
  char *data = bytes;
#pragma omp target data map(to : data[0 : size]) use_device_ptr(data)
  readLater(data);
}

static void fromBaseOfSection(size_t size) {
  char *base = bytes - kLarge;
#pragma omp target enter data map(to : base[kLarge : size])
#pragma omp target data use_device_ptr(base)
  readLater(base + kLarge);
#pragma omp target exit data map(delete : base[kLarge : size])
}

static void fromUseDeviceAddrAmongOthers(size_t size) {
  char before[8], array[8] = {kOld}, *after = others;
#pragma omp target enter data map(to : before, array, after[0 : size])
#pragma omp target data use_device_addr(array)
  readLater(array);
#pragma omp target exit data map(delete : array)
#pragma omp target exit data map(delete : before, after[0 : size])
}

static void fromMappedPtr(size_t size) {
  char *data = bytes;
#pragma omp target data map(to : data[0 : size])
  readLater(omp_get_mapped_ptr(data + size - 1, 0));
}

typedef struct Node {
  struct Node *next;
  char *data;
} Node;

// Follows a pointer on the device, as a kernel that was given the structure would.
static void *pointerAt(void *cell) {
  void *value = NULL;
  omp_target_memcpy(&value, cell, sizeof value, 0, 0, omp_get_initial_device(), 0);
  return value;
}

static void throughAttachedPointers(size_t size, int isHeldFirst) {
  Node second = {NULL, bytes}, first = {&second, NULL}, *onDevice = NULL;
#pragma omp target enter data map(to : first)
  if (isHeldFirst)
    onDevice = omp_get_mapped_ptr(&first, 0);
#pragma omp target enter data map(to : first.next[0 : 1])
#pragma omp target enter data map(to : second.data[0 : size])
  if (!isHeldFirst)
    onDevice = omp_get_mapped_ptr(&first, 0);
  readLater(pointerAt(&((Node *)pointerAt(&onDevice->next))->data));
#pragma omp target exit data map(delete : second.data[0 : size])
#pragma omp target exit data map(delete : second, first)
}
static void throughOlderPointers(size_t size) { throughAttachedPointers(size, 0); }
static void throughNewerPointers(size_t size) { throughAttachedPointers(size, 1); }

#pragma omp begin declare target
Node globalNode;
#pragma omp end declare target

static void throughAGlobal(size_t size) {
  globalNode.data = bytes;
#pragma omp target enter data map(to : globalNode.data[0 : size])
  readLater(pointerAt(&((Node *)omp_get_mapped_ptr(&globalNode, 0))->data));
#pragma omp target exit data map(delete : globalNode.data[0 : size])
}

static void overwriteWhatIsFree(size_t size) {
  char *data = others;
#pragma omp target data map(to : data[0 : size])
  {
  }
  void *block = omp_target_alloc(size, 0);
  omp_target_memset(block, kNew, size, 0);
  omp_target_free(block, 0);
}

static void everyWayIsSafe(void) {
  void (*ways[])(size_t) = {
      fromTargetAlloc, fromDeviceAllocator,  fromHostAllocator,    fromSharedAllocator,
      fromOlMemAlloc,  fromUseDevicePtr,     fromBaseOfSection,    fromUseDeviceAddrAmongOthers,
      fromMappedPtr,   throughOlderPointers, throughNewerPointers, throughAGlobal};
  size_t sizes[] = {kSmall, kMedium, kLarge};
  for (size_t way = 0; way < sizeof ways / sizeof *ways; way++)
    for (int i = 0; i < 3; i++) {
      ways[way](sizes[i]);
      overwriteWhatIsFree(sizes[i]);
      // The fake ends the program if a block that queued work uses goes back to it.
      CHECK_EQ(omp_pause_resource(omp_pause_soft, 0), 0);
      CHECK_EQ(cuStreamSynchronize(stream), 0);
      CHECK(*result == kOld, "way %zu read %d from %zu bytes", way, *result, sizes[i]);
    }
}

static void otherBlocksDoNotWait(void) {
  char *held = bytes;
#pragma omp target data map(to : held[0 : kSmall]) use_device_ptr(held)
  {
    Node node = {NULL, others};
    long before = fakeDriverCount("waits");
    for (int round = 0; round < 10; round++) {
#pragma omp target data map(alloc : node.data[0 : kLarge])
      {
      }
    }
    CHECK(fakeDriverCount("waits") - before <= 10, "only each attachment is awaited");
    char *data = others;
    before = fakeDriverCount("waits");
#pragma omp target data map(alloc : data[0 : kLarge])
    {
    }
    CHECK_EQ(fakeDriverCount("waits"), before);
  }
}

static void smallBlocksShareAWait(void) {
  long waits = fakeDriverCount("waits"), blocks = fakeDriverCount("device-blocks");
  for (int round = 0; round < 10000; round++)
    omp_target_free(omp_target_alloc(1000, 0), 0);
  CHECK_TRUE(fakeDriverCount("waits") - waits < 500);
  CHECK_TRUE(fakeDriverCount("device-blocks") - blocks < 4);
}

static void awaitGo(void *go) { sem_wait(go); }

// Waiting for the whole device would never end here.
static void freeingWaitsForNoHostFunction(void) {
  ol_queue_handle_t queue;
  sem_t go;
  sem_init(&go, 0, 0);
  OK(olCreateQueue(gpu, &queue));
  OK(olLaunchHostFunction(queue, awaitGo, &go));
  omp_target_free(omp_target_alloc(kLarge, 0), 0);
  sem_post(&go);
  OK(olSyncQueue(queue));
  OK(olDestroyQueue(queue));
}

static void anotherGpuIsAwaited(void) {
  void *context = NULL;
  CHECK_EQ(fakeDriverCount("contexts"), 1);
  CHECK_EQ(cuDevicePrimaryCtxRetain(&context, 1), 0);
  CHECK_EQ(cuCtxSetCurrent(context), 0);
  CHECK_EQ(cuStreamCreate(&stream, kNonBlocking), 0);
  fromHostAllocator(kLarge);
  CHECK_EQ(cuStreamSynchronize(stream), 0);
  CHECK_EQ(*result, kOld);
}

int main(void) {
  REQUIRE_DEVICE();
  startOl();
  gpu = firstGpu();
  bytes = memset(malloc(kLarge), kOld, kLarge), others = memset(malloc(kLarge), kNew, kLarge);
  CHECK_EQ(cuMemHostAlloc((void **)&result, 1, kPinnedPortable), 0);
  CHECK_EQ(cuStreamCreate(&stream, kNonBlocking), 0);
  otherBlocksDoNotWait();
  everyWayIsSafe();

  omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop)
  stream = omp_get_interop_ptr(interop, omp_ipr_targetsync, NULL);
  everyWayIsSafe();
#pragma omp interop destroy(interop)

  if (!getenv("FERRY_CACHE_LIMIT") && !getenv("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD"))
    smallBlocksShareAWait();
  freeingWaitsForNoHostFunction();
  anotherGpuIsAwaited();
}

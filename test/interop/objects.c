// An interop object describes its device, honours dependences, and on a GPU gives the driver's own
// handles. The omp_get_interop_* calls reach Ferry through libomp's forwarders.
// RUN: %compile %link-ferry && %run %t
// RUN: env OMP_TARGET_OFFLOAD=disabled %run %t none
// REQUIRES: ferry
// REASON: LLVM gives no object on a CPU device, and skips the dependences there.
#include "check.h"
#include "compiler_abi.h"

#include <dlfcn.h>
#include <unistd.h>

enum { kCuda = 1, kCudaDriver = 2, kLevelZero = 6, kHsa = 7, kAmd = 1, kNvidia = 11 };

static omp_intptr_t integer(omp_interop_t object, omp_interop_property_t property, int expected) {
  int code = 99;
  omp_intptr_t value = omp_get_interop_int(object, property, &code);
  CHECK(code == expected, "property %d gave code %d", property, code);
  return value;
}

static void *pointer(omp_interop_t object, omp_interop_property_t property, int expected) {
  int code = 99;
  void *value = omp_get_interop_ptr(object, property, &code);
  CHECK(code == expected, "property %d gave code %d", property, code);
  return value;
}

static void *driverFunction(const char *library, const char *name) {
  void *function = dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), name);
  CHECK(function, "%s is not loaded", name);
  return function;
}

// Work that the program puts on the stream is complete after `use`.
static void usesCuda(omp_interop_t object) {
  CHECK_EQ(integer(object, omp_ipr_vendor, omp_irc_success), kNvidia);
  CHECK_EQ(integer(object, omp_ipr_device, omp_irc_success), 0);
  int (*setContext)(void *) = driverFunction("libcuda.so.1", "cuCtxSetCurrent");
  int (*fill)(void *, unsigned, size_t, void *) =
      driverFunction("libcuda.so.1", "cuMemsetD32Async");
  int device = omp_get_default_device(), value = 0;
  int *onDevice = omp_target_alloc(sizeof value, device);
  CHECK_EQ(setContext(pointer(object, omp_ipr_device_context, omp_irc_success)), 0);
  for (int round = 1; round <= 2; round++) {
    CHECK_EQ(fill(onDevice, round, 1, pointer(object, omp_ipr_targetsync, omp_irc_success)), 0);
#pragma omp interop use(object)
#pragma omp target is_device_ptr(onDevice) map(from : value)
    value = *onDevice;
    CHECK_EQ(value, round);
  }
  omp_target_free(onDevice, device);
}

static void usesHsa(omp_interop_t object) {
  const char *library = "libhsa-runtime64.so.1";
  int (*agentInfo)(void *, int, void *) = driverFunction(library, "hsa_agent_get_info");
  uint64_t (*readIndex)(void *) = driverFunction(library, "hsa_queue_load_read_index_scacquire");
  char name[64];
  CHECK_EQ(integer(object, omp_ipr_vendor, omp_irc_success), kAmd);
  CHECK_EQ(agentInfo(pointer(object, omp_ipr_device, omp_irc_success), 0, name), 0);
  CHECK(strncmp(name, "gfx", 3) == 0, "the agent is %s", name);
  CHECK_TRUE(readIndex(pointer(object, omp_ipr_targetsync, omp_irc_success)) < UINT32_MAX);
}

static void describes(void) {
  omp_interop_t object = omp_interop_none;
#pragma omp interop init(target, targetsync : object)
  int code;
  CHECK_EQ(integer(object, omp_ipr_device_num, omp_irc_success), omp_get_default_device());
  CHECK_TRUE(omp_get_interop_str(object, omp_ipr_vendor_name, &code) && code == omp_irc_success);
  CHECK_EQ(strcmp(omp_get_interop_name(object, omp_ipr_device_context), "device_context"), 0);
  CHECK_EQ(strcmp(omp_get_interop_type_desc(object, omp_ipr_device_num), "int"), 0);
  CHECK_TRUE(!omp_get_interop_name(object, 0) && !omp_get_interop_type_desc(object, -10));
  CHECK_TRUE(strstr(omp_get_interop_rc_desc(object, omp_irc_out_of_range), "range"));
  CHECK_EQ(omp_get_num_interop_properties(object), 0);
  integer(object, 0, omp_irc_out_of_range);
  integer(object, omp_ipr_vendor_name, omp_irc_type_str);
  pointer(object, omp_ipr_device_num, omp_irc_type_int);
  pointer(object, omp_ipr_platform, omp_irc_no_value);

  int runtime = integer(object, omp_ipr_fr_id, TEST_ON_GPU ? omp_irc_success : omp_irc_no_value);
  if (runtime == kCuda) {
    usesCuda(object);
  } else if (runtime == kHsa) {
    usesHsa(object);
  } else {
    CHECK_TRUE(!TEST_ON_GPU);
    pointer(object, omp_ipr_targetsync, omp_irc_no_value);
  }
#pragma omp interop destroy(object)
  CHECK_TRUE(object == omp_interop_none);
  integer(object, omp_ipr_device_num, omp_irc_empty);
}

// A task that is still running when the next directive starts.
#define SLOWLY_SET(variable, value)                                                                \
  _Pragma("omp task depend(out : written) shared(written)") {                                      \
    usleep(20000);                                                                                 \
    variable = value;                                                                              \
  }

// On the primary thread, as libomp 19 aborts when a worker waits for dependences under a tool such
// as Archer.
static void honoursDependences(int expectsObject) {
#pragma omp parallel num_threads(2)
#pragma omp masked
  {
    int written = 0;
    omp_interop_t object;
    SLOWLY_SET(written, 1)
#pragma omp interop init(targetsync : object) depend(in : written)
    CHECK_TRUE(written == 1 && (object != omp_interop_none) == expectsObject);
    SLOWLY_SET(written, 2)
#pragma omp interop use(object) depend(in : written)
    CHECK_EQ(written, 2);
    SLOWLY_SET(written, 3)
#pragma omp interop destroy(object) depend(in : written)
    CHECK_EQ(written, 3);
  }
}

// The OpenMP 6.0 entry points, which no clang calls yet.
struct Preference {
  int32_t runtime;
  uint32_t attributes;
  int64_t vendorBits;
};
struct Context {
  uint32_t version, flags;
  int32_t thread;
};
struct Dependence {
  void *address;
  size_t size;
  uint8_t kind;
};
struct Dependences {
  int32_t count, noAliasCount;
  struct Dependence *list, *noAliasList;
};
omp_interop_t __tgt_interop_get(struct Location *, int32_t type, int64_t device, int32_t count,
                                struct Preference *, struct Context *, struct Dependences *);
int __tgt_interop_use60(struct Location *, omp_interop_t, struct Context *, struct Dependences *);
int __tgt_interop_release(struct Location *, omp_interop_t, struct Context *, struct Dependences *);
int ompx_interop_add_completion_callback(omp_interop_t, void (*)(omp_interop_t, void *), void *);
void __tgt_target_sync(struct Location *, int thread, void *task, void *event);
int __kmpc_global_thread_num(struct Location *);

static void count(omp_interop_t object, void *counter) { ++*(int *)counter; }

static void newerForms(void) {
  enum { kTarget, kTargetSync, kImplicit = 1 };
  struct Context context = {0, 0, __kmpc_global_thread_num(NULL)};
  struct Preference preferences[] = {{kLevelZero}, {kCudaDriver}, {kCuda}};
  int written = 0, calls = 0;
  struct Dependences dependences = {1, 0, &(struct Dependence){&written, sizeof written, 1}};

  SLOWLY_SET(written, 1)
  omp_interop_t object =
      __tgt_interop_get(NULL, kTarget, -1, 3, preferences, &context, &dependences);
  CHECK_TRUE(object && written == 1);
  pointer(object, omp_ipr_targetsync, omp_irc_no_value);
  if (omp_get_interop_int(object, omp_ipr_vendor, NULL) == kNvidia)
    CHECK_EQ(strcmp(omp_get_interop_str(object, omp_ipr_fr_name, NULL), "cuda_driver"), 0);
  CHECK_EQ(ompx_interop_add_completion_callback(object, count, &calls), 0);
  SLOWLY_SET(written, 2)
  CHECK_EQ(__tgt_interop_use60(NULL, object, &context, &dependences), 0);
  CHECK_TRUE(written == 2 && calls == 1);
  SLOWLY_SET(written, 3)
  CHECK_EQ(__tgt_interop_release(NULL, object, &context, &dependences), 0);
  CHECK_TRUE(written == 3 && calls == 1);

  // An implicit object is the thread's own, and a barrier or a taskwait completes its work.
  context.flags = kImplicit;
  object = __tgt_interop_get(NULL, kTargetSync, -1, 0, NULL, &context, NULL);
  CHECK_TRUE(object && object == __tgt_interop_get(NULL, kTargetSync, -1, 0, NULL, &context, NULL));
  ompx_interop_add_completion_callback(object, count, &calls);
  __tgt_target_sync(NULL, context.thread, NULL, NULL);
  CHECK_EQ(calls, 2);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    honoursDependences(0);
    return 0;
  }
  REQUIRE_DEVICE();
  describes();
  honoursDependences(1);
#pragma omp parallel num_threads(2)
#pragma omp masked
  newerForms();
}

// A tool sees the same device events on Ferry as on LLVM 22, in the plain and in the EMI form. The
// tool prints what both must agree on, and checks the rest: the differences that
// docs/tools-interface.md lists, and that ids and data pair up.
// RUN: %compile %with-cpu
// RUN: %run %t | tee %t.plain | FileCheck %s
// RUN: env EMI=1 %run %t | tee %t.emi | FileCheck %s
// RUN: %if host && clang-22 && ferry %{ %run-on-llvm %t | diff - %t.plain %}
// RUN: %if host && clang-22 && ferry %{ env EMI=1 %run-on-llvm %t | diff - %t.emi %}
// RUN: env OMP_TOOL=disabled %run %t | count 0
// UNSUPPORTED: llvm && gpu
// REASON: LLVM numbers its CPU devices first.
//
// CHECK: device initialize 0
// CHECK: device initialize 3 generic-64bit
// CHECK: device load 0 ELF
// CHECK-NEXT: target begin on 0
// CHECK-NEXT: alloc array@host -> @0, 400 bytes
// CHECK-NEXT: to-device array@host -> @0, 400 bytes
// CHECK-NEXT: submit 1 teams
// CHECK-NEXT: from-device @0 -> array@host, 400 bytes
// CHECK-NEXT: delete @0
// CHECK-NEXT: target end on 0
// CHECK-NEXT: device load 1 ELF
// CHECK-NEXT: enter begin on 1
// CHECK: submit 2 teams
// CHECK: update begin on 1
// CHECK-NEXT: from-device @1 -> array@host, 40 bytes
// CHECK: exit begin on 1
// CHECK: alloc @host -> @0, 64 bytes
// CHECK: associate array@host -> @0, 64 bytes
// CHECK-NEXT: disassociate array@host -> @0
// CHECK: device finalize 0
// CHECK: tool finalize
#include "Inputs/tool.h"

#include <dlfcn.h>

static int array[100], isFerry, isNowait, openOperations;
static ompt_id_t openTarget, lastTarget, lastId;

static const char *endpointName(ompt_scope_endpoint_t endpoint) {
  return endpoint == ompt_scope_begin ? "begin" : "end";
}

static void checkCaller(const void *returnAddress) {
  extern const char __executable_start[], etext[];
  CHECK(returnAddress > (void *)__executable_start && returnAddress < (void *)etext,
        "the return address, %p, is not in the program", returnAddress);
}

static void printPlace(const void *address, int device) {
  printf("%s@", address == array ? "array" : "");
  device == omp_get_initial_device() ? printf("host") : printf("%d", device);
}

static void initialized(int device, const char *type, ompt_device_t *handle,
                        ompt_function_lookup_t lookup, const char *documentation) {
  printf("device initialize %d %s\n", device, type);
}

static void finalized(int device) { printf("device finalize %d\n", device); }

static void loaded(int device, const char *file, int64_t offset, void *inFile, size_t bytes,
                   void *onHost, void *onDevice, uint64_t module) {
  printf("device load %d %.3s, %zu bytes\n", device, (char *)onHost + 1, bytes);
}

static void printTarget(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                        ompt_data_t *task, const void *caller) {
  static const char *const kKinds[] = {"", "target", "enter", "exit", "update"};
  checkCaller(caller);
  CHECK_TRUE(task && (kind >= ompt_target_nowait) == (isFerry && isNowait));
  printf("%s %s on %d\n", kKinds[kind % 8], endpointName(endpoint), device);
}

static void printData(ompt_target_data_op_t operation, void *source, int sourceDevice,
                      void *destination, int destinationDevice, size_t bytes, const void *caller) {
  static const char *const kOperations[] = {"",       "alloc",     "to-device",   "from-device",
                                            "delete", "associate", "disassociate"};
  checkCaller(caller);
  printf("  %s ", kOperations[operation]);
  printPlace(source, sourceDevice);
  if (operation != ompt_target_data_delete) {
    printf(" -> ");
    printPlace(destination, destinationDevice);
    CHECK_TRUE(destination || !isFerry);
  }
  if (operation == ompt_target_data_delete || operation == ompt_target_data_disassociate)
    CHECK_EQ(bytes != 0, isFerry);
  else
    printf(", %zu bytes", bytes);
  puts("");
}

// LLVM gives the id 0 to a construct that begins with `target data`.
static void target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                   ompt_data_t *task, ompt_id_t id, const void *caller) {
  CHECK_TRUE(endpoint == ompt_scope_begin ? id == ++lastTarget || !isFerry : id == openTarget);
  openTarget = endpoint == ompt_scope_begin ? id : 0;
  printTarget(kind, endpoint, device, task, caller);
}

static void checkIds(ompt_id_t target, ompt_id_t id) {
  CHECK_TRUE(target == openTarget && id > lastId);
  lastId = id;
}

static void dataOperation(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t operation,
                          void *source, int sourceDevice, void *destination, int destinationDevice,
                          size_t bytes, const void *caller) {
  checkIds(target, id);
  printData(operation, source, sourceDevice, destination, destinationDevice, bytes, caller);
}

static void submit(ompt_id_t target, ompt_id_t id, unsigned teams) {
  checkIds(target, id);
  printf("  submit %u teams\n", teams);
}

static void targetEmi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                      ompt_data_t *task, ompt_data_t *targetTask, ompt_data_t *data,
                      const void *caller) {
  CHECK_TRUE(targetTask && data->value == openTarget);
  openTarget = data->value = endpoint == ompt_scope_begin ? ++lastId : 0;
  printTarget(kind, endpoint, device, task, caller);
}

// What the tool writes at an operation's begin comes back at its end.
static int isEnd(ompt_scope_endpoint_t endpoint, const ompt_data_t *target, ompt_id_t *id) {
  CHECK_EQ(target->value, openTarget);
  if (endpoint == ompt_scope_begin)
    *id = ++lastId;
  CHECK_EQ(*id, lastId);
  openOperations += endpoint == ompt_scope_begin ? 1 : -1;
  CHECK_EQ(openOperations, endpoint == ompt_scope_begin);
  return endpoint == ompt_scope_end;
}

static void dataOperationEmi(ompt_scope_endpoint_t endpoint, ompt_data_t *targetTask,
                             ompt_data_t *data, ompt_id_t *id, ompt_target_data_op_t operation,
                             void *source, int sourceDevice, void *destination,
                             int destinationDevice, size_t bytes, const void *caller) {
  if (isEnd(endpoint, data, id))
    printData(operation, source, sourceDevice, destination, destinationDevice, bytes, caller);
}

static void submitEmi(ompt_scope_endpoint_t endpoint, ompt_data_t *data, ompt_id_t *id,
                      unsigned teams) {
  if (isEnd(endpoint, data, id))
    printf("  submit %u teams\n", teams);
}

static void registerCallbacks(void) {
  isFerry = dlsym(dlopen(NULL, RTLD_LAZY), "ferry_version") != NULL;
  SET_CALLBACK(device_initialize, initialized);
  SET_CALLBACK(device_finalize, finalized);
  SET_CALLBACK(device_load, loaded);
  if (getenv("EMI")) {
    SET_CALLBACK(target_emi, targetEmi);
    SET_CALLBACK(target_data_op_emi, dataOperationEmi);
    SET_CALLBACK(target_submit_emi, submitEmi);
  } else {
    SET_CALLBACK(target, target);
    SET_CALLBACK(target_data_op, dataOperation);
    SET_CALLBACK(target_submit, submit);
  }
}

static void toolFinalized(void) { puts("tool finalize"); }

static void runConstructs(void) {
#pragma omp target map(array)
  array[0]++;
#pragma omp target data map(to : array) device(1)
  {
#pragma omp target teams num_teams(2) device(1)
    array[omp_get_team_num()]++;
#pragma omp target update from(array[0 : 10]) device(1)
  }

  int copied[10] = {0};
  isNowait = 1;
#pragma omp target teams firstprivate(copied) nowait
  copied[0]++;
#pragma omp taskwait
  isNowait = 0;

  struct {
    int *pointer;
    long more;
  } holder = {array};
#pragma omp target map(to : holder) map(holder.pointer[0 : 2]) map(alloc : copied)
  holder.pointer[0] += sizeof copied;
#pragma omp target device(omp_get_initial_device())
  array[0]++;
}

static void callRoutines(void) {
  int host = omp_get_initial_device();
  void *block = omp_target_alloc(64, 0), *onHost = omp_target_alloc(64, host);
  omp_target_memcpy(block, array, 64, 0, 0, 0, host);
  omp_target_memcpy(onHost, array, 64, 0, 0, host, host);
  omp_target_memcpy(array, block, 64, 0, 0, host, 0);
  omp_target_memset(block, 0, 64, 0);
  omp_target_associate_ptr(array, block, 64, 0, 0);
  omp_target_disassociate_ptr(array, 0);
  omp_target_free(block, 0);
  omp_target_free(onHost, host);
}

int main(void) {
  runConstructs();
  callRoutines();
}

// A kernel that calls the host as the GPU libc does is answered while it runs. One that uses LLVM
// 19's protocol ends the program, and one that only holds that client runs.
//
// REQUIRES: gpu && ferry
// REASON: a CPU device uses the host's libc
//
// RUN: %compile-and-run | FileCheck %s
// RUN: sh -c '%run %t exit; test $? = 3'
// RUN: %compile -DOLD && %run %t quiet
// RUN: not --crash %run %t 2>&1 | FileCheck %s --check-prefix=OLD
//
// CHECK: from the device
// CHECK-NEXT: from the host
// OLD: ferry: error: a kernel called the host through LLVM 19's GPU libc

#include "check.h"

enum { kExit = 'c' << 24 | 1, kWriteLine = 'c' << 24 | 5, kMalloc = 'c' << 24 | 10 };

#pragma omp begin declare target
struct Client {
  uint32_t portCount;
  volatile uint32_t *inbox, *outbox;
  uint64_t *headers, *packets;
  uint32_t locks[128];
};

#ifdef OLD
struct Client client;
struct Client *__llvm_libc_rpc_client = &client;
#else
#define client __llvm_rpc_client
struct Client client;
#endif

static void fence(void) {
#ifdef __NVPTX__
  __nvvm_membar_sys();
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

// Sends the first packet of the first port, which the caller has filled in.
static void send(uint32_t opcode) {
  client.headers[0] = 1;
  client.headers[1] = opcode;
  fence();
  *client.outbox = !*client.outbox;
}

static uint64_t ask(uint32_t opcode) {
  send(opcode);
  while (*client.inbox != *client.outbox) {
  }
  fence();
  return client.packets[0];
}
#pragma omp end declare target

int main(int count, char **arguments) {
  REQUIRE_DEVICE();
  if (count > 1 && strcmp(arguments[1], "quiet") == 0)
    return 0;
  int value = 0;
#pragma omp target map(from : value)
  {
    client.packets[0] = 15;
    __builtin_memcpy(client.packets + 1, "from the device", 15);
    ask(kWriteLine);
    client.packets[0] = sizeof(int);
    volatile int *block = (int *)ask(kMalloc);
    *block = 42;
    value = *block;
    if (count > 1) {
      ask(kExit);
      client.packets[0] = 3;
      send(kExit);
    }
  }
  puts("from the host");
  CHECK_EQ(value, 42);
}

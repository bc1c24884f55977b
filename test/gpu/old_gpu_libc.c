// A kernel that calls the host through LLVM 19's GPU libc ends the program, and an image that only
// holds that client runs. Debian has no such libc, so the client is made by hand.
//
// REQUIRES: gpu && ferry
// REASON: a CPU device uses the host's libc
//
// RUN: %compile && %run %t quiet
// RUN: not --crash %run %t 2>&1 | FileCheck %s
// CHECK: ferry: error: a kernel called the host through LLVM 19's GPU libc

#include "check.h"

#pragma omp begin declare target
struct Client {
  uint32_t portCount;
  volatile uint32_t *inbox, *outbox;
  uint64_t *headers, *packets;
  uint32_t locks[128];
} client;
struct Client *__llvm_libc_rpc_client = &client;
#pragma omp end declare target

int main(int count, char **arguments) {
  REQUIRE_DEVICE();
  if (count > 1 && strcmp(arguments[1], "quiet") == 0)
    return 0;
#pragma omp target
  {
    *client.outbox = 1;
    while (*client.inbox != *client.outbox) {
    }
  }
}

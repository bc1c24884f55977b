// A program's callback gets each request first, in the layout of LLVM 22's rpc.h, and may decline.
// REQUIRES: gpu && clang-22 && ferry
// REASON: Only clang 22 has the GPU libc here, and LLVM 22 lacks the entry point.
// RUN: %cc-gpu-libc %s -o %t && %run %t | grep -x "declined"
#include "check.h"

#include <dlfcn.h>

#pragma omp begin declare target
extern FILE *stdout; // NOLINT(readability-redundant-declaration)
#pragma omp end declare target

struct Port {
  struct {
    uint32_t portCount, *inbox, *outbox;
    struct {
      uint64_t laneMask;
      uint32_t opcode;
    } *headers;
    uint64_t (*packets)[8];
  } *process;
  uint64_t laneMask;
  uint32_t laneCount, index, ownFlag;
  _Bool hasReceived, ownsPackets;
};

static unsigned answerAtEnd(void *raw, unsigned laneCount) {
  enum { kIsAtEnd = 'c' << 24 | 14, kUnhandled = 0x1001 };
  struct Port *port = raw;
  if (port->process->headers[port->index].opcode != kIsAtEnd)
    return kUnhandled;
  CHECK_TRUE(port->process->inbox[port->index] != port->ownFlag && laneCount == port->laneCount);
  port->process->packets[port->index * laneCount + __builtin_ctzll(port->laneMask)][0] = 77;
  __atomic_store_n(&port->process->outbox[port->index], port->ownFlag ^= 1, __ATOMIC_RELEASE);
  port->ownsPackets = 0;
  return 0;
}

int main(void) {
  ((void (*)(void *))dlsym(RTLD_DEFAULT, "__tgt_register_rpc_callback"))(answerAtEnd);
  long first = 0, second = 0;
#pragma omp target map(first, second)
  {
    first = feof(stdout);
    puts("declined");
    second = feof(stdout);
  }
  CHECK_TRUE(first == 77 && second == 77);
}

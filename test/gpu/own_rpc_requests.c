// A program's callback gets each request first, in the layout of LLVM 22's rpc.h, and may decline.
// REQUIRES: gpu && clang-22 && ferry
// REASON: Only clang 22 has the GPU libc here, and LLVM 22 lacks the entry point.
// RUN: %cc-gpu-libc %s -o %t && %run %t | grep -x "declined"
// RUN: %run %t %lib/libFerryOffload.so | grep -x "declined"
#include "check.h"

#include <dlfcn.h>
#include <ferry/OffloadAPI.h>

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

static unsigned neverAsked(void *port, unsigned laneCount) { CHECK(0, "%p %u", port, laneCount); }

static void *library;
#define OL(name, ...) CHECK_TRUE(!((__typeof__(&name))dlsym(library, #name))(__VA_ARGS__))

// The host's platform has a callback that no GPU's request must reach.
static bool registerWithPlatform(ol_device_handle_t device, void *wanted) {
  ol_device_type_t type;
  ol_platform_handle_t platform;
  OL(olGetDeviceInfo, device, OL_DEVICE_INFO_TYPE, sizeof type, &type);
  OL(olGetDeviceInfo, device, OL_DEVICE_INFO_PLATFORM, sizeof(void *), (void *)&platform);
  if (type == *(ol_device_type_t *)wanted)
    OL(olPlatformRegisterRPCCallback, platform,
       type == OL_DEVICE_TYPE_GPU ? answerAtEnd : neverAsked);
  return true;
}

int main(int argc, char **argv) {
  if (argc > 1) {
    library = dlopen(argv[1], RTLD_NOW);
    OL(olInit);
    OL(olIterateDevices, registerWithPlatform, &(ol_device_type_t){OL_DEVICE_TYPE_HOST});
    OL(olIterateDevices, registerWithPlatform, &(ol_device_type_t){OL_DEVICE_TYPE_GPU});
  } else {
    ((void (*)(void *))dlsym(RTLD_DEFAULT, "__tgt_register_rpc_callback"))(answerAtEnd);
  }
  long first = 0, second = 0;
#pragma omp target map(first, second)
  {
    first = feof(stdout);
    puts("declined");
    second = feof(stdout);
  }
  CHECK_TRUE(first == 77 && second == 77);
}

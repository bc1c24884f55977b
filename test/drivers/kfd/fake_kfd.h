// What a test program can ask of the stand-in for AMD's kernel driver, which executes no GPU code.
// The program plays each kernel's part itself, in a function that the GPU's thread calls.
#pragma once

#include <hsa/hsa.h>

#ifdef __cplusplus
extern "C" {
#endif

enum FakeKfdProgress { kFakeKfdRunning, kFakeKfdFinished, kFakeKfdTrapped };

struct FakeKfdLaunch {
  const hsa_kernel_dispatch_packet_t *packet;
  const uint64_t *arguments;
  uint32_t gpu;      ///< 0 for the machine's first.
  uint32_t waveSize; ///< From the kernel's descriptor, as the runtime loaded it.
};

/// `kernel` is called until it stops saying that it is running. It must not block. Without one,
/// kernels finish at once.
void fakeKfdSetKernel(enum FakeKfdProgress (*kernel)(const struct FakeKfdLaunch *));

/// For `kernel` alone: the bytes that its GPU finds at `address`. Null after a memory fault.
void *fakeKfdReach(const struct FakeKfdLaunch *launch, uint64_t address, size_t size);

enum FakeKfdCounter {
  kFakeKfdEngineCopies,   ///< Made by copy engines.
  kFakeKfdKernelCopies,   ///< Made by the runtime's own copy kernels.
  kFakeKfdPeerCopies,     ///< Of either kind, from one GPU's memory to another's.
  kFakeKfdBlockedEngines, ///< Copy engines that are waiting for a signal now.
  kFakeKfdDeviceBytes,    ///< Allocated on all GPUs now.
  kFakeKfdLockedBuffers,  ///< Buffers that are the program's own pages.
  kFakeKfdCounters
};

long fakeKfdCount(enum FakeKfdCounter counter);

#ifdef __cplusplus
}
#endif

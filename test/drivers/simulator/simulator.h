// Runs a retargeted GPU kernel on the calling thread. Each GPU thread is a fibre, which runs until
// it has to wait for others. Blocks run in order; the next starts early only while all that have
// started are waiting for memory to change. Any number of kernels may run at once.
#pragma once

#include "test/drivers/simulator/interface.h"

#include <array>
#include <chrono>
#include <expected>
#include <string>
#include <string_view>

namespace ferry::simulator {

using Extent = std::array<uint32_t, 3>;

struct Grid {
  Entry entry;
  const void *const *arguments;
  Extent blocks, threads;
  uint32_t warpSize;
  uint64_t dynamicSharedOffset, dynamicSharedBytes;
  // A kernel that has only read unchanging memory for this long is deadlocked.
  std::chrono::seconds patience;
  uint64_t heapBytes; // Of CUDA's malloc.

  // AMD alone.
  bool runsInLockstep;
  const void *packet, *argumentBlock, *implicitArguments;
};

struct Failure {
  // A mistake is what would hang a real GPU, or silently go wrong there.
  enum Kind { Assertion, Mistake } kind;
  std::string text;
};

// A bad access or a trap raises its signal in the calling thread.
std::expected<void, Failure> run(const Grid &grid);

// The function behind one of the code's imports, or null if it is not the GPU's.
void *findInstruction(std::string_view name);

} // namespace ferry::simulator

// What retargeted code and the simulator that runs it agree on.
//
// The code is an x86 shared object. It imports each GPU intrinsic under its own name, less "llvm.",
// and each piece of inline PTX as "nvvm." and its first instruction. Its functions keep their frame
// pointers, and their blocks lie in the order in which a warp would run them.
#pragma once

#include <cstdint>

namespace ferry::simulator {

// Follows a kernel's name, for the function that takes the addresses of its arguments.
constexpr char kEntrySuffix[] = ".entry";
using Entry = void (*)(const void *const *arguments);

// A pointer to shared memory is an offset, as on a GPU. None is below this, so that null is null.
constexpr uint64_t kFirstSharedOffset = 4096;
// A uint64_t: where the static shared variables end, and the launch's own bytes begin.
constexpr char kDynamicSharedOffset[] = "simulator.dynamic_shared_offset";

// intptr_t (): what to add to such an offset.
constexpr char kSharedBase[] = "simulator.shared_base";
// void (const void *address, uint64_t value): follows each read that may be part of a wait.
constexpr char kPolled[] = "simulator.polled";
// void (uint32_t): the number by which an AMD kernel finds its shared variables.
constexpr char kSetKernelNumber[] = "simulator.set_kernel_number";
// void (): where the lanes of an AMD wave are together again.
constexpr char kReconverge[] = "simulator.reconverge";

} // namespace ferry::simulator

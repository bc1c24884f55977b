// A request to run a kernel. Everything that it points to is read before Queue::launch returns.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/MathExtras.h"

#include <array>
#include <cstddef>
#include <cstdint>

namespace ferry {

using Dimensions = std::array<uint32_t, 3>;

/// Saturates.
inline uint64_t volumeOf(const Dimensions &counts) {
  return llvm::SaturatingMultiply(uint64_t{counts[0]} * counts[1], uint64_t{counts[2]});
}

/// How a kernel takes its arguments.
enum class KernelAbi : uint8_t {
  /// OpenMP, clang 19-22 and flang: the plugin puts the launch environment before `words`.
  EnvironmentFirst,
  /// OpenMP, clang 23: it goes after `words`, and a CPU kernel takes an array of their addresses.
  EnvironmentLast,
  /// OpenMP, through the entry points of older compilers: `words` are all the arguments.
  NoEnvironment,
  /// The ol* API and CUDA-style launches: `packed` or `pointers` holds all arguments, and the
  /// geometry is used as given.
  Plain,
};

/// What to do when the dynamic group memory does not fit.
enum class GroupMemoryFallback : uint8_t { Fail, Null, GlobalMemory };

struct Launch {
  KernelAbi abi = KernelAbi::EnvironmentFirst;
  llvm::ArrayRef<uint64_t> words;
  /// The arguments laid out as the members of a C struct.
  llvm::ArrayRef<std::byte> packed;
  /// The address of each argument; used instead of `packed` when not empty.
  llvm::ArrayRef<void *> pointers;

  /// A first value of 0 leaves the choice to the plugin. The other two are never 0.
  Dimensions teams{0, 1, 1};
  Dimensions threads{0, 1, 1};
  /// `ompx_bare`, as clang 23 marks it: the geometry is used as given.
  bool exactGeometry = false;
  bool isNowait = false;
  /// All teams run at the same time. Only with `pointers`, on a device that has such launches.
  bool isCooperative = false;
  /// The `thread_limit` of a `nowait` construct, whose task libomp cannot be asked about; or 0.
  int32_t threadLimit = 0;
  /// OpenMP's number for the device, which selects its settings. The ol* API has none.
  int32_t deviceNumber = -1;
  uint64_t tripCount = 0; ///< 0 if unknown.

  uint32_t groupMemory = 0; ///< Dynamic shared bytes for each team.
  GroupMemoryFallback groupMemoryFallback = GroupMemoryFallback::Fail;

  /// The construct's location string, or null. For naming the kernel when the device faults.
  const char *location = nullptr;
};

/// What a launch comes to on a device.
struct Geometry {
  Dimensions teams{1, 1, 1};
  Dimensions threads{1, 1, 1};
  /// As LIBOMPTARGET_INFO prints it: Generic, SPMD, Generic-SPMD, SPMD-No-Loop or BARE.
  const char *mode = "Generic";
};

} // namespace ferry

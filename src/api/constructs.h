// What the compiler's entry points for constructs have in common, old and new.
#pragma once

#include "activity/construct.h"
#include "platform/libomp.h"
#include "plugins/common/launch.h"
#include "runtime/offload_device.h"

namespace ferry {

/// The block that describes a launch. Its layout is the same in versions 2 to 5.
struct KernelArguments {
  uint32_t version;
  uint32_t count;
  void **bases;
  void *const *begins;
  const int64_t *sizes;
  const int64_t *types;
  const char *const *names;
  void *const *mappers;
  uint64_t tripCount;
  /// The low byte of a 64-bit field. Compilers write the rest together with its neighbours, and a
  /// load that spans two such stores stalls.
  uint8_t flags;
  uint8_t unusedFlags[7];
  Dimensions teams;
  Dimensions threads;
  uint32_t groupMemory;
};
static_assert(sizeof(KernelArguments) == 104);

enum KernelFlag : uint8_t { kNowaitFlag = 0x1, kFallbackFlags = 0xc, kExactGeometryFlag = 0x40 };

/// Before this version, a kernel takes no launch environment, and its geometry is in the call.
inline constexpr uint32_t kFirstCurrentArgumentVersion = 3;
/// clang 23's.
inline constexpr uint32_t kNewestArgumentVersion = 5;

/// A whole block from `given`, which may be of an older version. A null one is fatal.
[[gnu::cold]] KernelArguments completeArguments(const Ident *ident, const KernelArguments *given,
                                                int32_t teams, int32_t threads);

/// Compilers pass 0 for the second and third dimension when they mean 1.
inline Dimensions withOnes(const Dimensions &given) {
  return {given[0], std::max(given[1], 1U), std::max(given[2], 1U)};
}

inline constexpr int64_t kDefaultDevice = -1;

/// The result that makes the program run its host version of a region.
inline constexpr int kRunOnHost = -1;

/// The device of a construct, which it also writes there; null if the host is to do the work.
OffloadDevice *constructDevice(int64_t number, Construct &construct);

int runTargetRegion(const Ident *ident, int64_t device, const void *region,
                    const KernelArguments &arguments, const void *returnAddress);

/// `construct` has all but its device.
void runDataConstruct(int64_t device, Construct &&construct);

} // namespace ferry

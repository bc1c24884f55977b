// Tells whether a kernel follows a host pointer, or only carries it.
//
// On a CPU device both work, so the kernel is first run in a forked child, in which each suspect
// pointer is made to fault when it is followed. The program itself never sees a changed value, and
// the child has no files to write to.
#pragma once

#include "observers/check/faults.h"
#include "observers/check/inventory.h"

namespace ferry::check {

/// A pointer to host memory that a kernel can reach.
struct Suspect {
  uint64_t *cell;
  uint64_t value;
  /// The holding in which it lies, or null for an argument.
  const Holding *holder = nullptr;
  const std::string *name = nullptr;
};

/// The writable memory of the process that is no image of a CPU device.
std::vector<HostRange> readHostMemoryMap();

/// Calls `visit` on each aligned word of `bytes` that could be a pointer.
void forEachPointer(llvm::ArrayRef<std::byte> bytes,
                    llvm::function_ref<void(size_t, uint64_t)> visit);

struct RehearsalResult {
  enum class Verdict : uint8_t {
    IsChild, ///< The caller now launches the kernel, and then calls endRehearsal().
    NotFollowed,
    Followed,
    Unknown, ///< The child crashed for another reason, or took too long.
  };
  Verdict verdict;
  size_t suspect = 0;
};

/// Forks. The caller holds no lock.
RehearsalResult rehearse(llvm::ArrayRef<Suspect> suspects);

/// In the child, the checker does nothing but these.
bool isRehearsing();
[[noreturn]] void endRehearsal();
FaultAction onRehearsalFault(const Fault &fault);

} // namespace ferry::check

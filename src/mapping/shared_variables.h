// The `declare target` variables of one device that several images define, and that are one object
// on the host: inline and weak variables, templates' members, static variables of inline functions,
// common blocks, and the pointers to `link` variables.
//
// An image is linked by itself and addresses its own copy directly, on a CPU as on a GPU. So the
// copies are kept equal instead. The table lists the first, and a copy from the host goes to all.
// What kernels change is found by comparing with the last common value, and is merged when the host
// or another image needs it. Images take turns, so that no two copies change at once.
//
// Thread-safe. A GPU's driver is called under the lock. Only on a CPU device, whose copies are made
// with memcpy, is it taken under a shard.
#pragma once

#include "plugins/common/blocking_copier.h"
#include "support/lock.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

#include <map>

namespace ferry {

/// One image's definition of a variable.
struct VariableCopy {
  /// What makes two copies the same variable.
  using Identity = std::pair<uintptr_t, unsigned>;

  Identity identity;
  const Image *image = nullptr;
  HostAddress host;
  DeviceRange storage;
  const char *name = nullptr;
  bool isConstant = false; ///< No kernel writes it.
  bool isGuarded = false;  ///< It has a constructor or a destructor.
  bool overrides = false;  ///< Its initial value is the one that counts.
  /// The same for all images that a device gets between two of its uses.
  uint64_t batch = 0;
};

class SharedVariables {
public:
  using Bytes = std::vector<std::byte>;

  explicit SharedVariables(Device &device) : device_(device), copier_(device) {}

  /// If not, copies need not come here.
  bool any() const { return hasAny_.load(std::memory_order_relaxed); }
  /// If not, kernels need not.
  bool anyChangeable() const { return hasChangeable_.load(std::memory_order_relaxed); }

  /// The value with which a copy that is not added yet should start; empty for its own.
  Expected<Bytes> valueFor(const VariableCopy &copy);
  /// Adds a copy whose constructors have run. If they started from `inherited`, what they changed
  /// reaches the others. Returns whether the variable is shared.
  Expected<bool> add(const VariableCopy &copy, llvm::ArrayRef<std::byte> inherited);
  /// Takes a copy out before its destructors run, and returns the next for its host address.
  Expected<std::optional<VariableCopy>> remove(const VariableCopy &copy);

  /// These copy at once and return true, or return false if the bytes are no shared variable's.
  Expected<bool> write(DeviceAddress to, llvm::ArrayRef<std::byte> bytes);
  Expected<bool> read(llvm::MutableArrayRef<std::byte> bytes, DeviceAddress from);
  /// Makes all copies of these bytes equal, before or after they are used by their address.
  Error merge(DeviceRange bytes);

  /// Says that kernels may find this address in memory, whichever image they are of.
  void notePointerTo(DeviceAddress address);
  /// Where `image` has what is at `address`; that address itself if it has no copy of its own.
  DeviceAddress addressIn(const Image &image, DeviceAddress address);

  enum class Turn : uint8_t { NotNeeded, Taken, Busy };
  /// Readies the copies for a kernel with these arguments. After Taken, call endKernel once the
  /// kernel has finished. After Busy, ask again.
  Expected<Turn> beginKernel(const Image &image, llvm::ArrayRef<uint64_t> words);
  Error endKernel();
  /// In a child process, which has none of its parent's kernels.
  void forgetKernels();

private:
  struct Copy : VariableCopy {
    /// What its own constructor made, which its destructor gets back. Empty if it has none to undo.
    Bytes constructed;

    /// It leaves out what lies beyond the copy: common blocks may differ in size.
    DeviceRange part(size_t offset, size_t size) const {
      return DeviceRange::ofSize(storage.begin + offset, size).intersect(storage);
    }
  };
  struct Variable {
    llvm::SmallVector<Copy, 1> copies;
    /// The last common value; null until the variable is about to be shared.
    std::unique_ptr<std::byte, llvm::FreeDeleter> value;
    size_t size = 0;
    bool isPointedTo = false;
  };
  /// Some bytes of a variable, and the copy through which they were named.
  struct Part {
    Variable *variable = nullptr;
    size_t offset = 0;
    size_t size = 0;
    const Image *image = nullptr;
  };
  /// The kernels that have run last.
  struct Users {
    const Image *image = nullptr;
    bool reachAll = false;

    bool operator==(const Users &) const = default;
  };

  static bool keepsItsValue(const VariableCopy &copy, const Variable &variable);
  Error track(Variable &variable, size_t size) FERRY_REQUIRES(mutex_);
  Error join(Variable &variable, Copy &copy, llvm::ArrayRef<std::byte> inherited)
      FERRY_REQUIRES(mutex_);
  void list(const VariableCopy &copy) FERRY_REQUIRES(mutex_);
  void unlist(const VariableCopy &copy) FERRY_REQUIRES(mutex_);
  Part find(DeviceRange bytes) FERRY_REQUIRES(mutex_);

  bool mayHaveChanged(const Copy &copy, const Part &part) const FERRY_REQUIRES(mutex_);
  Error mergeAliased() FERRY_REQUIRES(mutex_);
  Error mergeUsers() FERRY_REQUIRES(mutex_);
  Error mergeWhole(Variable &variable) FERRY_REQUIRES(mutex_);
  Error mergePart(const Part &part) FERRY_REQUIRES(mutex_);
  Error mergeChunk(const Part &chunk) FERRY_REQUIRES(mutex_);

  Error store(const Copy &copy, size_t offset, llvm::ArrayRef<std::byte> bytes)
      FERRY_REQUIRES(mutex_) {
    return copier_.write(copy.part(offset, bytes.size()), bytes.data());
  }
  Error storeChanges(const Copy &copy, size_t offset, llvm::ArrayRef<std::byte> before,
                     llvm::ArrayRef<std::byte> after) FERRY_REQUIRES(mutex_);

  Device &device_;
  std::atomic<bool> hasAny_{false};
  std::atomic<bool> hasChangeable_{false};
  DriverMutex mutex_;
  std::map<VariableCopy::Identity, Variable> variables_ FERRY_GUARDED_BY(mutex_);
  /// The copies of shared variables, by their ends.
  std::map<DeviceAddress, VariableCopy> byAddress_ FERRY_GUARDED_BY(mutex_);
  /// The shared variables that each image's code may change.
  std::map<const Image *, llvm::DenseSet<VariableCopy::Identity>> byImage_ FERRY_GUARDED_BY(mutex_);
  Users users_ FERRY_GUARDED_BY(mutex_);
  uint32_t running_ FERRY_GUARDED_BY(mutex_) = 0;
  bool isTurnWanted_ FERRY_GUARDED_BY(mutex_) = false;
  BlockingCopier copier_ FERRY_GUARDED_BY(mutex_);
  Bytes seen_ FERRY_GUARDED_BY(mutex_);
  Bytes merged_ FERRY_GUARDED_BY(mutex_);
};

} // namespace ferry

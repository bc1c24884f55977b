// The driver's own memory calls. Each plugin's Device implements them; everyone else goes through
// the Allocator and the PinnedMap that the Device builds on top. All are thread-safe.
#pragma once

#include "platform/cpu/cpu.h"
#include "support/address.h"
#include "support/error.h"

#include <optional>

namespace ferry {

enum class MemoryKind : uint8_t {
  Device,
  Host,   ///< Page-locked host memory that the device can use at the same address.
  Shared, ///< Usable from both sides at the same address.
};
inline constexpr size_t kMemoryKindCount = 3;

/// A multiple of what each driver maps at a time.
inline constexpr size_t kClaimGranule = 2UZ << 20;

/// Page-locked host memory, and where the device sees its first byte.
struct PinnedRange {
  HostRange host;
  DeviceAddress device;
};

class MemoryDriver {
public:
  virtual ~MemoryDriver() = default;

  /// Returns `size` (never 0) bytes aligned to at least allocationAlignment(), or fails with
  /// OutOfMemory, after which the device is still usable.
  virtual Expected<DeviceAddress> allocateRaw(MemoryKind kind, size_t size) = 0;
  /// Takes exactly what allocateRaw gave, with no work pending on it.
  virtual Error freeRaw(MemoryKind kind, DeviceRange block) = 0;
  virtual size_t allocationAlignment() const { return kSmallPageSize; }
  /// How much more allocateRaw could give now; UINT64_MAX if that is not known. It may be slow.
  virtual uint64_t freeBytes(MemoryKind) { return UINT64_MAX; }
  /// Puts device memory at exactly `range`, for as long as the process lives, if the driver can and
  /// those addresses are free. Both ends are multiples of kClaimGranule.
  virtual bool claim(DeviceRange /*range*/) { return false; }

  /// Page-locks exactly `range`, which overlaps nothing that was pinned through this device.
  virtual Expected<DeviceAddress> pinRaw(HostRange range) = 0;
  virtual Error unpinRaw(HostRange range) = 0;
  /// Asks the driver for the pinned range around `address`, whoever pinned or allocated it.
  virtual Expected<std::optional<PinnedRange>> findPinnedRaw(HostAddress address) = 0;
};

} // namespace ferry

// The HSA runtime's functions, and the values that are newer than the headers we build with.
// The table is filled once, before any device exists, and is constant from then on.
#pragma once

#include "plugins/common/gpu/driver_library.h"
#include "support/lock.h"

// Older headers know the byte order only of x86.
#ifndef LITTLEENDIAN_CPU
#define LITTLEENDIAN_CPU
#endif
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

namespace ferry::amdgpu {

/// The hsa_amd_vmem_ functions, which are null before ROCr 6.0.
struct VirtualMemory {
  static constexpr int kNeverMoved = 1; // MEMORY_TYPE_PINNED
  struct Handle {
    uint64_t value = 0;
  };
  struct Access {
    hsa_access_permission_t permissions;
    hsa_agent_t agent;
  };

  hsa_status_t (*reserve)(void **address, size_t size, uint64_t wanted, uint64_t flags) = nullptr;
  hsa_status_t (*unreserve)(void *address, size_t size) = nullptr;
  hsa_status_t (*create)(hsa_amd_memory_pool_t, size_t size, int type, uint64_t flags,
                         Handle *) = nullptr;
  hsa_status_t (*release)(Handle) = nullptr;
  hsa_status_t (*map)(void *address, size_t size, size_t offset, Handle, uint64_t flags) = nullptr;
  hsa_status_t (*setAccess)(void *address, size_t size, const Access *, size_t count) = nullptr;
};

struct Driver {
#define FERRY_HSA(name) decltype(::name) *name = nullptr;
#include "plugins/amdgpu/driver.def"

  /// Null before ROCr 5.6.
  hsa_status_t (*hsa_amd_memory_async_copy_on_engine)( // NOLINT(readability-identifier-naming)
      void *to, hsa_agent_t toAgent, const void *from, hsa_agent_t fromAgent, size_t size,
      uint32_t afterCount, const hsa_signal_t *after, hsa_signal_t done, uint32_t engine,
      bool insistOnEngine) = nullptr;
  VirtualMemory virtualMemory;
};

extern constinit Driver driver;

/// Loads the library and starts nothing in it.
Expected<DriverLibrary> openDriver();
/// Looks the functions up. Like openDriver(), it needs the dynamic loader.
Expected<Driver> bindDriver();
/// Fills the table and initialises the runtime, which is never shut down: programs call us from
/// their destructors.
Error initialiseDriver(const Driver &functions);

// An older runtime refuses these attributes, and never sends these events.
inline constexpr uint32_t kAgentFreeMemory = 0xA015;
inline constexpr uint32_t kAgentTimestampFrequency = 0xA016;
inline constexpr uint32_t kAgentNearestCpu = 0xA113;
inline constexpr uint32_t kAgentMemoryProperties = 0xA114;
inline constexpr uint32_t kHardwareExceptionEvent = 1;

std::string describeStatus(hsa_status_t status);

[[gnu::cold]] Error driverError(hsa_status_t status, const char *function, ErrorCode code);

inline Error check(hsa_status_t status, const char *function,
                   ErrorCode code = ErrorCode::DriverFailure) {
  assertMayCallDriver();
  return status == HSA_STATUS_SUCCESS ? Error::success() : driverError(status, function, code);
}

/// Runs one of the runtime's iterations, and gives what it visited.
template <typename Item, typename Iterate>
Expected<std::vector<Item>> collect(const char *function, Iterate iterate) {
  std::vector<Item> items;
  auto append = +[](Item item, void *list) {
    static_cast<std::vector<Item> *>(list)->push_back(item);
    return HSA_STATUS_SUCCESS;
  };
  FERRY_TRY(check(iterate(append, &items), function));
  return items;
}

} // namespace ferry::amdgpu

/// Calls a function of the runtime, and gives an Error that names it.
#define FERRY_HSA_CALL(function, ...)                                                              \
  ::ferry::amdgpu::check(::ferry::amdgpu::driver.function(__VA_ARGS__), #function)

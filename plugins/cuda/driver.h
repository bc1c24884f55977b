// The part of the CUDA Driver API that Ferry uses, declared here so that building needs no toolkit.
#pragma once

#include "plugins/common/gpu/driver_library.h"

namespace ferry::cuda {

using Result = int;
using DeviceHandle = int;
using Pointer = unsigned long long;
using MemoryHandle = unsigned long long;
using Context = struct OpaqueContext *;
using Module = struct OpaqueModule *;
using Function = struct OpaqueFunction *;
using Stream = struct OpaqueStream *;
using EventHandle = struct OpaqueEvent *;

struct Uuid {
  unsigned char bytes[16];
};

/// CUDA_MEMCPY2D.
struct Copy2d {
  struct Side {
    size_t xInBytes = 0;
    size_t y = 0;
    int memoryType = 0;
    void *host = nullptr;
    Pointer device = 0;
    void *array = nullptr;
    size_t pitch = 0;
  };
  Side source;
  Side destination;
  size_t widthInBytes = 0;
  size_t height = 0;
};

/// CUmemLocation.
struct Location {
  int type = 0;
  int id = 0;
};

/// CUmemAllocationProp.
struct MemoryProperties {
  int type = 0;
  int exportedAs = 0;
  Location location;
  void *forWindows = nullptr;
  uint64_t flags = 0;
};

/// CUmemAccessDesc.
struct MemoryAccess {
  Location location;
  int flags = 0;
};

#define FERRY_CUDA_CONSTANT(ours, theirs, value) inline constexpr int ours = value;
#include "plugins/cuda/driver_constants.def"

/// Constant once loaded.
struct Driver {
  /// Opens the library, and calls nothing in it.
  static Expected<DriverLibrary> open();
  /// Opens it and finds its functions.
  static Expected<Driver> load();

  /// "CUDA_ERROR_OUT_OF_MEMORY (out of memory)".
  std::string describe(Result result) const;
  /// For a result of `function` that is not a success. Sticky ones are the device's business.
  [[gnu::cold]] Error failure(const char *function, Result result) const;

#define FERRY_CUDA_FUNCTION(symbol, ...) Result (*symbol)(__VA_ARGS__) = nullptr;
#include "plugins/cuda/driver_functions.def"
};

/// Whether the result means that the context is unusable for the rest of the process.
bool isSticky(Result result);

} // namespace ferry::cuda

// An executable or shared object with offloaded code, as its registration describes it. The names
// and image bytes lie in the library's own memory, so they last only until it is unregistered.
#pragma once

#include "plugins/common/image_target.h"
#include "support/address.h"

#include <vector>

namespace ferry {

struct LibrarySymbol {
  enum class Kind : uint8_t {
    Kernel,
    Variable,
    /// The pointer through which device code reaches a `link` variable, or any `declare target`
    /// variable under unified shared memory.
    VariablePointer,
    /// The device symbol is a pointer to the function.
    IndirectFunction,
    /// The device symbol is a pointer to the device's virtual table.
    VirtualTable,
    /// A function's static variable, which other libraries may have too. It cannot be mapped.
    StaticLocal,
  };

  Kind kind;
  /// For a kernel, the region's identifier.
  HostAddress address;
  size_t size;
  const char *name;
  /// As in VariableCopy. They matter only for variables that the library exports.
  bool isConstant = false;
  bool isGuarded = false;
  bool overrides = false;
};

struct Library {
  /// The compiler's descriptor, which names the library in registration and unregistration.
  const void *key = nullptr;
  std::vector<ImageTarget> images;
  std::vector<LibrarySymbol> symbols;
  bool requiresSharedMemory = false;
  HostRange memory;

  /// Adds what the dynamic loader knows, and the compiler's tables do not say. It calls the loader.
  void describeHost();

  bool hasImageOf(DeviceKind kind) const {
    return std::ranges::any_of(images,
                               [&](const ImageTarget &image) { return image.kind == kind; });
  }
};

} // namespace ferry

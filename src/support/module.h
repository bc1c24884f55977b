// Where the executable and its shared objects lie in memory. Thread-safe.
#pragma once

#include "support/address.h"

namespace ferry {

struct Module {
  HostRange memory;  ///< From its first loaded byte to its last; empty if there is no such module.
  HostRange segment; ///< The loaded segment that holds the address.
  HostRange relocated; ///< What the loader makes read-only after relocating it (RELRO).
  bool isProgram = false;
  const char *path = "";  ///< The loader's own string; empty for the program.
  uintptr_t loadBias = 0; ///< What was added to the addresses in its file.
};

/// The executable or shared object that holds `address`. It calls the dynamic loader.
Module moduleOf(const void *address);

} // namespace ferry

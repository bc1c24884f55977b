// The life of the process as the runtime sees it: which module is which, exit and fork.
#pragma once

#include "support/address.h"

namespace ferry {

struct Module {
  HostRange memory;  ///< From its first loaded byte to its last; empty if there is no such module.
  HostRange segment; ///< The loaded segment that holds the address.
  bool isProgram = false;
  const char *path = "";  ///< The loader's own string; empty for the program.
  uintptr_t loadBias = 0; ///< What was added to the addresses in its file.
};

/// The executable or shared object that holds `address`. It calls the dynamic loader.
Module moduleOf(const void *address);

/// A library is unregistered in the same way at dlclose and at exit. At exit it must stay usable,
/// because destructors and other threads still offload. This makes isExiting() true before any
/// library that is registered by now is unregistered by exit().
void watchForExit();
bool isExiting();

/// omp_get_default_device(), for threads that may outlive libomp. A call after its destructor would
/// start it again, which aborts; from then on a thread keeps its last answer.
int defaultDevice();

/// Makes fork() wait until no CPU device is in the middle of a mapping step, so that the child can
/// go on offloading. Call it once.
void watchForFork();

} // namespace ferry

// The executable and its shared objects: where they lie, their order, and their imports.
// Thread-safe.
#pragma once

#include "support/address.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

struct link_map; // <link.h> has macros that clash with LLVM's names.

namespace ferry {

struct Module {
  HostRange memory;  ///< From its first loaded byte to its last; empty if there is no such module.
  HostRange segment; ///< The loaded segment that holds the address.
  HostRange relocated; ///< What the loader makes read-only after relocating it (RELRO).
  HostRange writable;  ///< The writable segments, which include `relocated`.
  bool isProgram = false;
  const char *path = "";  ///< The loader's own string; empty for the program.
  uintptr_t loadBias = 0; ///< What was added to the addresses in its file.

  bool isConstant(HostAddress address) const {
    return memory.contains(address) && (!writable.contains(address) || relocated.contains(address));
  }
};

/// The executable or shared object that holds `address`. It calls the dynamic loader.
Module moduleOf(const void *address);

/// Whether `module` needs a library whose name starts with `prefix`.
bool needsLibrary(const link_map &module, llvm::StringRef prefix);

/// The module that holds `address`, or null. It never waits for another thread's constructors.
const link_map *linkMapOf(const void *address);

/// The module of a handle from dlopen.
const link_map &linkMapOfHandle(void *handle);

/// Visits the modules in load order, while none can come or go. Another thread may still be
/// relocating the last ones.
void forEachModule(llvm::function_ref<void(const link_map &, llvm::StringRef path)> visit);

/// Runs `work` while no module can come or go. A thread may do so within another call.
void whileModulesStay(llvm::function_ref<void()> work);

/// Grows with each module that is loaded.
uint64_t moduleLoadCount();

/// The module of this file name. Call it only within dlopen, which keeps the list of modules still.
const link_map *loadedAfterFerry(llvm::StringRef fileName);
/// The loader finalises modules in load order, except that a library waits for all that need it.
bool isFinalisedAfterFerry(const link_map &library);
/// Whether the program needs the library, by itself or through others. The exit handlers of its
/// constructors are then older than the one from which the loader finalises all modules.
bool cameWithProgram(const link_map &library);

/// Gives the function that is to stand for the one of this name, or null to leave it alone.
using Replacements = llvm::function_ref<void *(llvm::StringRef name)>;

struct Redirection {
  bool hasChanged = false;
  /// False if it has left an import that the loader has yet to relocate.
  bool isComplete = true;
};
/// Redirects the functions that `module` imports.
Redirection redirectImports(const link_map &module, Replacements replacement);
/// The same in every loaded module but Ferry, whose own calls so reach the real functions.
void redirectImportsEverywhere(Replacements replacement);
/// The same for the calls that `module` makes through the loader to a function that it exports.
void redirectOwnCalls(const link_map &module, llvm::StringRef function, void *replacement);

/// Sets each of Ferry's own weak imports for which `replacement` gives a function.
void bindWeakImports(
    llvm::function_ref<void *(llvm::StringRef name, const void *bound)> replacement);
/// Has `handler` run before the module's own finalisers. Only the first call counts.
void beforeFinalising(const link_map &module, void (*handler)());

/// As Module::loadBias.
uintptr_t loadBiasOf(const link_map &module);

} // namespace ferry

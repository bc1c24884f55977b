// What a module that the dynamic loader has loaded and relocated takes from others.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <link.h>

namespace ferry {

/// Points each function that `module` imports at `replacement(name)`, unless that is null.
void redirectImports(const link_map &module,
                     llvm::function_ref<void *(llvm::StringRef)> replacement);

/// The same for the calls that `module` makes through the loader to a function that it exports.
void redirectOwnCalls(const link_map &module, llvm::StringRef function, void *replacement);

/// Whether `module` needs a library whose name starts with `prefix`.
bool needsLibrary(const link_map &module, llvm::StringRef prefix);

/// The module that holds `address`, or null. It takes no lock that a thread inside dlopen may hold.
const link_map *linkMapOf(const void *address);

} // namespace ferry

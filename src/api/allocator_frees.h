// libomp takes the memory of an allocator that was made with omp_init_allocator on an
// llvm_omp_target_*_mem_space from Ferry, but never gives it back. With omp_null_allocator it would
// look for its own header in front of such a block. So Ferry takes these frees from the program.
#pragma once

namespace ferry {

/// Redirects omp_free and its variants in the modules that are loaded. It does nothing if no
/// library with offloaded code has come since the last call. Thread-safe; it calls the dynamic
/// loader.
void watchAllocatorFrees();

} // namespace ferry

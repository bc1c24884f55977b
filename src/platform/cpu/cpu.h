// What differs between processors. Each has a header and a source file here, with the same names in
// them. This folder includes nothing else of Ferry, so even a spin lock can use it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include "platform/cpu/x86_64.h" // IWYU pragma: export
#elif defined(__aarch64__)
#include "platform/cpu/aarch64.h" // IWYU pragma: export
#else
#error "Ferry supports only x86-64 and AArch64 hosts"
#endif

namespace ferry {

/// No page is smaller, so it serves for alignments. pageSize() gives the real size.
inline constexpr size_t kSmallPageSize = 4096;
/// With small pages. Larger ones have larger huge pages, which are multiples of this.
inline constexpr size_t kHugePageSize = 2UZ << 20;

namespace cpu {

/// A process's addresses are below the first. With the bits of the second, any access faults.
inline constexpr uint64_t kEndOfUserAddresses = uint64_t{1} << kUserAddressBits;
inline constexpr uint64_t kSystemAddressBits = ~(kEndOfUserAddresses - 1);

struct Access {
  const void *instruction = nullptr;
  bool reads = false;
  bool writes = false;
  bool isAtomic = false;
  /// In bytes. It is exact for the instructions that compilers commonly use.
  unsigned leastSize = 1;
};

// `context` is the last argument of a signal handler.
Access accessOf(const void *context, bool isPageFault);
/// If kCanStep: while it is set, the interrupted thread gets a SIGTRAP after each instruction.
void setStepping(void *context, bool isOn);

using SystemArguments = std::array<uintptr_t, 6>;
struct SystemResult {
  long value;       ///< Minus an errno value, for a failure.
  const void *site; ///< Where the system sees the call come from.
};
/// Makes a system call without the C library.
SystemResult callSystem(long number, const SystemArguments &arguments);
/// Of the system call that a filter has turned into this signal.
SystemArguments argumentsOf(const void *context);
void setResult(void *context, long result);

/// Code for the address `from` that goes on at `to`, with all arguments as they were.
struct Jump {
  std::array<uint8_t, 16> code;
  size_t size;
};
Jump encodeJump(uintptr_t from, uintptr_t to);

/// Where other code can call a function that the loader has yet to bind. `slot` is the module's
/// entry for it, which holds `value`.
uintptr_t lazyStubOf(uintptr_t slot, uintptr_t value);

/// Where a module's _init returns to its caller, or null if `code`, its start, is null.
const void *returnInstructionIn(const uint8_t *code);

/// Calls `function`, dlsym or dlvsym, so that it returns by way of the instructions at `from`.
/// They search the scope of the module that they return to, and glibc has no other way to name it.
/// A shadow stack forbids the detour; the scope is then Ferry's own.
void *callAsIfFrom(void *handle, const char *name, const char *version, void *function,
                   const void *from);

} // namespace cpu
} // namespace ferry

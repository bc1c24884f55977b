// AArch64 under Linux. Include cpu.h, not this.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry {

/// That of the Neoverse cores, as in Grace.
inline constexpr size_t kCacheLineSize = 64;

namespace cpu {

/// As in a target triple.
inline constexpr char kName[] = "aarch64";
inline constexpr uint16_t kElfMachine = 183;

/// The types of the relocations that name a symbol.
inline constexpr uint32_t kAbsoluteRelocation = 257;
inline constexpr uint32_t kCopyRelocation = 1024;
inline constexpr uint32_t kAddressRelocation = 1025;
inline constexpr uint32_t kCallRelocation = 1026;

/// How many integer arguments a call passes in registers.
inline constexpr size_t kWordsInRegisters = 8;
inline constexpr unsigned kUserAddressBits = 48;
/// Whether a process can step through its own instructions.
inline constexpr bool kCanStep = false;
/// Whether libomp gives a team the rounding mode and the like of its first thread.
inline constexpr bool kLibompPassesFloatModes = false;

/// For the body of a loop that spins.
inline void relax() { asm volatile("isb"); /* `yield` takes no time. */ }

} // namespace cpu
} // namespace ferry

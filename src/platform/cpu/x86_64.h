// x86-64 under Linux. Include cpu.h, not this.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry {

inline constexpr size_t kCacheLineSize = 64;

namespace cpu {

/// As in a target triple.
inline constexpr char kName[] = "x86_64";
inline constexpr uint16_t kElfMachine = 62;

/// The types of the relocations that name a symbol.
inline constexpr uint32_t kAbsoluteRelocation = 1;
inline constexpr uint32_t kCopyRelocation = 5;
inline constexpr uint32_t kAddressRelocation = 6;
inline constexpr uint32_t kCallRelocation = 7;

/// How many integer arguments a call passes in registers.
inline constexpr size_t kWordsInRegisters = 6;
inline constexpr unsigned kUserAddressBits = 47;
/// Whether a process can step through its own instructions.
inline constexpr bool kCanStep = true;
/// Whether libomp gives a team the rounding mode and the like of its first thread.
inline constexpr bool kLibompPassesFloatModes = true;

/// For the body of a loop that spins.
inline void relax() { __builtin_ia32_pause(); }

} // namespace cpu
} // namespace ferry

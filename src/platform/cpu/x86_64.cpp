#ifdef __x86_64__
#include "platform/cpu/cpu.h"
#include "platform/cpu/uncached_copy.h"

#include <algorithm>
#include <cstring>
#include <emmintrin.h>
#include <ucontext.h>

namespace ferry::cpu {

void setStepping(void *context, bool isOn) {
  constexpr greg_t kTrapFlag = 0x100;
  greg_t &flags = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_EFL];
  flags = isOn ? flags | kTrapFlag : flags & ~kTrapFlag;
}

SystemResult callSystem(long number, const SystemArguments &arguments) {
  const void *site = nullptr;
  asm volatile("mov 24(%[all]), %%r10\n"
               "mov 32(%[all]), %%r8\n"
               "mov 40(%[all]), %%r9\n"
               "syscall\n"
               "1: lea 1b(%%rip), %[site]"
               : "+a"(number), [site] "=r"(site)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), [all] "r"(&arguments)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return {number, site};
}

SystemArguments argumentsOf(const void *context) {
  auto at = [&](int name) {
    return static_cast<uintptr_t>(
        static_cast<const ucontext_t *>(context)->uc_mcontext.gregs[name]);
  };
  return {at(REG_RDI), at(REG_RSI), at(REG_RDX), at(REG_R10), at(REG_R8), at(REG_R9)};
}

void setResult(void *context, long result) {
  static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RAX] = result;
}

Jump encodeJump(uintptr_t from, uintptr_t to) {
  Jump near{{0xe9}, 5}; // jmp DISTANCE
  const auto distance = static_cast<int64_t>(to - (from + near.size));
  if (const auto narrow = static_cast<int32_t>(distance); narrow == distance) {
    std::memcpy(&near.code[1], &narrow, sizeof narrow);
    return near;
  }
  Jump far{{0x49, 0xbb, 0, 0, 0, 0, 0, 0, 0, 0, 0x41, 0xff, 0xe3}, 13}; // mov $TO, %r11; jmp *%r11
  std::memcpy(&far.code[2], &to, sizeof to);
  return far;
}

uintptr_t lazyStubOf(uintptr_t, uintptr_t value) { return value; }

const void *returnInstructionIn(const uint8_t *code) {
  constexpr uint8_t kReturn = 0xc3;
  while (code && *code != kReturn)
    ++code;
  return code;
}

[[gnu::naked]] void *callAsIfFrom(void *, const char *, const char *, void *, const void *) {
  asm("xor %eax, %eax\n"
      "rdsspq %rax\n"
      "test %rax, %rax\n"
      "jnz 1f\n"
      "test %r8, %r8\n"
      "jz 1f\n"
      "push %r8\n" // Twice, which keeps the stack aligned.
      "push %r8\n"
      "1: jmp *%rcx");
}

void copyUncached(std::byte *to, const std::byte *from, size_t size) {
  size_t done = std::min(size, -reinterpret_cast<uintptr_t>(to) % kCacheLineSize);
  std::memcpy(to, from, done);
  for (; size - done >= kCacheLineSize; done += kCacheLineSize)
#pragma GCC unroll 4
    for (size_t at = 0; at < kCacheLineSize; at += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + done + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + done + at)));
  std::memcpy(to + done, from + done, size - done);
  _mm_sfence(); // No other fence orders such stores.
}

} // namespace ferry::cpu
#endif

#ifdef __aarch64__
#include "platform/cpu/cpu.h"
#include "platform/cpu/uncached_copy.h"

#include <bit>
#include <cstring>
#include <ucontext.h>

namespace ferry::cpu {
namespace {

constexpr uint32_t kAuthenticateReturn = 0xd50323bf; // autiasp

} // namespace

/// The instruction says which it is. Emulators do not pass the processor's own account on.
Access accessOf(const void *context, bool isPageFault) {
  const auto *code =
      reinterpret_cast<const uint32_t *>(static_cast<const ucontext_t *>(context)->uc_mcontext.pc);
  // After a jump to a bad address, the instruction is what cannot be read.
  const auto &machine = static_cast<const ucontext_t *>(context)->uc_mcontext;
  if (!isPageFault || machine.fault_address == machine.pc)
    return {code, true, false};
  const uint32_t word = *code;
  auto matches = [=](uint32_t mask, uint32_t value) { return (word & mask) == value; };
  if (matches(0x3b200c00, 0x38200000) || matches(0x3fa00000, 0x08a00000)) // ldadd, swp; cas
    return {code, true, true, true, 1U << (word >> 30)};
  bool writes = matches(0xffffffe0, 0xd50b7420) || matches(0xfe000000, 0xe4000000); // dc zva; SVE
  if (matches(0x3e000000, 0x38000000)) // A general register, with two bits for the direction.
    writes = matches(0x00c00000, 0);
  else if (matches(0x0a000000, 0x08000000) && !matches(0x3b000000, 0x18000000)) // Not a literal.
    writes = matches(0x00400000, 0);
  const bool isExclusive = matches(0x3f800000, 0x08000000);
  const bool isSingle = isExclusive || matches(0x3a000000, 0x38000000);
  return {code, !writes, writes, isExclusive, isSingle ? 1U << (word >> 30) : 1};
}

void setStepping(void *, bool) {}

SystemResult callSystem(long number, const SystemArguments &arguments) {
  SystemResult result{};
  asm volatile("ldp x0, x1, [%[all]]\n"
               "ldp x2, x3, [%[all], 16]\n"
               "ldp x4, x5, [%[all], 32]\n"
               "mov x8, %[number]\n"
               "svc 0\n"
               "1: adr %[site], 1b\n"
               "mov %[value], x0"
               : [value] "=r"(result.value), [site] "=r"(result.site)
               : [number] "r"(number), [all] "r"(&arguments)
               : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
  return result;
}

SystemArguments argumentsOf(const void *context) {
  const auto *registers = static_cast<const ucontext_t *>(context)->uc_mcontext.regs;
  return {registers[0], registers[1], registers[2], registers[3], registers[4], registers[5]};
}

void setResult(void *context, long result) {
  static_cast<ucontext_t *>(context)->uc_mcontext.regs[0] = result;
}

Jump encodeJump(uintptr_t from, uintptr_t to) {
  using Code = decltype(Jump::code);
  using Words = std::array<uint32_t, 4>;
  constexpr uint64_t kReach = 128 << 20;
  if (const uint64_t distance = to - from; distance + kReach < 2 * kReach) // b DISTANCE
    return {
        std::bit_cast<Code>(Words{0x14000000 | static_cast<uint32_t>(distance / 4 % (1 << 26))}),
        4};
  // ldr x16, 8; br x16; TO
  return {std::bit_cast<Code>(Words{0x58000050, 0xd61f0200, static_cast<uint32_t>(to),
                                    static_cast<uint32_t>(to >> 32)}),
          16};
}

/// All slots lead to the head of the table of stubs, which expects the slot's address in x16. A
/// stub puts it there with `adrp x16, PAGE` and, after a load, `add x16, x16, OFFSET`.
uintptr_t lazyStubOf(uintptr_t slot, uintptr_t value) {
  for (const auto *word = reinterpret_cast<const uint32_t *>(value);; ++word) {
    if ((word[0] & 0x9f00001f) != 0x90000010)
      continue;
    const auto here = reinterpret_cast<uintptr_t>(word);
    const int64_t pages =
        int64_t{static_cast<int32_t>(word[0] << 8) >> 13} * 4 + (word[0] >> 29 & 3);
    if ((here / 4096 + pages) * 4096 + (word[2] >> 10 & 0xfff) == slot)
      return here;
  }
}

const void *returnInstructionIn(const uint8_t *code) {
  constexpr uint32_t kPopFrame = 0xa8c17bfd, kReturn = 0xd65f03c0; // ldp x29, x30, [sp], 16; ret
  const auto *word = reinterpret_cast<const uint32_t *>(code);
  while (word && *word != kPopFrame && *word != kReturn)
    ++word;
  const bool isEnd = word && *word == kPopFrame &&
                     (word[1] == kReturn || (word[1] == kAuthenticateReturn && word[2] == kReturn));
  return isEnd ? word : nullptr;
}

void *callAsIfFrom(void *handle, const char *name, const char *version, void *function,
                   const void *from) {
  uint64_t lacksShadowStack = 1;
  asm("mov x16, %0\n"
      "hint 40\n" // chkfeat x16
      "mov %0, x16"
      : "+r"(lacksShadowStack)::"x16");
  if (!from || lacksShadowStack == 0)
    return reinterpret_cast<void *(*)(void *, const char *, const char *)>(function)(handle, name,
                                                                                     version);
  const std::array<const void *, 6> call{
      handle,  name,
      version, function,
      from,    static_cast<const uint32_t *>(from)[1] == kAuthenticateReturn ? from : nullptr};
  void *result;
  asm volatile("ldp x0, x1, [%1]\n"
               "ldp x2, x16, [%1, 16]\n"
               "ldp x3, x4, [%1, 32]\n"
               "adr x30, 2f\n"
               "cbz x4, 1f\n"
               "hint 25\n" // paciasp
               "1: stp x29, x30, [sp, -16]!\n"
               "mov x30, x3\n"
               "br x16\n"
               "2: mov %0, x0"
               : "=r"(result)
               : "r"(&call)
               : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",
                 "x13", "x14", "x15", "x16", "x17", "x18", "x30", "v0", "v1", "v2", "v3", "v4",
                 "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16",
                 "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28",
                 "v29", "v30", "v31", "cc", "memory");
  return result;
}

/// These processors stop filling their caches by themselves when whole lines are written in a row.
void copyUncached(std::byte *to, const std::byte *from, size_t size) {
  std::memcpy(to, from, size);
}

} // namespace ferry::cpu
#endif

// What a faulting instruction does with memory, as far as compilers' common instructions go.
#ifdef __x86_64__
#include "platform/cpu/cpu.h"

#include <ucontext.h>

namespace ferry::cpu {
namespace {

/// An instruction's prefixes and opcode, in any of the three encodings.
struct Opcode {
  explicit Opcode(const uint8_t *code) {
    for (;; ++code)
      if (*code == 0xf0)
        isLocked = true;
      else if (*code == 0x66 || *code == 0xf2 || *code == 0xf3)
        prefix = prefix == 0 || *code != 0x66 ? *code : prefix;
      else if ((*code & 0xf0) == 0x40)
        isWide = (*code & 8) != 0;
      else if (*code != 0x2e && *code != 0x3e && *code != 0x64 && *code != 0x65 && *code != 0x67)
        break;
    constexpr uint8_t kPrefixes[] = {0, 0x66, 0xf3, 0xf2};
    if (*code == 0xc5 || *code == 0xc4 || *code == 0x62) {
      const bool isShort = *code == 0xc5, isExtended = *code == 0x62;
      const uint8_t fields = code[isShort ? 1 : 2];
      map = isShort ? 1 : code[1] & 7;
      prefix = kPrefixes[fields & 3];
      isWide = !isShort && (fields & 0x80) != 0;
      vector = 16 << (isExtended ? code[3] >> 5 & 3 : fields >> 2 & 1);
      if (isExtended && (code[3] & 0x17) != 0) // A mask, or a broadcast.
        vector = 1;
      code += isShort ? 2 : isExtended ? 4 : 3;
    } else if (*code == 0x0f) {
      map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
      code += map == 1 ? 1 : 2;
    }
    value = code[0];
    extension = code[1] >> 3 & 7;
  }

  bool isIn(uint8_t first, uint8_t last) const { return first <= value && value <= last; }
  unsigned integer() const { return isWide ? 8 : prefix == 0x66 ? 2 : 4; }
  unsigned element() const { return isWide ? 8 : 4; }

  uint8_t value = 0, extension = 0, prefix = 0, map = 0;
  unsigned vector = 16;
  bool isLocked = false, isWide = false;
};

unsigned sizeInFirstMap(const Opcode &op) {
  const bool hasWidthBit = (op.value < 0x40 && (op.value & 7) < 4) || op.isIn(0x80, 0x8b) ||
                           op.isIn(0xa4, 0xaf) || op.isIn(0xc0, 0xc7) || op.isIn(0xd0, 0xd3) ||
                           op.value >= 0xf6;
  if (op.value == 0x63)
    return 4;
  return (hasWidthBit || op.isIn(0x69, 0x6b)) && (op.value & 1) != 0 ? op.integer() : 1;
}

unsigned sizeInSecondMap(const Opcode &op) {
  const unsigned floating = op.prefix == 0xf2 ? 8 : op.prefix == 0xf3 ? 4 : op.vector;
  if (op.value == 0xb7 || op.value == 0xbf)
    return 2;
  if (op.isIn(0x40, 0x4f) || op.value == 0xaf || op.value == 0xb1 || op.value == 0xc1)
    return op.integer();
  if (op.isIn(0x12, 0x13) || op.isIn(0x16, 0x17) || op.value == 0xd6 || op.value == 0xe6 ||
      (op.value == 0x5a && op.prefix == 0) || (op.value == 0x7e && op.prefix == 0xf3))
    return 8;
  if (op.isIn(0x2e, 0x2f))
    return op.prefix == 0x66 ? 8 : 4;
  if (op.value == 0x2a || op.value == 0x6e || op.value == 0x7e)
    return op.element();
  if (op.isIn(0x10, 0x15) || op.isIn(0x28, 0x2d) || op.isIn(0x51, 0x5f) || op.value == 0xc2)
    return floating;
  const bool isPacked = op.isIn(0x60, 0x7f) || op.isIn(0xd4, 0xfe);
  return isPacked && op.prefix != 0 ? op.vector : 1;
}

unsigned sizeInThirdMap(const Opcode &op) {
  if (op.value == 0x18 || op.value == 0x58 || op.value == 0x19 || op.value == 0x59)
    return (op.value & 1) != 0 ? 8 : 4; // A broadcast.
  if (op.isIn(0x96, 0xbf))              // Multiply and add.
    return (op.value & 9) == 9 ? op.element() : op.vector;
  return op.isIn(0x36, 0x40) ? op.vector : 1;
}

/// The processor reports `add [memory], x` as a write, though it reads first.
bool addsToMemory(const Opcode &op) {
  const unsigned pair = op.value & 0xfe;
  if (op.map != 0)
    return op.map == 1 && pair == 0xc0; // xadd
  const bool hasConstant = pair == 0x80 || op.value == 0x83;
  return pair == 0x00 || pair == 0x28 ||                              // add, sub
         (hasConstant && (op.extension == 0 || op.extension == 5)) || // the same, of a constant
         (pair == 0xfe && op.extension <= 1);                         // inc, dec
}

} // namespace

Access accessOf(const void *context, bool isPageFault) {
  constexpr greg_t kWriteBit = 2, kFetchBit = 16;
  const greg_t *registers = static_cast<const ucontext_t *>(context)->uc_mcontext.gregs;
  const auto *code = reinterpret_cast<const uint8_t *>(registers[REG_RIP]);
  if (!isPageFault || (registers[REG_ERR] & kFetchBit) != 0)
    return {code, true, false};
  const Opcode op(code);
  const bool writes = (registers[REG_ERR] & kWriteBit) != 0;
  return {.instruction = code,
          .reads = !writes || addsToMemory(op),
          .writes = writes,
          .isAtomic = op.isLocked || (op.map == 0 && op.isIn(0x86, 0x87)),
          .leastSize = op.map == 0   ? sizeInFirstMap(op)
                       : op.map == 1 ? sizeInSecondMap(op)
                       : op.map == 2 ? sizeInThirdMap(op)
                                     : 1};
}

} // namespace ferry::cpu
#endif

// The arithmetic that libdevice is made of.
#include "test/drivers/simulator/instructions.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace ferry::simulator {
namespace {

using Wide = __uint128_t;

template <int kMode, auto kOperation> struct Rounded;
template <int kMode, class Result, class... Operands, Result (*kOperation)(Operands...)>
struct Rounded<kMode, kOperation> {
  static Result call(Operands... operands) {
    if (kMode == FE_TONEAREST)
      return kOperation(operands...);
    // Hidden from the compiler, which would otherwise move it across the changes of mode.
    Result (*volatile operation)(Operands...) = kOperation;
    fesetround(kMode);
    Result result = operation(operands...);
    fesetround(FE_TONEAREST);
    return result;
  }
};

template <auto kOperation>
void addRounded(InstructionSet &set, const std::string &name, const std::string &suffix = "") {
  set.emplace("nvvm." + name + ".rn" + suffix, Rounded<FE_TONEAREST, kOperation>::call);
  set.emplace("nvvm." + name + ".rz" + suffix, Rounded<FE_TOWARDZERO, kOperation>::call);
  set.emplace("nvvm." + name + ".rm" + suffix, Rounded<FE_DOWNWARD, kOperation>::call);
  set.emplace("nvvm." + name + ".rp" + suffix, Rounded<FE_UPWARD, kOperation>::call);
}

template <class To, class From> To convert(From value) { return To(value); }

template <class Integer, class Real> Integer saturate(Real value) {
  using Limits = std::numeric_limits<Integer>;
  Real whole = std::nearbyint(value);
  return std::isnan(whole)              ? 0
         : whole >= Real(Limits::max()) ? Limits::max()
         : whole <= Real(Limits::min()) ? Limits::min()
                                        : Integer(whole);
}

template <class Integer, class Real>
void addConversions(InstructionSet &set, const std::string &integer, const std::string &real) {
  addRounded<saturate<Integer, Real>>(set, real + "2" + integer);
  addRounded<convert<Real, Integer>>(set, integer + "2" + real);
}

template <class T> void addArithmetic(InstructionSet &set, const std::string &letter) {
  std::string suffix = "." + letter;
  addRounded<+[](T a, T b) { return a + b; }>(set, "add", suffix);
  addRounded<+[](T a, T b) { return a - b; }>(set, "sub", suffix);
  addRounded<+[](T a, T b) { return a * b; }>(set, "mul", suffix);
  addRounded<+[](T a, T b) { return a / b; }>(set, "div", suffix);
  addRounded<+[](T a, T b, T c) { return std::fma(a, b, c); }>(set, "fma", suffix);
  addRounded<+[](T a) { return 1 / a; }>(set, "rcp", suffix);
  addRounded<+[](T a) { return std::sqrt(a); }>(set, "sqrt", suffix);
  addConversions<int32_t, T>(set, "i", letter);
  addConversions<uint32_t, T>(set, "ui", letter);
  addConversions<int64_t, T>(set, "ll", letter);
  addConversions<uint64_t, T>(set, "ull", letter);
  const InstructionSet exact = {
      {"sqrt", [](T a) { return std::sqrt(a); }},
      {"rsqrt.rn", [](T a) { return 1 / std::sqrt(a); }},
      {"ex2.rn", [](T a) { return std::exp2(a); }},
      {"lg2.rn", [](T a) { return std::log2(a); }},
      {"sin.rn", [](T a) { return std::sin(a); }},
      {"cos.rn", [](T a) { return std::cos(a); }},
      {"fabs", [](T a) { return std::fabs(a); }},
      {"floor", [](T a) { return std::floor(a); }},
      {"ceil", [](T a) { return std::ceil(a); }},
      {"trunc", [](T a) { return std::trunc(a); }},
      {"round", [](T a) { return std::nearbyint(a); }},
      {"saturate", [](T a) { return std::fmin(std::fmax(a, T(0)), T(1)); }},
      {"fmin", [](T a, T b) { return std::fmin(a, b); }},
      {"fmax", [](T a, T b) { return std::fmax(a, b); }},
  };
  for (const auto &[name, instruction] : exact)
    set.emplace(llvm::formatv("nvvm.{}{}", name, suffix), instruction);
}

template <class T, class Product> T highProduct(T a, T b) {
  return Product(a) * b >> 8 * sizeof(T);
}

// Each nibble picks one of the eight bytes, or with its top bit that byte's sign.
uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t picks) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, picks >>= 4) {
    uint8_t byte = (uint64_t(high) << 32 | low) >> 8 * (picks & 7);
    result |= uint32_t(picks & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

} // namespace

void addNvidiaMath(InstructionSet &set) {
  addArithmetic<float>(set, "f");
  addArithmetic<double>(set, "d");
  addRounded<convert<float, double>>(set, "d2f");
  set.insert({
      {"nvvm.d2i.lo", [](double a) { return uint32_t(std::bit_cast<uint64_t>(a)); }},
      {"nvvm.d2i.hi", [](double a) { return uint32_t(std::bit_cast<uint64_t>(a) >> 32); }},
      {"nvvm.lohi.i2d",
       [](uint32_t low, uint32_t high) {
         return std::bit_cast<double>(uint64_t(high) << 32 | low);
       }},
      {"nvvm.mulhi.i", highProduct<int32_t, int64_t>},
      {"nvvm.mulhi.ui", highProduct<uint32_t, uint64_t>},
      {"nvvm.mulhi.ll", highProduct<int64_t, __int128_t>},
      {"nvvm.mulhi.ull", highProduct<uint64_t, Wide>},
      {"nvvm.prmt", permuteBytes},
      // libdevice's inline PTX. A 128-bit number is two registers both there and here.
      {"nvvm.bfind.shiftamt.u32", [](uint32_t a) { return a ? std::countl_zero(a) : -1; }},
      {"nvvm.setp.equ.d.x2", [](double a, double b, double same,
                                double other) { return std::islessgreater(a, b) ? other : same; }},
      {"nvvm.add.cc.u32.x4", [](Wide a, Wide b) { return a + b; }},
      {"nvvm.sub.cc.u32.x4", [](Wide a, Wide b) { return a - b; }},
      {"nvvm.mul.lo.u32.x9", [](uint64_t a, uint64_t b) { return Wide(a) * b; }},
      {"nvvm.mad.lo.cc.u32.x9", [](uint64_t a, uint64_t b, uint64_t c) { return Wide(a) * b + c; }},
      {"nvvm.mad.lo.cc.u32.x2",
       [](uint32_t a, uint32_t b, uint32_t c) {
         uint64_t sum = uint64_t(a) * b + c;
         return std::array{sum, sum >> 32};
       }},
  });
}

} // namespace ferry::simulator

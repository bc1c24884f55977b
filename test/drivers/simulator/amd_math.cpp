// The arithmetic that AMD's math library is made of. Approximations are computed exactly.
#include "test/drivers/simulator/instructions.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace ferry::simulator {
namespace {

// The bits of `classes`: two kinds of NaN, then from negative to positive infinity.
template <class T> bool isOfClass(T value, uint32_t classes) {
  if (std::isnan(value))
    return classes & (issignaling(value) ? 1 : 2);
  int size = std::isinf(value) ? 3 : std::isnormal(value) ? 2 : value != 0;
  return classes >> (std::signbit(value) ? 5 - size : 6 + size) & 1;
}

template <class T> std::pair<T, int> split(T value) {
  int exponent = 0;
  return {std::isfinite(value) ? std::frexp(value, &exponent) : value, int(exponent)};
}

// The `segment`th run of 53 bits of 2/pi, among those that matter when multiplying by `value`.
double segmentOfTwoOverPi(double value, uint32_t segment) {
  constexpr std::string_view kDigits =
      "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d1"
      "921cfe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ff"
      "de05980fef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb"
      "5fb11f8d5d0856033046fc7b6bab";
  constexpr int kBits = 53, kLastSmallExponent = 1077, kFirstHugeExponent = 1968, kHugeScale = 128;
  int exponent = int(std::bit_cast<uint64_t>(value) >> 52 & 0x7ff);
  int first = int(segment % 32) * kBits + std::max(exponent - kLastSmallExponent, 0);
  uint64_t bits = 0;
  for (size_t at = first; at < size_t(first) + kBits; ++at)
    bits =
        2 * bits + (at / 4 < kDigits.size() && llvm::hexDigitValue(kDigits[at / 4]) & 8 >> at % 4);
  return std::ldexp(double(bits), -kBits - first + (exponent >= kFirstHugeExponent) * kHugeScale);
}

template <class T> void addAmdArithmetic(InstructionSet &set, const char *type) {
  const InstructionSet all = {
      {"class", isOfClass<T>},
      {"frexp.mant", [](T a) { return split(a).first; }},
      {"frexp.exp.i32", [](T a) { return split(a).second; }},
      {"fract", [](T a) { return std::min(a - std::floor(a), std::nextafter(T(1), T(0))); }},
      {"fmed3",
       [](T a, T b, T c) { return std::fmax(std::fmin(a, b), std::fmin(std::fmax(a, b), c)); }},
      {"rcp", [](T a) { return 1 / a; }},
      {"rsq", [](T a) { return 1 / std::sqrt(a); }},
      {"sqrt", [](T a) { return std::sqrt(a); }},
      {"exp2", [](T a) { return std::exp2(a); }},
      {"log", [](T a) { return std::log2(a); }},
  };
  for (const auto &[name, instruction] : all)
    set.emplace(llvm::formatv("amdgcn.{}.{}", name, type), instruction);
}

} // namespace

void addAmdMath(InstructionSet &set) {
  addAmdArithmetic<float>(set, "f32");
  addAmdArithmetic<double>(set, "f64");
  set.emplace("amdgcn.trig.preop.f64", segmentOfTwoOverPi);
}

} // namespace ferry::simulator

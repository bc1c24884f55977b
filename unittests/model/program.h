// The programs that the model and the runtime both run. All their data lies in one arena, and is
// named by its offset there:
//
//   [ four structs {data, pointer, data} | a library's variable | arrays ]
#pragma once

#include "unittests/model/Inputs/kernel.h"

#include <cstddef>
#include <string>
#include <vector>

namespace ferry::model {

struct Span {
  size_t begin = 0;
  size_t size = 0;

  constexpr size_t end() const { return begin + size; }
  bool contains(size_t offset) const { return begin <= offset && offset < end(); }
  bool contains(Span other) const { return begin <= other.begin && other.end() <= end(); }
  bool overlaps(Span other) const { return begin < other.end() && other.begin < end(); }
};

inline constexpr size_t kWord = 8;
inline constexpr size_t kStructCount = 4;
inline constexpr size_t kStructBytes = 3 * kWord;
inline constexpr Span kStructs{0, kStructCount * kStructBytes};
inline constexpr Span kGlobal{kStructs.end(), kGlobalBytes};
inline constexpr size_t kArrays = kGlobal.end();

constexpr Span structAt(size_t number) { return {number * kStructBytes, kStructBytes}; }
constexpr size_t pointerOf(size_t number) { return structAt(number).begin + kWord; }

/// With the values that compilers give them.
enum MapBits : uint32_t {
  kTo = 0x1,
  kFrom = 0x2,
  kAlways = 0x4,
  kDelete = 0x8,
  kPrivate = 0x80,
  kImplicit = 0x200,
  kPresent = 0x1000,
  kHold = 0x2000,
};

/// How the compiler asks for an item's base pointer to be attached.
enum class Attach : uint8_t {
  No,
  IfNew,    ///< An ATTACH entry, from clang 22 on.
  Always,   ///< The same, with `attach(always)`.
  Combined, ///< PTR_AND_OBJ: older compilers, flang and mappers.
};

/// A list item. One with no bytes is a pointer to match.
struct Item {
  Span bytes;
  size_t base = 0;
  uint32_t type = 0;
  Attach attach = Attach::No;
  size_t pointer = 0; ///< The base pointer, if it is to be attached. It must hold `base`.
  bool isMember = false;
  /// A strided update repeats `bytes`.
  size_t rows = 1;
  size_t pitch = 0;
  /// What the item's mapper lists in its place.
  std::vector<Item> components;
};

/// What a kernel does to some bytes. It reports them first.
struct Access {
  enum class Route : uint8_t {
    Parameter,
    Pointer, ///< Through the pointer at `pointer`, which was attached when it held `base`.
    Global,  ///< By the variable's own name.
  };
  enum class Action : uint8_t { Read, Add, Set };

  Span bytes;
  Route route = Route::Parameter;
  size_t item = 0;
  size_t pointer = 0;
  size_t base = 0;
  Action action = Action::Read;
  uint8_t value = 0;
};

struct Step {
  enum class Kind : uint8_t {
    Region,
    EnterData,
    ExitData,
    Update,
    Write,      ///< The host writes `bytes`.
    SetPointer, ///< The host makes the pointer at `bytes` point at the offset `value`.
    AskPresent, ///< Reports whether the first of `bytes` is present.
    ReadHost,   ///< Reports `bytes`.
    Associate,
    Disassociate,
    LoadLibrary,
    UnloadLibrary,
  };

  Kind kind = Kind::Region;
  std::vector<Item> items;
  std::vector<Access> accesses;
  Span bytes;
  size_t value = 0;
  bool isNowait = false;
  bool isInLibrary = false; ///< The region is the library's.
};

struct Layout {
  size_t size = 0;
  /// The offset that starts a new megabyte, so that constructs span the table's shards.
  size_t split = 0;
};

struct Program {
  Layout layout;
  std::vector<Step> steps;
};

/// What the host writes at `offset`. The arena starts out as if written with the value 0.
constexpr uint8_t writtenByte(size_t offset, size_t value) {
  return static_cast<uint8_t>(offset * 7 + (offset >> 8) + value);
}

/// One line, close to OpenMP's own notation.
std::string describe(const Step &step);

/// SplitMix64, so that a seed means the same with every standard library.
class Random {
public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  size_t below(size_t limit) { return next() % limit; }
  size_t between(size_t least, size_t most) { return least + below(most - least + 1); }
  bool percent(size_t chance) { return below(100) < chance; }
  template <typename T> const T &pick(const std::vector<T> &from) {
    return from[below(from.size())];
  }

private:
  uint64_t state_;
};

} // namespace ferry::model

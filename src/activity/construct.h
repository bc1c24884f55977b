// What the program asked for: one construct or routine call, as the compiler described it.
#pragma once

#include <cstdint>

namespace ferry {

/// The compiler's bits for one map entry.
class MapType {
public:
  enum Bit : uint32_t {
    To = 0x1,
    From = 0x2,
    Always = 0x4,
    Delete = 0x8,
    PointerAndObject = 0x10,
    Parameter = 0x20,
    ReturnAddress = 0x40,
    Private = 0x80,
    Literal = 0x100,
    Implicit = 0x200,
    Close = 0x400,
    Present = 0x1000,
    Hold = 0x2000,
    Attach = 0x4000,
    NullIfUnmapped = 0x8000,
    /// Ferry's own: the address is only translated. Nothing is created, counted or copied.
    LookupOnly = 0x10000,
  };

  constexpr MapType(uint32_t bits = 0) : bits_(bits) {}
  /// Drops the member index, which Ferry does not need: it counts once for each construct.
  static constexpr MapType fromCompiler(int64_t type) { return static_cast<uint16_t>(type); }

  constexpr uint32_t bits() const { return bits_; }
  constexpr bool any(uint32_t bits) const { return (bits_ & bits) != 0; }
  constexpr bool all(uint32_t bits) const { return (bits_ & bits) == bits; }

private:
  uint32_t bits_;
};

/// The compiler's parallel arrays. `names` and `mappers`, and each of their elements, may be null.
struct MapArguments {
  uint32_t count = 0;
  void **bases = nullptr;
  void *const *begins = nullptr;
  const int64_t *sizes = nullptr;
  const int64_t *types = nullptr;
  const char *const *names = nullptr;
  void *const *mappers = nullptr;

  const char *name(uint32_t index) const { return names ? names[index] : nullptr; }
};

/// `target data` arrives as an EnterData and an ExitData.
enum class ConstructKind : uint8_t { Target, EnterData, ExitData, Update, Routine };

inline const char *nameOf(ConstructKind kind) {
  constexpr const char *kNames[] = {"target", "enter data", "exit data", "update", "routine"};
  return kNames[static_cast<uint8_t>(kind)];
}

/// Stands for the host where a device number is expected.
inline constexpr int32_t kHostDevice = -1;

/// What a tool keeps with the task that has made a target task, and with that task.
struct TaskTags {
  void *generating = nullptr;
  void *target = nullptr;
};

struct Construct {
  ConstructKind kind = ConstructKind::Routine;
  bool isNowait = false;
  int32_t device = kHostDevice;
  /// For SourceLocation::ofConstruct; null for a routine.
  const char *location = nullptr;
  /// Where the program called the runtime.
  const void *returnAddress = nullptr;
  MapArguments arguments;
  /// Set if it is carried out apart from its task.
  const TaskTags *task = nullptr;
};

} // namespace ferry

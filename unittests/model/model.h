// OpenMP's mapping rules for one device (5.2, sections 5.8.3, 5.8.6 and 13.9), as plainly as they
// can be written. It shares no code with the runtime, and is a value: copy it to try a step.
//
// It goes beyond the specification in three ways, all of which compilers rely on:
//   - PTR_AND_OBJ always attaches, and maps the pointer if that is absent;
//   - a pointer that matches a mapping counts as a reference to it;
//   - `ompx_hold` has a count of its own, which `delete` leaves alone.
#pragma once

#include "unittests/model/program.h"

#include <optional>

namespace ferry::model {

/// A byte's value, or kUndefined where OpenMP promises nothing.
using Byte = int16_t;
using Bytes = std::vector<Byte>;
inline constexpr Byte kUndefined = -1;

struct AttachedPointer {
  size_t pointer;
  size_t base; ///< What the host's pointer held.
  /// The start of the mapping that it leads to, until that is removed.
  std::optional<size_t> target;

  bool operator==(const AttachedPointer &) const = default;
};

struct Mapping {
  enum class Kind : uint8_t { Mapped, PointerOnly, Global, Association };

  Span bytes;
  size_t base = 0;
  Kind kind = Kind::Mapped;
  Bytes data;
  std::vector<AttachedPointer> attached;
  unsigned count = 0;
  unsigned holdCount = 0;

  // What the current construct does to it.
  bool isNew = false;
  bool isCounted = false;
  bool isHeld = false;
  bool isDeleted = false;

  bool isPermanent() const { return kind == Kind::Global || kind == Kind::Association; }
  bool isAttached(size_t offset) const;
};

class Model {
public:
  /// `origin` is the address of the arena, which pointers need.
  Model(size_t size, uint64_t origin);

  /// A region takes three atomic actions: it enters, runs, and exits. Other steps take one.
  static int actionsOf(const Step &step) { return step.kind == Step::Kind::Region ? 3 : 1; }

  /// Each adds what the step reports to `seen`. They return false if OpenMP does not allow the
  /// step now, or leaves its effect open; the model is then of no more use.
  bool act(const Step &step, int action, Bytes &seen);
  bool apply(const Step &step, Bytes &seen);

  const Bytes &host() const { return host_; }
  /// In address order.
  const std::vector<Mapping> &mappings() const { return mappings_; }
  const Mapping *mappingAt(size_t offset) const;
  /// The offset that a host pointer holds, if it points at the arrays.
  std::optional<size_t> pointee(size_t pointer) const;

  /// Makes every byte undefined that has another value in `other`.
  void blur(const Model &other);
  /// Equal for models that behave alike.
  uint64_t fingerprint() const;

private:
  using Items = std::vector<Item>;

  bool enter(const Items &items);
  bool createMappings(const Items &items);
  bool attach(const Item &item);
  bool exit(const Items &items);
  bool update(const Items &items);
  bool runKernel(const Step &step, Bytes &seen);
  Mapping *reach(const Step &step, const Access &access);
  bool addPermanent(Mapping::Kind kind, Span bytes);
  bool removePermanent(Mapping::Kind kind, size_t begin);

  /// The item's mapping, or null. No value if OpenMP does not say.
  std::optional<Mapping *> find(const Item &item);
  Mapping *at(size_t offset) { return const_cast<Mapping *>(mappingAt(offset)); }
  Mapping &create(Mapping::Kind kind, Span bytes, size_t base);
  void remove(size_t begin);
  void copy(Mapping &mapping, Span bytes, MapBits direction);
  void forgetConstruct();

  uint64_t origin_;
  Bytes host_;
  std::vector<Mapping> mappings_;
};

} // namespace ferry::model

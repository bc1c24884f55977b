// A construct's map clauses in the one form that the mapping layer knows, whichever compiler
// emitted them, and with mappers expanded.
#pragma once

#include "activity/construct.h"
#include "plugins/common/allocator.h"
#include "support/address.h"

#include <vector>

namespace ferry {

inline constexpr uint32_t kNoIndex = UINT32_MAX;

/// Host bytes to map, or with an empty range, a pointer to match against what is mapped.
struct Item {
  /// Values of `binding` that are not an index.
  static constexpr uint32_t kUnmatched = kNoIndex;
  static constexpr uint32_t kBorrowed = kNoIndex - 1;
  static constexpr uint32_t kRemembered = kNoIndex - 2; ///< Only looked up, and without the table.
  static constexpr uint32_t kUnresolved = kNoIndex - 3;

  HostRange range;
  /// The address that the program uses to reach the range.
  HostAddress base;
  const char *name = nullptr;
  /// Receives the device address that corresponds to `base`, if not null.
  uint64_t *result = nullptr;
  MapType type;

  // The rest is the mapping layer's.
  uint32_t binding = kUnresolved;
  size_t shift = 0; ///< Device address minus host address.

  bool isBound() const { return binding < kUnresolved; }
  bool needsTable() const { return binding != kBorrowed && binding != kRemembered; }
  uint64_t translatedBase() const { return base.value() + shift; }
};

/// A pointer on the device that is to point at the device copy of its target.
struct Attachment {
  enum class When : uint8_t {
    EitherIsNew, ///< OpenMP's rule: the construct maps the pointer or its target.
    Always,
    /// As Always, and the pointer is mapped too if it is absent, as PTR_AND_OBJ asks.
    AlwaysMappingPointer,
  };

  /// The pointer, or a Fortran descriptor that starts with one.
  HostRange cell;
  /// The item for its target, or kNoIndex to look `target` up.
  uint32_t item = kNoIndex;
  When when = When::EitherIsNew;
  HostAddress target;
  const char *name = nullptr;

  // The rest is the mapping layer's.
  uint32_t cellBinding = kNoIndex; ///< kNoIndex if nothing is to be written.
  uint32_t targetBinding = kNoIndex;
  uint64_t value = 0;
};

/// Storage that lives for one launch.
struct PrivateItem {
  HostRange range;
  HostAddress base;
  const char *name = nullptr;
  uint64_t *result = nullptr;
  bool isInitialised = false;

  // The rest is the mapping layer's.
  Allocation storage;
};

/// A pointer inside private storage, such as a lambda's capture, to translate if it is mapped.
struct PrivatePointer {
  uint32_t privateItem;
  uint32_t item;
  HostAddress cell;
};

struct ItemList {
  std::vector<Item> items;
  std::vector<Attachment> attachments;
  std::vector<PrivateItem> privates;
  std::vector<PrivatePointer> privatePointers;

  /// Some attachment's `when` is not EitherIsNew.
  bool attachesAlways = false;

  void attach(HostRange cell, uint32_t item, Attachment::When when, HostAddress target,
              const char *name) {
    attachments.emplace_back(cell, item, when, target, name);
    if (when != Attachment::When::EitherIsNew)
      attachesAlways = true;
  }

  void clear() {
    attachesAlways = false;
    items.clear();
    attachments.clear();
    privates.clear();
    privatePointers.clear();
  }
};

} // namespace ferry

// Which side has changed which bytes of a holding, found by comparing each with how it was last
// seen. All addresses here are those of the holding's home.
#pragma once

#include "observers/check/byte_set.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace ferry::check {

enum class Side : uint8_t { Host, Device };

class Contents {
public:
  /// Copies a part of one side, and says whether it could.
  using Reader = llvm::function_ref<bool(void *to, HostRange part)>;

  struct Change {
    ByteSet bytes;
    /// The first of those in which that side was the newer.
    std::optional<HostAddress> overwritten;
  };

  /// Both sides start as zeros.
  explicit Contents(HostRange home);

  /// Takes the side as it is, with no conclusion.
  bool adopt(Side side, HostRange part, Reader read);
  /// Makes the side the newer where it has changed, and now differs from the other. If the order is
  /// not known, neither is the newer where both have changed.
  Change look(Side side, HostRange part, Reader read, bool isOrderKnown = true);
  /// A rehearsal has seen the side write these bytes, or some of them. The values may be the same.
  void noteRewritten(Side side, HostRange bytes, bool isExact);
  /// For a variable that starts alike on both sides: where they differ, and not as two pointers do,
  /// the host is the newer.
  void takeForHostChanges();
  /// For what has no host side: that one then holds what was sent.
  void takeForSent(HostRange part);

  ByteSet &newer(Side side) { return of(side).newer; }
  const ByteSet &newer(Side side) const { return sides_[std::to_underlying(side)].newer; }
  const std::byte *lastSeen(Side side, HostAddress address) const;
  /// For bytes that are meant to differ, as those of an attached pointer do.
  void ignore(HostRange part);

private:
  struct Copy {
    std::vector<uint64_t> seen;
    ByteSet newer;
  };

  Copy &of(Side side) { return sides_[std::to_underlying(side)]; }
  size_t indexOf(HostAddress word) const { return (word - words_.begin) / kWordSize; }

  HostRange words_;
  std::array<Copy, 2> sides_;
  ByteSet ignored_;
};

} // namespace ferry::check

// A thread's frames at one moment. It holds no pointer to the heap, so a rehearsal can pass it on.
#pragma once

#include "support/address.h"

#include "llvm/ADT/ArrayRef.h"

#include <array>
#include <optional>

namespace ferry::check {

class CallStack {
public:
  struct Frame {
    const void *code; ///< Within the call, or the instruction that has faulted.
    HostAddress bottom;

    bool operator==(const Frame &) const = default;
  };

  /// In a fault handler, give it the instruction, and it starts there.
  static CallStack here(const void *faulting = nullptr);

  llvm::ArrayRef<Frame> frames() const { return llvm::ArrayRef(frames_).take_front(size_); }

  /// The frame that called the one in which `address` lies. It is as it is for as long as that one
  /// lives, and its bottom is that one's end.
  std::optional<Frame> callerOfHolder(HostAddress address) const;
  /// Whether the call that `caller` was making has returned by now. False if that is not known.
  bool hasReturnedTo(const Frame &caller) const;

private:
  std::array<Frame, 48> frames_;
  size_t size_ = 0;
};

} // namespace ferry::check

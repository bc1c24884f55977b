#include "observers/check/report/call_stack.h"

#include "llvm/ADT/STLExtras.h"

#include <unwind.h>

namespace ferry::check {

CallStack CallStack::here(const void *faulting) {
  struct Walk {
    const void *awaited;
    CallStack stack;
  } walk{faulting};
  auto visit = [](_Unwind_Context *context, void *data) {
    auto &[awaited, stack] = *static_cast<Walk *>(data);
    int isExact = 0;
    const HostAddress code(_Unwind_GetIPInfo(context, &isExact));
    if (!code || stack.size_ == stack.frames_.size())
      return _URC_END_OF_STACK;
    if (!awaited || code.pointer() == awaited) {
      awaited = nullptr;
      stack.frames_[stack.size_++] = {(code - (isExact ? 0 : 1)).pointer(),
                                      HostAddress(_Unwind_GetCFA(context))};
    }
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &walk);
  return walk.stack;
}

std::optional<CallStack::Frame> CallStack::callerOfHolder(HostAddress address) const {
  // Frames that lie farther apart are on different stacks.
  constexpr size_t kLargestFrame = 1UZ << 30;
  for (auto [frame, caller] : llvm::zip(frames(), frames().drop_front(size_ != 0)))
    if (HostRange whole{frame.bottom, caller.bottom};
        whole.contains(address) && whole.size() < kLargestFrame)
      return caller;
  return std::nullopt;
}

bool CallStack::hasReturnedTo(const Frame &caller) const {
  return size_ != 0 && frames().back().bottom >= caller.bottom &&
         !llvm::is_contained(frames(), caller);
}

} // namespace ferry::check

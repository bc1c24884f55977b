// The objects of one type that the program holds handles to.
//
// A handle is not an address. It holds the type, a slot and the slot's generation, so a handle that
// is stale, of another type or made up is recognised without touching freed memory. Thread-safe,
// and find() takes no lock; but the program must not destroy an object while it is using it.
#pragma once

#include "api/offload/result.h"
#include "support/immortal.h"
#include "support/lock.h"

#include <array>
#include <memory>

namespace ferry::ol {

/// `Object` names its `Handle` type, the `kInvalidHandle` code of a bad one, and its `kNoun`.
template <typename Object> class HandleTable {
public:
  using Handle = typename Object::Handle;

  Expected<Handle> add(std::shared_ptr<Object> object) {
    Locked locked(lock_);
    if (unused_.empty()) {
      if (slotCount_ == kMostSlots)
        return apiError(OL_ERRC_OUT_OF_RESOURCES, "{0} {1} handles are in use, which is the limit",
                        kMostSlots, Object::kNoun);
      if (slotCount_ % kChunkSize == 0)
        chunks_[slotCount_ / kChunkSize].store(new Chunk, std::memory_order_release);
      unused_.push_back(kTypeTag | slotCount_++);
    }
    uintptr_t value = unused_.back();
    unused_.pop_back();
    Slot &slot = *slotOf(value);
    slot.object = std::move(object);
    slot.handle.store(value, std::memory_order_release);
    return reinterpret_cast<Handle>(value);
  }

  /// Null unless `handle`, which is not null, is live.
  Object *find(Handle handle) const {
    Slot *slot = liveSlot(reinterpret_cast<uintptr_t>(handle));
    return slot ? slot->object.get() : nullptr;
  }

  /// `handle` is live.
  std::shared_ptr<Object> share(Handle handle) const {
    return slotOf(reinterpret_cast<uintptr_t>(handle))->object;
  }

  /// Ends the handle's life, and hands over the table's share of the object.
  std::shared_ptr<Object> remove(Handle handle) {
    auto value = reinterpret_cast<uintptr_t>(handle);
    Locked locked(lock_);
    Slot *slot = liveSlot(value);
    if (!slot)
      return nullptr;
    slot->handle.store(0, std::memory_order_relaxed);
    unused_.push_back(kTypeTag | ((value + kMostSlots) & kUntagged));
    return std::move(slot->object);
  }

  std::vector<std::shared_ptr<Object>> removeAll() {
    std::vector<std::shared_ptr<Object>> all;
    for (Handle handle : handles())
      all.push_back(remove(handle));
    return all;
  }

  std::vector<Handle> handles() const {
    std::vector<Handle> live;
    Locked locked(lock_);
    for (uintptr_t index = 0; index < slotCount_; ++index)
      if (uintptr_t value = slotOf(index)->handle.load(std::memory_order_relaxed))
        live.push_back(reinterpret_cast<Handle>(value));
    return live;
  }

private:
  static constexpr uintptr_t kChunkSize = 1024;
  static constexpr uintptr_t kMostSlots = uintptr_t{1} << 22;
  static constexpr uintptr_t kUntagged = (uintptr_t{1} << 56) - 1;
  static constexpr uintptr_t kTypeTag = uintptr_t{Object::kInvalidHandle} << 56;

  struct Slot {
    std::atomic<uintptr_t> handle{0};
    std::shared_ptr<Object> object;
  };
  using Chunk = std::array<Slot, kChunkSize>;

  Slot *slotOf(uintptr_t value) const {
    Chunk *chunk = chunks_[value % kMostSlots / kChunkSize].load(std::memory_order_acquire);
    return chunk ? &(*chunk)[value % kChunkSize] : nullptr;
  }
  Slot *liveSlot(uintptr_t value) const {
    Slot *slot = slotOf(value);
    return slot && slot->handle.load(std::memory_order_acquire) == value ? slot : nullptr;
  }

  std::array<std::atomic<Chunk *>, kMostSlots / kChunkSize> chunks_{};
  mutable SpinLock lock_;
  uintptr_t slotCount_ FERRY_GUARDED_BY(lock_) = 0;
  /// The next handle of each slot that is not in use.
  std::vector<uintptr_t> unused_ FERRY_GUARDED_BY(lock_);
};

template <typename Object> HandleTable<Object> &handleTable() {
  return immortal<HandleTable<Object>>();
}

} // namespace ferry::ol

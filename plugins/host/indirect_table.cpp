#include "plugins/host/indirect_table.h"

#include "plugins/host/plugin.h"
#include "support/immortal.h"

namespace ferry::host {

void IndirectTable::add(const Image *owner, llvm::ArrayRef<IndirectFunction> functions) {
  if (functions.empty())
    return;
  Locked locked(mutex_);
  byOwner_[owner] = functions.vec();
  publish();
}

void IndirectTable::remove(const Image *owner) {
  Locked locked(mutex_);
  if (byOwner_.erase(owner) != 0)
    publish();
}

void IndirectTable::publish() {
  std::map<HostAddress, DeviceAddress> sorted;
  for (const auto &[owner, functions] : byOwner_)
    for (const IndirectFunction &function : functions)
      sorted.emplace(function.host, function.device);
  if (storage_.empty() || storage_.back().size() < sorted.size())
    storage_.emplace_back(2 * sorted.size());

  ++version_;
  auto next = sorted.begin();
  for (Slot &slot : storage_.back()) {
    slot.host = next == sorted.end() ? UINTPTR_MAX : next->first.value();
    if (next != sorted.end())
      slot.device = next++->second.value();
  }
  slots_ = &storage_.back();
  ++version_;
}

void *IndirectTable::translate(void *function) const {
  const auto host = reinterpret_cast<uintptr_t>(function);
  for (Backoff backoff;; backoff.pause()) {
    uint64_t version = version_;
    const Slots *slots = slots_;
    if (!slots)
      return function;
    auto slot = llvm::partition_point(*slots, [=](const Slot &each) { return each.host < host; });
    uintptr_t device = slot != slots->end() && slot->host == host ? slot->device.load() : host;
    if (version % 2 == 0 && version == version_)
      return reinterpret_cast<void *>(device);
  }
}

IndirectTable &indirectTable(uint32_t deviceIndex) {
  return immortal<std::array<IndirectTable, kDeviceCount>>()[deviceIndex];
}

} // namespace ferry::host

#include "mapping/filler.h"

#include "mapping/errors.h"
#include "support/source_location.h"

#include <chrono>

namespace ferry {

Error Filler::fill() {
  if (entered_.hasNewEntries || !work_.list.privates.empty())
    FERRY_TRY(allocate());
  if (pinsMappings_ != Policy::Off) [[unlikely]]
    FERRY_TRY(pinNewEntries());
  // Uploads go around attached pointers, so those are recorded first.
  if (entered_.attaches)
    recordAttachments();
  FERRY_TRY(uploadItems());
  if (entered_.attaches)
    FERRY_TRY(writeAttachments());
  writeResults();
  return work_.list.privates.empty() ? Error::success() : uploadPrivates();
}

Error Filler::allocate() {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = activity::isOn() ? Clock::now() : Clock::time_point();
  auto shortage = [&](Error cause, HostRange range, const char *name) {
    return explainShortage(std::move(cause), range.size(), name, work_.table);
  };
  HostRange last;
  const char *lastName = nullptr;
  size_t count = 0;
  for (const EnteringBinding &binding : entered_.bindings) {
    Entry &entry = *binding.entry;
    if (!binding.isNew() || entry.kind == EntryKind::InPlace)
      continue;
    last = entry.range;
    lastName = binding.name;
    ++count;
    if (Error error = packer_.add(last, binding.alignment, entry.device, entry.block))
      return shortage(std::move(error), last, lastName);
  }
  for (PrivateItem &item : work_.list.privates) {
    last = item.range;
    lastName = item.name;
    ++count;
    if (Error error = packer_.add(last, alignmentToKeep(item.base, last.begin),
                                  item.storage.address, item.storage.block))
      return shortage(std::move(error), last, lastName);
  }
  if (Error error = packer_.finish())
    return shortage(std::move(error), last, lastName);
  if (activity::isOn() && count != 0)
    work_.report.noteAllocated(std::chrono::nanoseconds(Clock::now() - start).count() / count);
  return Error::success();
}

Error Filler::pinNewEntries() {
  for (const EnteringBinding &binding : entered_.bindings) {
    if (!binding.isNew() || binding.entry->kind == EntryKind::InPlace)
      continue;
    Entry &entry = *binding.entry;
    Error error =
        work_.table.device().pinnedMap().addUser(entry.range, PinnedMap::Pages::Change).takeError();
    entry.isPinned = !error;
    if (error && pinsMappings_ == Policy::Mandatory)
      return withNote(std::move(error),
                      format("{0} has to be locked, because LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS "
                             "is 'mandatory'; 'on' would go on without",
                             describeVariable(binding.name)));
    llvm::consumeError(std::move(error));
  }
  return Error::success();
}

Error Filler::uploadItems() {
  for (Item &item : work_.list.items) {
    if (activity::isOn()) {
      work_.report.item(*work_.construct, work_.table, item, MapPhase::Enter);
      if (item.isBound())
        work_.report.acquired(*work_.construct, item.binding);
    }
    if (!item.isBound())
      continue;
    const EnteringBinding &binding = entered_.bindings[item.binding];
    if (binding.isNew())
      item.shift = binding.entry->shift();
    if (item.type.any(MapType::To) && !item.range.empty() &&
        (binding.isNew() || item.type.any(MapType::Always)))
      FERRY_TRY(work_.copier.upload(work_.request(item, *binding.entry, binding.isNew())));
  }
  return Error::success();
}

void Filler::recordAttachments() {
  for (Attachment &attachment : work_.list.attachments) {
    if (attachment.cellBinding == kNoIndex)
      continue;
    if (attachment.targetBinding == kNoIndex || entered_.bindings[attachment.targetBinding].isNew())
      attachment.value = entered_.valueOf(attachment);
    if (attachment.targetBinding != kNoIndex || entered_.isInPlace)
      entered_.bindings[attachment.cellBinding].entry->attach({attachment.cell, attachment.value});
  }
}

Error Filler::writeAttachments() {
  for (const Attachment &attachment : work_.list.attachments) {
    if (attachment.cellBinding == kNoIndex)
      continue;
    const EnteringBinding &holder = entered_.bindings[attachment.cellBinding];
    if (activity::isOn())
      work_.report.acquired(*work_.construct, attachment.cellBinding);
    FERRY_TRY(work_.copier.attach(
        {*work_.construct, *holder.entry, attachment.cell, attachment.name, holder.isNew()},
        attachment.value));
  }
  return Error::success();
}

void Filler::writeResults() const {
  for (const Item &item : work_.list.items) {
    if (!item.result)
      continue;
    bool isNull = item.type.any(MapType::NullIfUnmapped) && item.binding == Item::kUnmatched &&
                  !work_.table.sharesHostMemory();
    *item.result = isNull ? 0 : item.translatedBase();
  }
}

Error Filler::uploadPrivates() {
  auto storageOf = [](const PrivateItem &item) {
    return Copier::storageOf(item.storage.block, nullptr, true);
  };
  for (const PrivateItem &item : work_.list.privates) {
    DeviceAddress device = item.storage.address;
    if (item.result)
      *item.result = device.value() + (item.base - item.range.begin);
    auto upload = [&] { return work_.plan.upload(device, item.range, storageOf(item)); };
    if (!activity::isOn()) {
      if (item.isInitialised)
        FERRY_TRY(upload());
      continue;
    }
    work_.report.acquired(*work_.construct, item);
    TransferEvent event{
        TransferEvent::Purpose::Private, work_.construct->device, device.value(), kHostDevice,
        item.range.begin.value(),        item.range.size(),       item.name};
    if (item.isInitialised)
      FERRY_TRY(observeTransfer(*work_.construct, event, work_.plan, upload));
  }
  for (const PrivatePointer &pointer : work_.list.privatePointers) {
    const PrivateItem &holder = work_.list.privates[pointer.privateItem];
    if (const Item &target = work_.list.items[pointer.item]; target.shift != 0)
      work_.plan.write(holder.storage.address + (pointer.cell - holder.range.begin),
                       target.translatedBase(), storageOf(holder));
  }
  // These pointers are no transfer of their own, but a listener may look at them.
  if (activity::isOn() && !work_.list.privatePointers.empty() && activity::needsCompletion())
    return work_.plan.finish();
  return Error::success();
}

void Filler::releasePrivates() {
  BlockReleaser releaser(work_.table.device().allocator());
  for (const PrivateItem &item : work_.list.privates) {
    if (activity::isOn())
      work_.report.releasing(*work_.construct, item);
    releaser.add(item.storage.block);
  }
  work_.list.privates.clear();
}

} // namespace ferry

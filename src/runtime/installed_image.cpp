#include "runtime/installed_image.h"

#include "activity/stream.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {

Expected<InstalledImage> InstalledImage::install(const Library &library,
                                                 std::shared_ptr<Image> image,
                                                 OffloadDevice &device) {
  InstalledImage installed(std::move(image), device);
  Error error = installed.addSymbols(library);
  if (installed.queue_)
    error = firstFailure(std::move(error), installed.queue_->wait());
  installed.queue_.reset();
  if (!error)
    return installed;
  installed.uninstall();
  return error;
}

Error InstalledImage::addSymbols(const Library &library) {
  std::vector<IndirectFunction> indirect;
  for (const LibrarySymbol &symbol : library.symbols)
    if (symbol.kind != LibrarySymbol::Kind::Kernel)
      FERRY_TRY(addSymbol(symbol, indirect));
  if (indirect.empty())
    return Error::success();
  llvm::sort(indirect, [](const auto &a, const auto &b) { return a.host < b.host; });
  return image_->setIndirectFunctions(indirect);
}

Error InstalledImage::addSymbol(const LibrarySymbol &symbol,
                                std::vector<IndirectFunction> &indirect) {
  using Kind = LibrarySymbol::Kind;
  Expected<DeviceRange> found = image_->findGlobal(symbol.name);
  if (!found) {
    // The device compiler may have dropped it, in which case no kernel uses it.
    Failure failure = takeFailure(found.takeError());
    FERRY_DEBUG("device {0} has no '{1}': {2}", device_->number, symbol.name, failure.message);
    return failure.code == ErrorCode::NotFound ? Error::success() : makeError(std::move(failure));
  }
  size_t needed = symbol.kind == Kind::Variable ? symbol.size : sizeof(void *);
  if (found->size() < needed)
    return makeError({ErrorCode::InvalidImage,
                      format("'{0}' has {1} bytes on the host, but only {2} on device {3}",
                             symbol.name, needed, found->size(), device_->number),
                      {"give its type the same definition in host and device code"}});

  if (symbol.kind == Kind::Variable || symbol.kind == Kind::VariablePointer) {
    FERRY_TRY(addGlobal(HostRange::ofSize(symbol.address, symbol.size), found->begin, symbol.name));
    if (symbol.kind == Kind::Variable || !device_->table.sharesHostMemory())
      return Error::success();
    FERRY_TRY_ASSIGN(Queue * work, queue());
    return work->upload(found->begin, symbol.address, sizeof(void *), HostMemory::Settled);
  }

  FERRY_TRY_ASSIGN(DeviceAddress target, readPointer(found->begin));
  if (symbol.kind == Kind::IndirectFunction) {
    indirect.push_back({symbol.address, target});
    // So that a captured function pointer is translated. Functions can be as short as one byte.
    FERRY_TRY(addGlobal(HostRange::ofSize(symbol.address, 1), target, symbol.name));
    return Error::success();
  }
  for (size_t slot = 0; slot < symbol.size; slot += sizeof(void *))
    indirect.push_back({symbol.address + slot, target + slot});
  return Error::success();
}

Error InstalledImage::addGlobal(HostRange range, DeviceAddress address, const char *name) {
  Expected<bool> isNew = device_->table.addPermanent({EntryKind::Global, range, address, name});
  if (!isNew)
    return withNote(isNew.takeError(), "a library has a 'declare target' variable there now; unmap "
                                       "memory before it is freed or its library is closed");
  if (*isNew) {
    globals_.push_back(range.begin);
    if (activity::isOn())
      activity::emit(&Listener::storageAcquired, Construct{.device = device_->number},
                     StorageEvent{StorageEvent::Use::Global, device_->number,
                                  DeviceRange::ofSize(address, range.size()), range.begin, name});
  }
  return Error::success();
}

void InstalledImage::uninstall() {
  // Threads that the child does not have may hold the table's locks and entries for ever.
  if (device_->isLostToFork)
    return;
  for (HostAddress begin : std::exchange(globals_, {})) {
    Expected<MappingInfo> removed = device_->table.removePermanent(EntryKind::Global, begin);
    if (!removed)
      llvm::consumeError(removed.takeError());
    else if (activity::isOn())
      activity::emit(&Listener::storageReleasing, Construct{.device = device_->number},
                     StorageEvent{StorageEvent::Use::Global, device_->number,
                                  DeviceRange::ofSize(removed->device, removed->range.size()),
                                  begin, removed->name});
  }
}

Expected<DeviceAddress> InstalledImage::readPointer(DeviceAddress cell) {
  DeviceAddress value;
  FERRY_TRY_ASSIGN(Queue * work, queue());
  Error queued = work->download(HostAddress(&value), cell, sizeof value, HostMemory::Settled);
  FERRY_TRY(firstFailure(std::move(queued), work->wait()));
  return value;
}

Expected<Queue *> InstalledImage::queue() {
  if (!queue_) {
    FERRY_TRY_ASSIGN(queue_, device_->driver.createQueue());
  }
  return queue_.get();
}

} // namespace ferry

#include "mapping/copier.h"

namespace ferry {
namespace {

TransferEvent transferEvent(const Copier::Request &request, MapType::Bit direction,
                            TransferEvent::Purpose purpose) {
  int32_t number = request.construct.device;
  uintptr_t host = request.bytes.begin.value();
  uintptr_t device = request.entry.translate(request.bytes.begin).value();
  if (direction == MapType::To)
    return {purpose, number, device, kHostDevice, host, request.bytes.size(), request.name};
  return {purpose, kHostDevice, host, number, device, request.bytes.size(), request.name};
}

} // namespace

Error observeTransfer(const Construct &construct, const TransferEvent &event, TransferPlan &plan,
                      llvm::function_ref<Error()> transfer) {
  activity::emit(&Listener::transferBegin, construct, event);
  Error error = transfer();
  if (!error && activity::needsCompletion())
    error = plan.finish();
  activity::emit(&Listener::transferEnd, construct, event);
  return error;
}

Error Copier::copyWithCare(const Request &request, MapType::Bit direction) {
  if (request.entry.kind == EntryKind::InPlace)
    return Error::success();
  if (!activity::isOn())
    return copyAroundShadows(request, direction);
  return observeTransfer(request.construct,
                         transferEvent(request, direction, TransferEvent::Purpose::Data), plan_,
                         [&] { return copyAroundShadows(request, direction); });
}

Error Copier::copyAroundShadows(const Request &request, MapType::Bit direction) {
  const Entry &entry = request.entry;
  Storage storage = storageOf(request);
  auto copy = [&](HostRange part) {
    if (part.begin >= part.end)
      return Error(Error::success());
    return direction == MapType::To ? plan_.upload(entry.translate(part.begin), part, storage)
                                    : plan_.download(part, entry.translate(part.begin), storage);
  };

  shadows_.clear();
  entry.collectShadows(request.bytes, shadows_);
  HostAddress cursor = request.bytes.begin;
  for (const ShadowPointer &shadow : shadows_) {
    FERRY_TRY(copy({cursor, shadow.cell.begin}));
    // Writing the value again joins the pieces on its two sides into one copy.
    if (direction == MapType::To && !plan_.isImmediate() && request.bytes.contains(shadow.cell))
      plan_.write(entry.translate(shadow.cell.begin), shadow.value, storage);
    cursor = std::max(cursor, shadow.cell.end);
  }
  return copy({cursor, request.bytes.end});
}

Error Copier::attach(const Request &request, uint64_t value) {
  auto write = [&]() -> Error {
    Storage storage = storageOf(request);
    plan_.write(request.entry.translate(request.bytes.begin), value, storage);
    HostRange rest{request.bytes.begin + sizeof value, request.bytes.end};
    if (rest.empty())
      return Error::success();
    return plan_.upload(request.entry.translate(rest.begin), rest, storage);
  };
  if (!activity::isOn())
    return write();
  TransferEvent event = transferEvent(request, MapType::To, TransferEvent::Purpose::Attachment);
  return observeTransfer(request.construct, event, plan_, write);
}

bool Copier::hasShadows(const Entry &entry, HostRange bytes) {
  shadows_.clear();
  entry.collectShadows(bytes, shadows_);
  return !shadows_.empty();
}

} // namespace ferry

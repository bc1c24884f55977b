#include "plugins/common/queue.h"

namespace ferry {
namespace {

template <typename To, typename From, typename CopyRow>
Error forEachRow(To to, From from, const Rows &rows, CopyRow copyRow) {
  for (size_t row = 0; row < rows.count; ++row)
    FERRY_TRY(copyRow(to + row * rows.destinationPitch, from + row * rows.sourcePitch));
  return Error::success();
}

} // namespace

Error Queue::uploadRows(DeviceAddress to, HostAddress from, const Rows &rows) {
  return forEachRow(to, from, rows, [&](DeviceAddress rowTo, HostAddress rowFrom) {
    return upload(rowTo, rowFrom, rows.bytes, HostMemory::Settled);
  });
}

Error Queue::downloadRows(HostAddress to, DeviceAddress from, const Rows &rows) {
  return forEachRow(to, from, rows, [&](HostAddress rowTo, DeviceAddress rowFrom) {
    return download(rowTo, rowFrom, rows.bytes, HostMemory::Settled);
  });
}

Error Queue::copyRows(DeviceAddress to, Device &source, DeviceAddress from, const Rows &rows) {
  return forEachRow(to, from, rows, [&](DeviceAddress rowTo, DeviceAddress rowFrom) {
    return copy(rowTo, source, rowFrom, rows.bytes);
  });
}

Error relayThroughHost(Queue &destination, DeviceAddress to, Queue &source, DeviceAddress from,
                       size_t size) {
  constexpr size_t kMostAtOnce = 16UZ << 20;
  auto buffer = std::make_unique_for_overwrite<std::byte[]>(std::min(size, kMostAtOnce));
  HostAddress between(buffer.get());
  for (size_t done = 0; done < size; done += kMostAtOnce) {
    size_t part = std::min(size - done, kMostAtOnce);
    // After a failure too, a queue may be using the buffer until it has been waited for.
    Error queued = source.download(between, from + done, part, HostMemory::Settled);
    FERRY_TRY(firstFailure(std::move(queued), source.wait()));
    queued = destination.upload(to + done, between, part, HostMemory::Settled);
    FERRY_TRY(firstFailure(std::move(queued), destination.wait()));
  }
  return Error::success();
}

} // namespace ferry

#include "plugins/cuda/queue.h"

#include "plugins/cuda/event.h"
#include "plugins/cuda/kernel.h"

#include <cstring>

namespace ferry::cuda {
namespace {

Copy2d::Side rectangleSide(HostAddress address) {
  return {.memoryType = kHostMemoryType, .host = address.pointer()};
}

Copy2d::Side rectangleSide(DeviceAddress address) {
  return {.memoryType = kDeviceMemoryType, .device = address.value()};
}

/// Halves a pattern while both halves are the same: a double's zero is one byte.
llvm::ArrayRef<std::byte> shortestPattern(llvm::ArrayRef<std::byte> pattern) {
  while (pattern.size() % 2 == 0 &&
         pattern.take_front(pattern.size() / 2) == pattern.take_back(pattern.size() / 2))
    pattern = pattern.take_front(pattern.size() / 2);
  return llvm::all_equal(pattern) ? pattern.take_front() : pattern;
}

template <typename Value> Value patternAs(llvm::ArrayRef<std::byte> pattern) {
  Value value;
  std::memcpy(&value, pattern.data(), sizeof value);
  return value;
}

} // namespace

CudaQueue::~CudaQueue() {
  drain();
  device_.attempt(device_.driver().cuStreamDestroy_v2, stream_);
}

Error CudaQueue::submitted(Error outcome) {
  noteSubmitted();
  return outcome;
}

Error CudaQueue::submitUpload(DeviceAddress to, HostSide from, size_t size) {
  return FERRY_CUDA_CALL(device_, cuMemcpyHtoDAsync_v2, to.value(), from.host.pointer(), size,
                         stream_);
}

Error CudaQueue::submitDownload(HostSide to, DeviceAddress from, size_t size) {
  return FERRY_CUDA_CALL(device_, cuMemcpyDtoHAsync_v2, to.host.pointer(), from.value(), size,
                         stream_);
}

Error CudaQueue::submitLaunch(GpuKernel &anyKernel, const Dispatch &dispatch) {
  auto &kernel = static_cast<CudaKernel &>(anyKernel);
  if (kernel.mayPrint()) // Device printf appears at a synchronising call, which a query is not.
    stopPolling();
  return kernel.launch(stream_, dispatch);
}

Error CudaQueue::copy(DeviceAddress to, Device &source, DeviceAddress from, size_t size) {
  if (size == 0)
    return device_.checkUsable();
  if (&source == &device_)
    return submitted(
        FERRY_CUDA_CALL(device_, cuMemcpyDtoDAsync_v2, to.value(), from.value(), size, stream_));
  auto &peer = static_cast<CudaDevice &>(source);
  FERRY_TRY(peer.start());
  device_.reachPeer(peer);
  return submitted(FERRY_CUDA_CALL(device_, cuMemcpyPeerAsync, to.value(), device_.context(),
                                   from.value(), peer.context(), size, stream_));
}

Expected<bool> CudaQueue::copyRectangle(Copy2d::Side to, Copy2d::Side from, const Rows &rows) {
  if (rows.count < 2 || rows.bytes == 0 ||
      std::max(rows.destinationPitch, rows.sourcePitch) > device_.limits().maxPitch)
    return false;
  to.pitch = rows.destinationPitch;
  from.pitch = rows.sourcePitch;
  Copy2d copy{from, to, rows.bytes, rows.count};
  Result result = device_.attempt(device_.driver().cuMemcpy2DAsync_v2, &copy, stream_);
  // It refuses rows that cross the edge of a pinned range, and may refuse a pitch within a device.
  if (result == kInvalidValue)
    return false;
  FERRY_TRY(submitted(device_.check("cuMemcpy2DAsync", result)));
  return true;
}

Error CudaQueue::uploadRows(DeviceAddress to, HostAddress from, const Rows &rows) {
  FERRY_TRY_ASSIGN(bool isQueued, copyRectangle(rectangleSide(to), rectangleSide(from), rows));
  return isQueued ? Error::success() : Queue::uploadRows(to, from, rows);
}

Error CudaQueue::downloadRows(HostAddress to, DeviceAddress from, const Rows &rows) {
  FERRY_TRY_ASSIGN(bool isQueued, copyRectangle(rectangleSide(to), rectangleSide(from), rows));
  return isQueued ? Error::success() : Queue::downloadRows(to, from, rows);
}

Error CudaQueue::copyRows(DeviceAddress to, Device &source, DeviceAddress from, const Rows &rows) {
  bool isQueued = false;
  if (&source == &device_) {
    FERRY_TRY_ASSIGN(isQueued, copyRectangle(rectangleSide(to), rectangleSide(from), rows));
  }
  return isQueued ? Error::success() : Queue::copyRows(to, source, from, rows);
}

Error CudaQueue::fill(DeviceRange range, llvm::ArrayRef<std::byte> pattern) {
  if (range.empty() || pattern.empty() || range.size() % pattern.size() != 0)
    return fillByCopying(range, pattern);
  pattern = shortestPattern(pattern);
  Pointer to = range.begin.value();
  size_t count = range.size() / pattern.size();
  switch (to % pattern.size() == 0 ? pattern.size() : 0) {
  case 1:
    return submitted(
        FERRY_CUDA_CALL(device_, cuMemsetD8Async, to, patternAs<uint8_t>(pattern), count, stream_));
  case 2:
    return submitted(FERRY_CUDA_CALL(device_, cuMemsetD16Async, to, patternAs<uint16_t>(pattern),
                                     count, stream_));
  case 4:
    return submitted(FERRY_CUDA_CALL(device_, cuMemsetD32Async, to, patternAs<uint32_t>(pattern),
                                     count, stream_));
  default:
    return fillByCopying(range, pattern);
  }
}

Error CudaQueue::prefetch(DeviceRange range, Migration way) {
  auto *move = device_.driver().cuMemPrefetchAsync_v2;
  if (!move)
    return Error::success();
  const Location place = way == Migration::ToHost ? Location{kOnHost} : device_.location();
  const Result result =
      device_.attempt(move, range.begin.value(), range.size(), place, 0U, stream_);
  // It refuses memory that it cannot move.
  return submitted(device_.check("cuMemPrefetchAsync", isSticky(result) ? result : kSuccess));
}

Error CudaQueue::record(Event &event) {
  Result result = device_.attemptOnHandle(device_.driver().cuEventRecord,
                                          static_cast<CudaEvent &>(event).handle(), stream_);
  return submitted(device_.check("cuEventRecord", result));
}

Error CudaQueue::waitFor(Event &event) {
  return submitted(FERRY_CUDA_CALL(device_, cuStreamWaitEvent, stream_,
                                   static_cast<CudaEvent &>(event).handle(), 0U));
}

Error CudaQueue::callHost(llvm::unique_function<void()> callback) {
  struct Pending {
    Pending(CudaDevice &device, llvm::unique_function<void()> callback)
        : device(device), callback(std::move(callback)) {
      ++device.hostFunctions();
    }
    ~Pending() { --device.hostFunctions(); }

    CudaDevice &device;
    llvm::unique_function<void()> callback;
  };
  auto owned = std::make_unique<Pending>(device_, std::move(callback));
  void (*runOnce)(void *) = [](void *argument) {
    std::unique_ptr<Pending>(static_cast<Pending *>(argument))->callback();
  };
  FERRY_TRY(submitted(FERRY_CUDA_CALL(device_, cuLaunchHostFunc, stream_, runOnce, owned.get())));
  std::ignore = owned.release(); // The driver's thread deletes it.
  return Error::success();
}

void *CudaQueue::nativeHandle() {
  noteExposed();
  stopPolling();
  return stream_;
}

Expected<bool> CudaQueue::queryDriver() {
  Result result = device_.attemptOnHandle(device_.driver().cuStreamQuery, stream_);
  if (result == kSuccess && !polls())
    result = device_.attempt(device_.driver().cuStreamSynchronize, stream_);
  return device_.checkQuery("cuStreamQuery", result);
}

/// The context's flags belong to the program, and by default make cuStreamSynchronize spin. An
/// event can sleep whatever they are. Only a wait that is already long pays for making one.
Error CudaQueue::sleepUntilComplete() {
  FERRY_TRY_ASSIGN(std::unique_ptr<CudaEvent> event,
                   CudaEvent::create(device_, kEventSleeps | kEventUntimed));
  FERRY_TRY(FERRY_CUDA_CALL(device_, cuEventRecord, event->handle(), stream_));
  return event->wait();
}

Error CudaQueue::blockInDriver() {
  // A fault is sticky, so the call below reports it too.
  if (polls() && !llvm::errorToBool(sleepUntilComplete()))
    return Error::success();
  return FERRY_CUDA_CALL(device_, cuStreamSynchronize, stream_);
}

} // namespace ferry::cuda

// Choosing the way for a copy of host memory.
#include "plugins/common/gpu/chunked_copy.h"
#include "plugins/common/gpu/gpu_queue.h"

#include <cstring>

namespace ferry {
namespace {

/// Swallows a failure with this code, and says so. Any other stays in `error`.
bool forgive(Error &error, ErrorCode code) {
  if (!error)
    return false;
  Failure failure = takeFailure(std::move(error));
  if (failure.code == code)
    return true;
  error = makeError(std::move(failure));
  return false;
}

} // namespace

Error GpuQueue::upload(DeviceAddress to, HostAddress from, size_t size, HostMemory memory) {
  return copyHostMemory(Direction::Upload, HostRange::ofSize(from, size), to, memory);
}

Error GpuQueue::download(HostAddress to, DeviceAddress from, size_t size, HostMemory memory) {
  return copyHostMemory(Direction::Download, HostRange::ofSize(to, size), from, memory);
}

Error GpuQueue::submit(Direction direction, HostSide host, DeviceAddress device, size_t size) {
  FERRY_TRY(direction == Direction::Upload ? submitUpload(device, host, size)
                                           : submitDownload(host, device, size));
  noteSubmitted();
  return Error::success();
}

/// No driver copy may cross the edge of a pinned range.
Error GpuQueue::copyHostMemory(Direction direction, HostRange host, DeviceAddress device,
                               HostMemory memory) {
  FERRY_TRY(device_.checkUsable());
  if (host.wraps()) [[unlikely]]
    return makeError(ErrorCode::InvalidArgument, "{0} ({1} bytes) is not a range of host memory",
                     hex(host.begin), host.size());
  if (memory == HostMemory::Staging && !host.empty())
    return submit(direction, {host.begin, DeviceAddress(host.begin.value())}, device, host.size());
  while (!host.empty()) {
    std::optional<PinnedRange> pinned = device_.pinnedMap().firstOverlap(host);
    HostRange piece = host;
    if (pinned && pinned->host.contains(host.begin)) {
      piece = host.intersect(pinned->host);
      FERRY_TRY(copyPinned(direction, piece, device, *pinned));
    } else {
      if (pinned)
        piece.end = pinned->host.begin;
      FERRY_TRY(copyUnlisted(direction, piece, device, memory));
    }
    host.begin = piece.end;
    device = device + piece.size();
  }
  return Error::success();
}

Error GpuQueue::copyPinned(Direction direction, HostRange host, DeviceAddress device,
                           const PinnedRange &pinned) {
  HostSide side{host.begin, pinned.device + (host.begin - pinned.host.begin)};
  Error error = submit(direction, side, device, host.size());
  // Some writable pages, such as a file's, can be pinned only for the device to read.
  if (direction == Direction::Download && forgive(error, ErrorCode::InvalidArgument))
    return ChunkedCopy(*this, direction, host, device).run();
  return error;
}

/// For memory that the pinned map does not list. Someone else may still have pinned it.
Error GpuQueue::copyUnlisted(Direction direction, HostRange host, DeviceAddress device,
                             HostMemory memory) {
  // Pageable memory may be read at once, whatever is in the queue.
  bool mayBeWritten = memory == HostMemory::InOrder && direction == Direction::Upload &&
                      !isIdle(submitted_.load(std::memory_order_relaxed));
  if (mayBeWritten || host.size() > device_.traits().largestPageableCopy) {
    FERRY_TRY_ASSIGN(std::optional<PinnedRange> pinned, device_.findPinnedRaw(host.begin));
    if (pinned && pinned->host.contains(host))
      return copyPinned(direction, host, device, *pinned);
  }
  if (mayBeWritten)
    FERRY_TRY(wait());
  return copyPageable(direction, host, device);
}

Error GpuQueue::copyPageable(Direction direction, HostRange host, DeviceAddress device) {
  size_t largestDirect = device_.traits().largestPageableCopy;
  auto copyDirectly = [&] { return submit(direction, {host.begin, {}}, device, host.size()); };
  if (largestDirect != 0) {
    // One thread cannot beat the driver's own staging.
    if (host.size() <= largestDirect || ChunkedCopy::threadsFor(host.size()) == 1) {
      // The driver refuses a range that crosses the edge of one that someone else pinned.
      if (Error error = copyDirectly(); !forgive(error, ErrorCode::InvalidArgument))
        return error;
    } else {
      Error error = ChunkedCopy(*this, direction, host, device).run();
      return forgive(error, ErrorCode::OutOfMemory) ? copyDirectly() : std::move(error);
    }
  }
  if (direction == Direction::Upload && host.size() <= ChunkedCopy::kChunkSize)
    return uploadCopyOf(device, {host.begin.pointer<const std::byte>(), host.size()});
  return ChunkedCopy(*this, direction, host, device).run();
}

Expected<Allocation> GpuQueue::borrowStaging(size_t size) {
  constexpr size_t kMostBorrowed = size_t{32} << 20;
  if (borrowedBytes_.load(std::memory_order_relaxed) > kMostBorrowed)
    FERRY_TRY(wait());
  return device_.allocator(MemoryKind::Host).allocate(size);
}

Error GpuQueue::uploadCopyOf(DeviceAddress to, llvm::ArrayRef<std::byte> bytes) {
  FERRY_TRY(device_.checkUsable());
  if (bytes.empty())
    return Error::success();
  FERRY_TRY_ASSIGN(Allocation staging, borrowStaging(bytes.size()));
  std::memcpy(staging.address.pointer(), bytes.data(), bytes.size());
  Error error = upload(to, HostAddress(staging.address.value()), bytes.size(), HostMemory::Staging);
  releaseLater(MemoryKind::Host, staging.block, bytes.size());
  return error;
}

Error GpuQueue::fillByCopying(DeviceRange range, llvm::ArrayRef<std::byte> pattern) {
  constexpr size_t kSeedSize = size_t{64} << 10; // Takes about as long as a driver call to upload.
  if (pattern.empty() || range.size() % pattern.size() != 0)
    return makeError(ErrorCode::InvalidArgument, "a pattern of {0} bytes cannot fill {1} bytes",
                     pattern.size(), range.size());
  std::vector<std::byte> seed;
  while (seed.size() < std::min(range.size(), kSeedSize))
    seed.insert(seed.end(), pattern.begin(), pattern.end());
  FERRY_TRY(uploadCopyOf(range.begin, seed));
  for (size_t filled = seed.size(); filled < range.size(); filled *= 2)
    FERRY_TRY(
        copy(range.begin + filled, device_, range.begin, std::min(filled, range.size() - filled)));
  return Error::success();
}

} // namespace ferry

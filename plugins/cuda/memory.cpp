// CudaDevice as a MemoryDriver. These calls do not empty the caches, which are their callers.
#include "plugins/common/host_memory.h"
#include "plugins/cuda/device.h"

namespace ferry::cuda {

Expected<DeviceAddress> CudaDevice::allocateRaw(MemoryKind kind, size_t size) {
  Pointer address = 0;
  Result result = kSuccess;
  const char *function = "cuMemAlloc";
  if (kind == MemoryKind::Device) {
    result = attempt(driver_.cuMemAlloc_v2, &address, size);
  } else if (kind == MemoryKind::Shared) {
    function = "cuMemAllocManaged";
    result = attempt(driver_.cuMemAllocManaged, &address, size, kAttachGlobal);
  } else {
    function = "cuMemHostAlloc";
    void *host = nullptr;
    result = attempt(driver_.cuMemHostAlloc, &host, size, kAllocatePortable | kAllocateMapped);
    address = HostAddress(host).value();
  }
  // The size is the only argument that can be at fault.
  if (result == kOutOfMemory || result == kInvalidValue)
    return makeError(ErrorCode::OutOfMemory, "{0} is out of memory: {1} cannot give {2}",
                     describe(), function, readableSize(size));
  FERRY_TRY(check(function, result));
  return DeviceAddress(static_cast<uintptr_t>(address));
}

Error CudaDevice::checkRelease(const char *function, Result result) {
  if (result == kDeinitialized)
    return Error::success();
  Error error = check(function, result);
  if (!isLost())
    return error;
  llvm::consumeError(std::move(error));
  return Error::success();
}

Error CudaDevice::freeRaw(MemoryKind kind, DeviceRange block) {
  if (kind == MemoryKind::Host)
    return checkRelease("cuMemFreeHost", attempt(driver_.cuMemFreeHost, block.begin.pointer()));
  return checkRelease("cuMemFree", attempt(driver_.cuMemFree_v2, block.begin.value()));
}

uint64_t CudaDevice::freeBytes(MemoryKind kind) {
  if (kind != MemoryKind::Device)
    return freeHostBytes();
  size_t free = 0, total = 0;
  return attempt(driver_.cuMemGetInfo_v2, &free, &total) == kSuccess ? free : UINT64_MAX;
}

bool CudaDevice::claim(DeviceRange range) {
  const Pointer wanted = range.begin.value();
  const size_t size = range.size();
  Pointer reserved = 0;
  if (attempt(driver_.cuMemAddressReserve, &reserved, size, 0UZ, wanted, 0ULL) != kSuccess)
    return false;
  const MemoryProperties kind{.type = kNeverMoved, .location = location()};
  const MemoryAccess access{location(), kReadAndWrite};
  MemoryHandle memory = 0;
  bool isMapped = false;
  if (reserved == wanted && attempt(driver_.cuMemCreate, &memory, size, &kind, 0ULL) == kSuccess) {
    isMapped = attempt(driver_.cuMemMap, wanted, size, 0UZ, memory, 0ULL) == kSuccess;
    attempt(driver_.cuMemRelease, memory); // The mapping keeps it.
  }
  if (!isMapped)
    attempt(driver_.cuMemAddressFree, reserved, size);
  return isMapped && attempt(driver_.cuMemSetAccess, wanted, size, &access, 1UZ) == kSuccess;
}

void CudaDevice::sweep() {
  if (hostFunctions_ != 0)
    return;
  // In a thread's default mode, a free would break another thread's capture of a graph.
  if (int mode = kRelaxedCapture; driver_.cuThreadExchangeStreamCaptureMode)
    driver_.cuThreadExchangeStreamCaptureMode(&mode);
  GpuDevice::sweep();
}

/// Any GPU's streams can use pinned and managed memory, and copy from a peer's.
bool CudaDevice::awaitProgram() {
  Context current = nullptr;
  if (isLost() || driver_.cuCtxGetCurrent(&current) != kSuccess)
    return isLost();
  bool isComplete = true;
  for (Device *each = newestEnlisted(); each && isComplete; each = each->olderEnlisted())
    if (each->properties().kind == DeviceKind::Cuda)
      isComplete = static_cast<CudaDevice *>(each)->awaitPrimaryContext();
  if (driver_.cuCtxSetCurrent(current) != kSuccess)
    UndisturbedThread::noteState(nullptr);
  return isComplete;
}

/// The program may use a GPU that Ferry has not started, and one that nobody uses gets no context.
bool CudaDevice::awaitPrimaryContext() {
  if (isLost() || hostFunctions_ != 0)
    return isLost();
  unsigned flags = 0;
  int isActive = 0;
  Context context = nullptr;
  Result result = driver_.cuDevicePrimaryCtxGetState(handle_, &flags, &isActive);
  if (result == kSuccess && isActive != 0)
    result = driver_.cuDevicePrimaryCtxRetain(&context, handle_);
  if (result == kSuccess && context) {
    result = driver_.cuCtxSetCurrent(context);
    if (result == kSuccess)
      result = driver_.cuCtxSynchronize();
    driver_.cuDevicePrimaryCtxRelease_v2(handle_);
  }
  // A fault is recorded, and the next call that matters reports it.
  return !llvm::errorToBool(check("cuCtxSynchronize", result)) || isLost();
}

Error CudaDevice::registerRange(HostRange range) {
  auto registerAs = [&](unsigned access) {
    return attempt(driver_.cuMemHostRegister_v2, range.begin.pointer(), range.size(),
                   kRegisterPortable | kRegisterMapped | access);
  };
  // Read-only pages need a flag that would be wrong for any others.
  Result result = registerAs(0);
  bool mayBeReadOnly = result == kInvalidValue || result == kOperatingSystem ||
                       result == kNotPermitted || result == kNotSupported;
  if (mayBeReadOnly && registerAs(kRegisterReadOnly) == kSuccess)
    return Error::success();
  return check("cuMemHostRegister", result);
}

Expected<DeviceAddress> CudaDevice::pinRaw(HostRange range) {
  FERRY_TRY(checkUsable());
  {
    Locked locked(registrations_.mutex);
    auto found = registrations_.find(range.begin);
    if (found != registrations_.byEnd.end() && found->second.range.contains(range)) {
      ++found->second.users;
    } else {
      FERRY_TRY(registerRange(range));
      registrations_.byEnd.insert_or_assign(range.end, Registrations::Registration{range, this, 1});
    }
  }
  Pointer alias = 0;
  Result result = attempt(driver_.cuMemHostGetDevicePointer_v2, &alias, range.begin.pointer(), 0U);
  if (Error error = check("cuMemHostGetDevicePointer", result))
    return firstFailure(std::move(error), unpinRaw(range));
  return DeviceAddress(static_cast<uintptr_t>(alias));
}

Error CudaDevice::unpinRaw(HostRange range) {
  if (isLost())
    return Error::success();
  Locked locked(registrations_.mutex);
  auto found = registrations_.find(range.begin);
  if (found == registrations_.byEnd.end())
    return makeError(ErrorCode::InvalidArgument, "host address {0} is not locked",
                     hex(range.begin));
  if (--found->second.users != 0)
    return Error::success();
  void *start = found->second.range.begin.pointer();
  registrations_.byEnd.erase(found);
  return checkRelease("cuMemHostUnregister", attempt(driver_.cuMemHostUnregister, start));
}

bool CudaDevice::isRegisteredByAnother(HostAddress address) {
  Locked locked(registrations_.mutex);
  auto found = registrations_.find(address);
  return found != registrations_.byEnd.end() && found->second.maker != this;
}

Expected<std::optional<PinnedRange>> CudaDevice::findPinnedRaw(HostAddress address) {
  unsigned type = 0;
  unsigned isManaged = 0;
  Pointer alias = 0;
  Pointer start = 0;
  size_t size = 0;
  std::array attributes{kPointerMemoryType, kPointerIsManaged, kPointerOnDevice, kPointerRangeStart,
                        kPointerRangeSize};
  std::array<void *, attributes.size()> values{&type, &isManaged, &alias, &start, &size};
  Result result = attempt(driver_.cuPointerGetAttributes, static_cast<unsigned>(attributes.size()),
                          attributes.data(), values.data(), address.value());
  // Plain memory gives zeros. Memory that this context cannot reach gives an error.
  if (result == kInvalidValue)
    return std::nullopt;
  FERRY_TRY(check("cuPointerGetAttributes", result));
  // Another device's range is left for pinRaw to share, so that it cannot vanish under this one.
  if (type != kHostMemoryType || isManaged != 0 || alias == 0 || isRegisteredByAnother(address))
    return std::nullopt;
  // Where the two addresses differ, the manual does not say which of them the range is given in.
  size_t offset = address.value() - start < size ? address.value() - start : alias - start;
  if (offset >= size)
    return std::nullopt;
  return PinnedRange{HostRange::ofSize(address - offset, size),
                     DeviceAddress(static_cast<uintptr_t>(alias - offset))};
}

DeviceRange CudaDevice::imageAround(DeviceAddress variable) {
  Pointer start = 0;
  size_t size = 0;
  std::array attributes{kPointerRangeStart, kPointerRangeSize};
  std::array<void *, attributes.size()> values{&start, &size};
  attempt(driver_.cuPointerGetAttributes, static_cast<unsigned>(attributes.size()),
          attributes.data(), values.data(), variable.value());
  return DeviceRange::ofSize(DeviceAddress(static_cast<uintptr_t>(start)), size);
}

bool CudaDevice::isManaged(HostAddress address) {
  unsigned answer = 0;
  int attribute = kPointerIsManaged;
  void *value = &answer;
  attempt(driver_.cuPointerGetAttributes, 1U, &attribute, &value, address.value());
  return answer != 0;
}

} // namespace ferry::cuda

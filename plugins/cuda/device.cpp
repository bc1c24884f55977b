#include "plugins/cuda/device.h"

#include "plugins/cuda/event.h"
#include "plugins/cuda/image.h"
#include "plugins/cuda/kernel.h"
#include "plugins/cuda/queue.h"
#include "support/message.h"

namespace ferry::cuda {

CudaDevice::CudaDevice(const Driver &driver, Registrations &registrations,
                       DeviceDescription description)
    : GpuDevice(std::move(description.properties), description.traits), driver_(driver),
      handle_(description.handle), limits_(description.limits), registrations_(registrations) {
  setHeldBlocks(held_);
}

Error CudaDevice::startDriver() {
  if (!context_)
    FERRY_TRY(
        check("cuDevicePrimaryCtxRetain", driver_.cuDevicePrimaryCtxRetain(&context_, handle_)));
  FERRY_TRY(applyLimit(kStackLimit, "LIBOMPTARGET_STACK_SIZE", settings().stackSize));
  return applyLimit(kHeapLimit, "LIBOMPTARGET_HEAP_SIZE", settings().heapSize);
}

/// The heap cannot be changed once other code in the process has used it.
Error CudaDevice::applyLimit(int limit, const char *setting, std::optional<uint64_t> bytes) {
  if (!bytes)
    return Error::success();
  Error error = FERRY_CUDA_CALL(*this, cuCtxSetLimit, limit, *bytes);
  if (!error || isLost())
    return error;
  warn(format("{0}={1} has no effect on {2}: {3}", setting, *bytes, describe(),
              takeFailure(std::move(error)).message));
  return Error::success();
}

Error CudaDevice::failure(const char *function, Result result) {
  FERRY_TRY(checkUsable());
  if (result == kDeinitialized)
    return driverExited();
  if (isSticky(result))
    return faulted(driver_.describe(result));
  return driver_.failure(function, result);
}

void CudaDevice::reachPeer(const CudaDevice &peer) {
  Locked locked(peersMutex_);
  if (isLost() || llvm::is_contained(peersTried_, &peer))
    return;
  peersTried_.push_back(&peer);
  // The copy works either way, and the program may have enabled the access itself.
  int canAccess = 0;
  if (driver_.cuDeviceCanAccessPeer(&canAccess, handle_, peer.handle_) == kSuccess &&
      canAccess != 0)
    attempt(driver_.cuCtxEnablePeerAccess, peer.context_, 0U);
}

Error CudaDevice::checkImage(const ImageTarget &image) const {
  return checkArchitecture(image, limits_.capability);
}

Expected<std::unique_ptr<Image>> CudaDevice::openImage(const ImageTarget &image,
                                                       const ImageOptions &options) {
  FERRY_TRY(checkUsable());
  FERRY_TRY(checkImage(image));
  return std::make_unique<CudaImage>(*this, image, options);
}

Expected<std::unique_ptr<Queue>> CudaDevice::createQueue() {
  Stream stream = nullptr;
  FERRY_TRY(FERRY_CUDA_CALL(*this, cuStreamCreate, &stream, kStreamNonBlocking));
  return std::make_unique<CudaQueue>(*this, stream);
}

Expected<std::unique_ptr<Event>> CudaDevice::createEvent(EventTiming timing) {
  return CudaEvent::create(*this, timing == EventTiming::On ? 0 : kEventUntimed);
}

Expected<uint32_t> CudaDevice::bestTeamSize(Kernel &kernel, size_t groupMemory) {
  return static_cast<CudaKernel &>(kernel).bestTeamSize(groupMemory);
}

Expected<uint32_t> CudaDevice::mostResidentTeams(Kernel &kernel, const Launch &launch) {
  return static_cast<CudaKernel &>(kernel).mostResidentTeams(volumeOf(launch.threads),
                                                             launch.groupMemory);
}

NativeHandles CudaDevice::nativeHandles() {
  // A CUdevice is a small integer, which interop passes in place of a pointer.
  return {HostAddress(static_cast<uintptr_t>(handle_)).pointer(), context_};
}

} // namespace ferry::cuda

// Initialisation, errors, devices and contexts.
#include "test/drivers/common/faults.h"
#include "test/drivers/common/launch.h"
#include "test/drivers/cuda/state.h"

#include <cstdio>

namespace ferry::fake::cuda {
namespace {

enum class Phase { Fresh, Running, ShutDown };

struct Driver {
  Driver() {
    for (int device = 0; device < kMaxDevices; ++device)
      contexts[device].device = contexts[device].nullStream.device = device;
  }
  Phase phase = Phase::Fresh;
  CUresult sticky = CUDA_SUCCESS;
  CUctx_st contexts[kMaxDevices];
};

Driver &driver() { return global<Driver>(); }

thread_local CUcontext threadContext;
thread_local bool inCallback;

bool isSticky(int code) {
  return code == 226 || code == 700 || code == 702 || code == 710 || (code >= 714 && code <= 719) ||
         code == 721 || code == 810 || code == 911;
}

CUresult injectedStatus(const char *name, unsigned traits) {
  std::optional<int> code = enterCall(name, traits);
  if (!code)
    return CUDA_SUCCESS;
  // A wait fails only when the device has.
  auto status = *code                 ? CUresult(*code)
                : traits & kAllocates ? CUDA_ERROR_OUT_OF_MEMORY
                : traits & kWaits     ? CUDA_ERROR_LAUNCH_FAILED
                                      : CUDA_ERROR_UNKNOWN;
  if (isSticky(status))
    setStickyError(status);
  return status;
}

void onFault(int, Fault fault, const void *) {
  setStickyError(fault == Fault::Memory      ? CUDA_ERROR_ILLEGAL_ADDRESS
                 : fault == Fault::Assertion ? CUDA_ERROR_ASSERT
                                             : CUDA_ERROR_LAUNCH_FAILED);
}

void shutDown() {
  if (isForkedChild())
    return;
  std::lock_guard lock(driverMutex());
  driver().phase = Phase::ShutDown;
  driver().sticky = CUDA_ERROR_DEINITIALIZED; // A wait in progress must not report success.
  abandonWork([](const Work &work) { return work.state == Work::Queued; });
}

bool isDevice(CUdevice device) { return device >= 0 && device < settings().devices; }

CUresult describeError(CUresult error, const char **name, const char **text) {
  switch (int(error)) {
#define CONSTANT(symbol, value)
#define ATTRIBUTE(symbol, value, answer)
#define ERROR(symbol, value, meaning)                                                              \
  case value:                                                                                      \
    *name = #symbol;                                                                               \
    *text = meaning;                                                                               \
    return CUDA_SUCCESS;
#include "test/drivers/cuda/constants.def"
  default:
    *name = *text = nullptr;
    return CUDA_ERROR_INVALID_VALUE;
  }
}

} // namespace

Call::Call(const char *name, unsigned traits) {
  if (isForkedChild()) {
    status = CUDA_ERROR_NOT_INITIALIZED;
    return;
  }
  if (inCallback)
    violation("%s was called from a host callback", name);
  lock_ = std::unique_lock(driverMutex());
  if (driver().phase != Phase::Running)
    status = driver().phase == Phase::Fresh ? CUDA_ERROR_NOT_INITIALIZED : CUDA_ERROR_DEINITIALIZED;
  else if (CUresult injected = injectedStatus(name, traits))
    status = injected;
  else if (traits & kNeedsContext)
    status = isLiveContext(threadContext) ? stickyError() : CUDA_ERROR_INVALID_CONTEXT;
  if (status)
    trace("%s returns %d", name, status);
}

CUcontext currentContext() { return threadContext; }
CUcontext contextOf(int device) { return &driver().contexts[device]; }

bool isLiveContext(const CUctx_st *context) {
  for (const CUctx_st &known : driver().contexts)
    if (context == &known)
      return known.references > 0;
  return false;
}

int computeCapability() {
  const std::string &arch = settings().arch;
  return arch.starts_with("sm_") ? int(strtol(arch.c_str() + 3, nullptr, 10)) : 90;
}

int attributeOf(int attribute) {
  switch (attribute) {
#define CONSTANT(name, value)
#define ERROR(name, value, text)
#define ATTRIBUTE(name, value, answer)                                                             \
  case value:                                                                                      \
    return answer;
#include "test/drivers/cuda/constants.def"
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return computeCapability() / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return computeCapability() % 10;
  default:
    return 0;
  }
}

CUresult stickyError() { return driver().sticky; }

void setStickyError(CUresult error) {
  if (!driver().sticky)
    driver().sticky = error;
  abandonWork([](const Work &) { return true; }); // Host callbacks too.
}

void markInCallback(bool inside) { inCallback = inside; }

CUDA_API cuInit(unsigned flags) {
  if (isForkedChild())
    return CUDA_ERROR_NOT_INITIALIZED;
  std::lock_guard lock(driverMutex());
  FAKE_REQUIRE(driver().phase != Phase::ShutDown, CUDA_ERROR_DEINITIALIZED);
  FAKE_TRY(injectedStatus(__func__, kPlain));
  FAKE_REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  FAKE_REQUIRE(settings().devices > 0, CUDA_ERROR_NO_DEVICE);
  if (std::exchange(driver().phase, Phase::Running) == Phase::Fresh) {
    markInitialised();
    setFaultHandler(onFault);
    atexit(shutDown);
  }
  return CUDA_SUCCESS;
}

CUDA_API cuDriverGetVersion(int *version) {
  FAKE_REQUIRE(version, CUDA_ERROR_INVALID_VALUE);
  *version = 13000;
  return CUDA_SUCCESS;
}

CUDA_API cuGetErrorName(CUresult error, const char **name) {
  const char *text;
  return describeError(error, name, &text);
}

CUDA_API cuGetErrorString(CUresult error, const char **text) {
  const char *name;
  return describeError(error, &name, text);
}

CUDA_API cuDeviceGetCount(int *devices) {
  CUDA_ENTER(kPlain);
  *devices = settings().devices;
  return CUDA_SUCCESS;
}

CUDA_API cuDeviceGet(CUdevice *device, int ordinal) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(ordinal), CUDA_ERROR_INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUDA_API cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  constexpr int kLastAttribute = 147;
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  FAKE_REQUIRE(attribute > 0 && attribute <= kLastAttribute, CUDA_ERROR_INVALID_VALUE);
  *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? device + 1 : attributeOf(attribute);
  return CUDA_SUCCESS;
}

CUDA_API cuDeviceGetName(char *name, int capacity, CUdevice device) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  FAKE_REQUIRE(name && capacity > 0, CUDA_ERROR_INVALID_VALUE);
  snprintf(name, capacity, "Fake NVIDIA GPU (sm_%d)", computeCapability());
  return CUDA_SUCCESS;
}

CUDA_API cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  memset(uuid->bytes, 0xFA, sizeof uuid->bytes);
  uuid->bytes[15] = char(device);
  return CUDA_SUCCESS;
}
FAKE_ALSO_AS(cuDeviceGetUuid, cuDeviceGetUuid_v2);

CUDA_API cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  *bytes = settings().memoryBytes;
  return CUDA_SUCCESS;
}

CUDA_API cuDeviceCanAccessPeer(int *canAccess, CUdevice device, CUdevice peer) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(device) && isDevice(peer), CUDA_ERROR_INVALID_DEVICE);
  *canAccess = device != peer;
  return CUDA_SUCCESS;
}

CUDA_API cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  CUDA_ENTER(kAllocates);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  *context = contextOf(device);
  if ((*context)->references++ == 0)
    count(Counter::Contexts);
  return CUDA_SUCCESS;
}

CUDA_API cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  CUDA_ENTER(kReleases);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  FAKE_REQUIRE(isLiveContext(contextOf(device)), CUDA_ERROR_INVALID_CONTEXT);
  if (--contextOf(device)->references == 0)
    count(Counter::Contexts, -1);
  return CUDA_SUCCESS;
}
FAKE_ALSO_AS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

CUDA_API cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  *flags = contextOf(device)->flags;
  *active = isLiveContext(contextOf(device));
  return CUDA_SUCCESS;
}

CUDA_API cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(isDevice(device), CUDA_ERROR_INVALID_DEVICE);
  contextOf(device)->flags = flags;
  return CUDA_SUCCESS;
}
FAKE_ALSO_AS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

CUDA_API cuCtxGetCurrent(CUcontext *context) {
  CUDA_ENTER(kPlain);
  *context = threadContext;
  return CUDA_SUCCESS;
}

CUDA_API cuCtxSetCurrent(CUcontext context) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(!context || isLiveContext(context), CUDA_ERROR_INVALID_CONTEXT);
  threadContext = context;
  return CUDA_SUCCESS;
}

CUDA_API cuCtxGetDevice(CUdevice *device) {
  CUDA_ENTER(kNeedsContext);
  *device = threadContext->device;
  return CUDA_SUCCESS;
}

CUDA_API cuCtxGetLimit(size_t *value, CUlimit limit) {
  CUDA_ENTER(kNeedsContext);
  FAKE_REQUIRE(size_t(limit) < std::size(threadContext->limits), CUDA_ERROR_UNSUPPORTED_LIMIT);
  *value = threadContext->limits[limit];
  return CUDA_SUCCESS;
}

CUDA_API cuCtxSetLimit(CUlimit limit, size_t value) {
  CUDA_ENTER(kNeedsContext);
  FAKE_REQUIRE(size_t(limit) < std::size(threadContext->limits), CUDA_ERROR_UNSUPPORTED_LIMIT);
  // The manual forbids this once a kernel has used the heap or printf. Any kernel might have.
  FAKE_REQUIRE(limit == CU_LIMIT_STACK_SIZE || !threadContext->hasLaunched,
               CUDA_ERROR_INVALID_VALUE);
  trace("limit %d is %zu", int(limit), value);
  threadContext->limits[limit] = value;
  return CUDA_SUCCESS;
}

CUDA_API cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  CUDA_ENTER(kNeedsContext);
  FAKE_REQUIRE(isLiveContext(peer), CUDA_ERROR_INVALID_CONTEXT);
  FAKE_REQUIRE(flags == 0 && peer != threadContext, CUDA_ERROR_INVALID_VALUE);
  FAKE_REQUIRE(!(threadContext->peers & only(peer->device)),
               CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  threadContext->peers |= only(peer->device);
  grantPeerAccess(threadContext->device, peer->device);
  return CUDA_SUCCESS;
}

} // namespace ferry::fake::cuda

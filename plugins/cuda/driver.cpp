#include "plugins/cuda/driver.h"

namespace ferry::cuda {
namespace {

ErrorCode errorCodeOf(Result result) {
  switch (result) {
  case kInvalidValue:
  case kAlreadyRegistered:
    return ErrorCode::InvalidArgument;
  case kOutOfMemory:
    return ErrorCode::OutOfMemory;
  case kInvalidImage:
  case kNoBinaryForGpu:
  case kInvalidPtx:
  case kUnsupportedPtxVersion:
  case kInvalidSource:
    return ErrorCode::InvalidImage;
  case kNotFound:
    return ErrorCode::NotFound;
  case kNotSupported:
    return ErrorCode::Unsupported;
  default:
    return ErrorCode::DriverFailure;
  }
}

} // namespace

Expected<DriverLibrary> Driver::open() {
  return DriverLibrary::open("libcuda.so.1", DeviceKind::Cuda);
}

Expected<Driver> Driver::load() {
  FERRY_TRY_ASSIGN(DriverLibrary library, open());
  Driver driver;
#define FERRY_CUDA_FUNCTION(symbol, ...) FERRY_TRY(library.require(#symbol, driver.symbol));
#define FERRY_CUDA_OPTIONAL_FUNCTION(symbol, ...) library.find(#symbol, driver.symbol);
#include "plugins/cuda/driver_functions.def"
  return driver;
}

std::string Driver::describe(Result result) const {
  const char *name = nullptr;
  const char *text = nullptr;
  if (cuGetErrorName(result, &name) != kSuccess || cuGetErrorString(result, &text) != kSuccess)
    return format("CUDA error {0}", result);
  return format("{0} ({1})", name, text);
}

Error Driver::failure(const char *function, Result result) const {
  return makeError(errorCodeOf(result), "{0} failed with {1}", function, describe(result));
}

bool isSticky(Result result) {
  switch (result) {
  // cuda.h says of these that the process must be relaunched.
  case kContained:
  case kIllegalAddress:
  case kLaunchTimeout:
  case kHardwareStackError:
  case kIllegalInstruction:
  case kMisalignedAddress:
  case kInvalidAddressSpace:
  case kInvalidProgramCounter:
  case kLaunchFailed:
  case kTensorMemoryLeak:
  case kMpsClientTerminated:
  case kExternalDevice:
  // After these the context, or the data in it, cannot be used either.
  case kContextDestroyed:
  case kAssertFailed:
  case kUncorrectableEcc:
  case kUncorrectableNvlink:
    return true;
  default:
    return false;
  }
}

} // namespace ferry::cuda

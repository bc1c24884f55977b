#include "plugins/amdgpu/driver.h"

#include "plugins/common/gpu/exit_order.h"

namespace ferry::amdgpu {
namespace {

/// From version 6.3 on, the runtime makes the static objects that we need only once it is
/// initialised.
bool hasNoStaticObjectsYet(const DriverLibrary &library) {
  void (*newIn63)() = nullptr;
  decltype(hsa_system_get_info) *ask = nullptr;
  library.find("hsa_amd_enable_logging", newIn63);
  library.find("hsa_system_get_info", ask);
  uint16_t version = 0;
  return newIn63 != nullptr &&
         ask(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_ERROR_NOT_INITIALIZED;
}

} // namespace

constinit Driver driver;

Expected<DriverLibrary> openDriver() {
  FERRY_TRY_ASSIGN(DriverLibrary library,
                   DriverLibrary::open("libhsa-runtime64.so.1", DeviceKind::Amdgpu));
  if (hasNoStaticObjectsYet(library))
    noteNoEarlierHandlers(DeviceKind::Amdgpu);
  return library;
}

Expected<Driver> bindDriver() {
  FERRY_TRY_ASSIGN(DriverLibrary library, openDriver());
  Driver functions;
#define FERRY_HSA(name) FERRY_TRY(library.require(#name, functions.name));
#include "plugins/amdgpu/driver.def"
  library.find("hsa_amd_memory_async_copy_on_engine",
               functions.hsa_amd_memory_async_copy_on_engine);
  VirtualMemory &memory = functions.virtualMemory;
  library.find("hsa_amd_vmem_address_reserve", memory.reserve);
  library.find("hsa_amd_vmem_address_free", memory.unreserve);
  library.find("hsa_amd_vmem_handle_create", memory.create);
  library.find("hsa_amd_vmem_handle_release", memory.release);
  library.find("hsa_amd_vmem_map", memory.map);
  library.find("hsa_amd_vmem_set_access", memory.setAccess);
  return functions;
}

Error initialiseDriver(const Driver &functions) {
  driver = functions;
  hsa_status_t status = driver.hsa_init();
  // The runtime says this when the kernel driver is missing or closed to this user.
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    return makeError(ErrorCode::NotFound,
                     "the HSA runtime found no AMD GPU, or this user may not open /dev/kfd");
  return check(status, "hsa_init");
}

std::string describeStatus(hsa_status_t status) {
  const char *text = nullptr;
  if (driver.hsa_status_string(status, &text) != HSA_STATUS_SUCCESS || text == nullptr)
    return format("HSA status {0:x}", uint32_t(status));
  return llvm::StringRef(text).rtrim('.').str();
}

Error driverError(hsa_status_t status, const char *function, ErrorCode code) {
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    code = ErrorCode::OutOfMemory;
  return makeError(code, "{0} failed: {1}", function, describeStatus(status));
}

} // namespace ferry::amdgpu

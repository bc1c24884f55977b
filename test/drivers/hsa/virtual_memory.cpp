// Device memory at chosen addresses. These calls are newer than Debian's headers.
#include "test/drivers/common/virtual_memory.h"

#include "test/drivers/hsa/state.h"

namespace ferry::fake::hsa {
namespace {

hsa_status_t statusOf(bool isValid) {
  return isValid ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

} // namespace

struct MemoryAccess {
  hsa_access_permission_t permissions;
  hsa_agent_t agent;
};

FAKE_HSA_API hsa_status_t hsa_amd_vmem_address_reserve(void **address, size_t size, uint64_t wanted,
                                                       uint64_t) {
  HSA_ENTER(kAllocates);
  FAKE_REQUIRE(size > 0 && size % kPageSize == 0, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  *address = reserveAddresses(wanted, size);
  return *address ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

FAKE_HSA_API hsa_status_t hsa_amd_vmem_handle_create(hsa_amd_memory_pool_t pool, size_t size, int,
                                                     uint64_t, uint64_t *handle) {
  HSA_ENTER(kAllocates);
  const int device = deviceOf(ownerOf(pool.handle));
  FAKE_REQUIRE(device >= 0 && size % kPageSize == 0, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  *handle = createBacking(device, size);
  return *handle ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

FAKE_HSA_API hsa_status_t hsa_amd_vmem_map(char *address, size_t size, size_t offset,
                                           uint64_t handle, uint64_t) {
  HSA_ENTER(kAllocates);
  return statusOf(offset == 0 && mapBacking(address, size, handle));
}

FAKE_HSA_API hsa_status_t hsa_amd_vmem_set_access(char *address, size_t size,
                                                  const MemoryAccess *access, size_t count) {
  HSA_ENTER(kAllocates);
  return statusOf(count == 1 && access->permissions == HSA_ACCESS_PERMISSION_RW &&
                  openMapping(address, size, deviceOf(access->agent)));
}

FAKE_HSA_API hsa_status_t hsa_amd_vmem_handle_release(uint64_t handle) {
  HSA_ENTER(kReleases);
  return statusOf(releaseBacking(handle));
}

FAKE_HSA_API hsa_status_t hsa_amd_vmem_address_free(char *address, size_t size) {
  HSA_ENTER(kReleases);
  return statusOf(freeAddresses(address, size));
}

} // namespace ferry::fake::hsa

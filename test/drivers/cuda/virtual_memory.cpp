// Device memory at chosen addresses.
#include "test/drivers/common/virtual_memory.h"

#include "test/drivers/cuda/state.h"

namespace ferry::fake::cuda {
namespace {

constexpr size_t kGranule = 2 << 20;

CUresult resultOf(bool isValid) { return isValid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

} // namespace

CUDA_API cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                             CUdeviceptr wanted, unsigned long long flags) {
  CUDA_ENTER(kAllocates);
  FAKE_REQUIRE(size > 0 && (size | wanted) % kGranule == 0 && alignment == 0 && flags == 0,
               CUDA_ERROR_INVALID_VALUE);
  *address = CUdeviceptr(reserveAddresses(wanted, size));
  return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUDA_API cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
  CUDA_ENTER(kAllocates);
  FAKE_REQUIRE(size % kGranule == 0 && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                   properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE && flags == 0,
               CUDA_ERROR_INVALID_VALUE);
  *handle = createBacking(properties->location.id, size);
  return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUDA_API cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  CUDA_ENTER(kAllocates);
  return resultOf(offset == 0 && flags == 0 && mapBacking(bytesAt(address), size, handle));
}

CUDA_API cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                        size_t count) {
  CUDA_ENTER(kAllocates);
  return resultOf(count == 1 && access->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE &&
                  openMapping(bytesAt(address), size, access->location.id));
}

CUDA_API cuMemRelease(CUmemGenericAllocationHandle handle) {
  CUDA_ENTER(kReleases);
  return resultOf(releaseBacking(handle));
}

CUDA_API cuMemAddressFree(CUdeviceptr address, size_t size) {
  CUDA_ENTER(kReleases);
  return resultOf(freeAddresses(bytesAt(address), size));
}

} // namespace ferry::fake::cuda

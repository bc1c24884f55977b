// Allocation, registration and pointer queries.
#include "test/drivers/cuda/state.h"

namespace ferry::fake::cuda {
namespace {

template <class Pointer>
CUresult allocateInto(Pointer *result, Memory kind, int device, size_t size) {
  FAKE_REQUIRE(result && size > 0, CUDA_ERROR_INVALID_VALUE);
  count(Counter::Allocations);
  Block *block = allocate(kind, device, size, kAllocationAlignment);
  FAKE_REQUIRE(block, CUDA_ERROR_OUT_OF_MEMORY);
  // With unified addressing, such memory is portable whatever the flags say.
  if (kind != Memory::Device)
    block->visibleTo = kAllDevices;
  *result = reinterpret_cast<Pointer>(block->begin);
  return CUDA_SUCCESS;
}

Block *blockStartingAt(const void *address, Memory kind) {
  Block *block = findBlock(address);
  return block && block->begin == address && block->kind == kind ? block : nullptr;
}

template <class T> void answer(void *into, T value) { memcpy(into, &value, sizeof(T)); }

CUresult queryPointer(void *into, CUpointer_attribute attribute, CUdeviceptr address) {
  const Block *block = findBlock(bytesAt(address));
  bool isManaged = block && block->kind == Memory::Managed;
  bool isDevice = block && (block->isOnDevice() || isManaged);
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    answer(into, block ? contextOf(block->device) : nullptr);
    break;
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    answer<unsigned>(into, isDevice ? CU_MEMORYTYPE_DEVICE : block ? CU_MEMORYTYPE_HOST : 0);
    break;
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    answer<CUdeviceptr>(into, block ? address : 0);
    break;
  case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    answer<CUdeviceptr>(into, block && !block->isOnDevice() ? address : 0);
    break;
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    answer<unsigned>(into, isManaged);
    break;
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    answer<int>(into, block ? block->device : -2);
    break;
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    answer(into, block ? block->begin : nullptr);
    break;
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    answer<size_t>(into, block ? block->size : 0);
    break;
  default:
    violation("the fake does not know pointer attribute %d", int(attribute));
  }
  return CUDA_SUCCESS;
}

} // namespace

CUDA_API cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
  CUDA_ENTER(kNeedsContext | kAllocates);
  return allocateInto(address, Memory::Device, currentContext()->device, size);
}

CUDA_API cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
  CUDA_ENTER(kNeedsContext | kAllocates);
  FAKE_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST,
               CUDA_ERROR_INVALID_VALUE);
  return allocateInto(address, Memory::Managed, currentContext()->device, size);
}

CUDA_API cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
  CUDA_ENTER(kAllocates);
  FAKE_TRY(resolveStream(stream));
  return allocateInto(address, Memory::Device, stream->device, size);
}

CUDA_API cuMemHostAlloc(void **address, size_t size, unsigned flags) {
  constexpr unsigned kKnownFlags =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
  CUDA_ENTER(kNeedsContext | kAllocates);
  FAKE_REQUIRE(!(flags & ~kKnownFlags), CUDA_ERROR_INVALID_VALUE);
  return allocateInto(address, Memory::Pinned, currentContext()->device, size);
}

CUDA_API cuMemAllocHost_v2(void **address, size_t size) {
  CUDA_ENTER(kNeedsContext | kAllocates);
  return allocateInto(address, Memory::Pinned, currentContext()->device, size);
}

CUDA_API cuMemFree_v2(CUdeviceptr address) {
  CUDA_ENTER(kNeedsContext | kReleases);
  if (!address)
    return CUDA_SUCCESS;
  Block *block = blockStartingAt(bytesAt(address), Memory::Device);
  block = block ? block : blockStartingAt(bytesAt(address), Memory::Managed);
  FAKE_REQUIRE(block, CUDA_ERROR_INVALID_VALUE);
  count(Counter::Allocations);
  release(block);
  return CUDA_SUCCESS;
}

CUDA_API cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  CUDA_ENTER(kReleases);
  FAKE_TRY(resolveStream(stream));
  Block *block = blockStartingAt(bytesAt(address), Memory::Device);
  FAKE_REQUIRE(block, CUDA_ERROR_INVALID_VALUE);
  count(Counter::Allocations);
  WorkPtr work = nextWork(stream, Work::Marker);
  work->run = [block] { release(block); };
  enqueue(stream, work);
  return CUDA_SUCCESS;
}

CUDA_API cuMemFreeHost(void *address) {
  CUDA_ENTER(kNeedsContext | kReleases);
  if (!address)
    return CUDA_SUCCESS;
  Block *block = blockStartingAt(address, Memory::Pinned);
  FAKE_REQUIRE(block, CUDA_ERROR_INVALID_VALUE);
  count(Counter::Allocations);
  release(block);
  return CUDA_SUCCESS;
}

CUDA_API cuMemGetInfo_v2(size_t *freeBytes, size_t *totalBytes) {
  CUDA_ENTER(kNeedsContext);
  *freeBytes = freeDeviceBytes(currentContext()->device);
  *totalBytes = settings().memoryBytes;
  return CUDA_SUCCESS;
}

CUDA_API cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation place,
                               unsigned flags, CUstream stream) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(resolveStream(stream));
  const Block *block = findBlock(bytesAt(address));
  FAKE_REQUIRE(block && block->kind == Memory::Managed && block->holds(bytesAt(address), size) &&
                   flags == 0,
               CUDA_ERROR_INVALID_VALUE);
  FAKE_REQUIRE(place.type == CU_MEM_LOCATION_TYPE_HOST || place.type == CU_MEM_LOCATION_TYPE_DEVICE,
               CUDA_ERROR_INVALID_VALUE);
  return CUDA_SUCCESS;
}

CUDA_API cuMemHostRegister_v2(void *address, size_t size, unsigned flags) {
  constexpr unsigned kKnownFlags =
      CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY;
  CUDA_ENTER(kNeedsContext | kAllocates);
  FAKE_REQUIRE(address && size > 0 && !(flags & ~kKnownFlags), CUDA_ERROR_INVALID_VALUE);
  count(Counter::Allocations);
  if (const Block *overlap = findOverlap(address, size)) {
    FAKE_REQUIRE(overlap->kind == Memory::Registered, CUDA_ERROR_INVALID_VALUE);
    return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  }
  bool isReadOnly = flags & CU_MEMHOSTREGISTER_READ_ONLY;
  FAKE_REQUIRE(canPin(address, size, !isReadOnly), CUDA_ERROR_INVALID_VALUE);
  Block *block = registerRange(static_cast<char *>(address), size, currentContext()->device);
  block->isReadOnly = isReadOnly;
  if (flags & CU_MEMHOSTREGISTER_PORTABLE)
    block->visibleTo = kAllDevices;
  return CUDA_SUCCESS;
}

CUDA_API cuMemHostUnregister(void *address) {
  CUDA_ENTER(kNeedsContext | kReleases);
  Block *block = blockStartingAt(address, Memory::Registered);
  FAKE_REQUIRE(block, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
  count(Counter::Allocations);
  release(block);
  return CUDA_SUCCESS;
}

CUDA_API cuMemHostGetDevicePointer_v2(CUdeviceptr *result, void *address, unsigned flags) {
  CUDA_ENTER(kNeedsContext);
  const Block *block = findBlock(address);
  FAKE_REQUIRE(flags == 0 && block && !block->isOnDevice(), CUDA_ERROR_INVALID_VALUE);
  FAKE_REQUIRE(block->visibleTo & only(currentContext()->device), CUDA_ERROR_INVALID_VALUE);
  *result = CUdeviceptr(address);
  return CUDA_SUCCESS;
}

CUDA_API cuPointerGetAttribute(void *into, CUpointer_attribute attribute, CUdeviceptr address) {
  CUDA_ENTER(kPlain);
  FAKE_REQUIRE(findBlock(bytesAt(address)), CUDA_ERROR_INVALID_VALUE);
  return queryPointer(into, attribute, address);
}

CUDA_API cuPointerGetAttributes(unsigned queries, CUpointer_attribute *attributes, void **into,
                                CUdeviceptr address) {
  CUDA_ENTER(kPlain);
  for (unsigned i = 0; i < queries; ++i)
    FAKE_TRY(queryPointer(into[i], attributes[i], address));
  return CUDA_SUCCESS;
}

} // namespace ferry::fake::cuda

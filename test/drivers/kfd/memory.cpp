#include "memory.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <ranges>
#include <sys/mman.h>
#include <unistd.h>

namespace fake_kfd {
namespace {

constexpr uint64_t kPage = 4096;
/// The runtime finds a GPU's doorbells by rounding an offset down to this.
constexpr uint64_t kPagesAlignment = 2 * kPage;

bool isMappedOnHost(uint64_t address, uint64_t size) {
  return msync(asPointer<void>(address / kPage * kPage), size + address % kPage, MS_ASYNC) == 0;
}

/// Adds [begin, end) to disjoint ranges, and joins those that it touches.
void addRange(std::map<uint64_t, uint64_t> &ranges, uint64_t begin, uint64_t end) {
  auto next = ranges.upper_bound(end);
  while (next != ranges.begin() && std::prev(next)->second >= begin) {
    auto touched = ranges.extract(std::prev(next));
    begin = std::min(begin, touched.key());
    end = std::max(end, touched.mapped());
  }
  ranges.emplace(begin, end);
}

} // namespace

Memory::Memory() : file_(memfd_create("fake-kfd", MFD_CLOEXEC)), fileEnd_(kPagesAlignment) {
  constexpr off_t kFileSize = off_t{1} << 50;
  if (ftruncate(file_, kFileSize) != 0)
    refuse("cannot make the file that stands for the device");
}

Memory::Pages Memory::takePages(uint64_t size) {
  uint64_t offset = fileEnd_;
  fileEnd_ += (size + kPagesAlignment - 1) / kPagesAlignment * kPagesAlignment;
  void *view = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_, off_t(offset));
  if (view == MAP_FAILED)
    refuse("cannot map a buffer");
  return {offset, static_cast<std::byte *>(view)};
}

int Memory::allocate(kfd_ioctl_alloc_memory_of_gpu_args &request) {
  const Gpu *gpu = findGpu(request.gpu_id);
  if (gpu == nullptr || request.size == 0 || buffers_.contains(request.va_addr))
    return EINVAL;
  Buffer buffer{.size = request.size,
                .owner = (request.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0 ? gpu : nullptr,
                .isUsers = (request.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0};
  if (buffer.owner != nullptr && buffer.size > gpu->memoryBytes - deviceBytes(gpu))
    return ENOMEM;
  if (buffer.isUsers) {
    if (!isMappedOnHost(request.mmap_offset, request.size))
      return EFAULT;
    buffer.pages.bytes = asPointer<std::byte>(request.mmap_offset);
  } else {
    buffer.pages = takePages(request.size);
    request.mmap_offset = buffer.pages.offset;
  }
  request.handle = request.va_addr;
  buffers_.emplace(request.va_addr, std::move(buffer));
  return 0;
}

int Memory::free(kfd_ioctl_free_memory_of_gpu_args &request) {
  auto entry = buffers_.extract(request.handle);
  if (!entry)
    return EINVAL;
  if (const Buffer &buffer = entry.mapped(); !buffer.isUsers) {
    munmap(buffer.pages.bytes, buffer.size);
    fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, off_t(buffer.pages.offset),
              off_t(buffer.size));
  }
  return 0;
}

int Memory::map(kfd_ioctl_map_memory_to_gpu_args &request) {
  auto found = buffers_.find(request.handle);
  if (found == buffers_.end())
    return ENOMEM;
  const Gpu *owner = found->second.owner;
  for (; request.n_success < request.n_devices; ++request.n_success) {
    const Gpu *gpu = findGpu(asPointer<uint32_t>(request.device_ids_array_ptr)[request.n_success]);
    if (gpu == nullptr ||
        (owner != nullptr && owner != gpu && (gpu->hive == 0 || gpu->hive != owner->hive)))
      return EINVAL;
    found->second.mappedFor.insert(gpu->id);
  }
  return 0;
}

int Memory::unmap(kfd_ioctl_unmap_memory_from_gpu_args &request) {
  auto found = buffers_.find(request.handle);
  if (found == buffers_.end())
    return ENOMEM;
  for (; request.n_success < request.n_devices; ++request.n_success)
    found->second.mappedFor.erase(
        asPointer<uint32_t>(request.device_ids_array_ptr)[request.n_success]);
  return 0;
}

int Memory::available(kfd_ioctl_get_available_memory_args &request) {
  const Gpu *gpu = findGpu(request.gpu_id);
  if (gpu == nullptr)
    return EINVAL;
  request.available = gpu->memoryBytes - deviceBytes(gpu);
  return 0;
}

int Memory::setSharedRange(kfd_ioctl_svm_args &request) {
  if (request.op != KFD_IOCTL_SVM_OP_SET_ATTR) // The runtime reads them only to describe a fault.
    return EINVAL;
  if (request.size == 0 || request.size % kPage != 0 || request.start_addr % kPage != 0)
    return EINVAL;
  if (!isMappedOnHost(request.start_addr, request.size))
    return EFAULT;
  for (const kfd_ioctl_svm_attribute &attribute : std::span(request.attrs, request.nattr))
    if (attribute.type == KFD_IOCTL_SVM_ATTR_ACCESS ||
        attribute.type == KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE)
      addRange(sharedRanges_[attribute.value], request.start_addr,
               request.start_addr + request.size);
  return 0;
}

int Memory::setXnack(kfd_ioctl_set_xnack_mode_args &request) {
  if (request.xnack_enabled > 0 && !std::ranges::all_of(gpus(), &Gpu::hasXnack))
    return EPERM;
  if (request.xnack_enabled >= 0)
    isXnackOn_ = request.xnack_enabled != 0;
  else
    request.xnack_enabled = isXnackOn_ ? 1 : 0;
  return 0;
}

Memory::Buffers::const_iterator Memory::bufferAt(uint64_t address) const {
  auto next = buffers_.upper_bound(address);
  if (next == buffers_.begin())
    return buffers_.end();
  auto found = std::prev(next);
  return address - found->first < found->second.size ? found : buffers_.end();
}

std::span<std::byte> Memory::translate(const Gpu &gpu, uint64_t address, uint64_t size) const {
  if (auto found = bufferAt(address); found != buffers_.end()) {
    const auto &[begin, buffer] = *found;
    if (!buffer.mappedFor.contains(gpu.id))
      return {};
    return {buffer.pages.bytes + (address - begin), std::min(size, begin + buffer.size - address)};
  }
  if (!isXnackOn_) {
    auto ranges = sharedRanges_.find(gpu.id);
    if (ranges == sharedRanges_.end())
      return {};
    auto next = ranges->second.upper_bound(address);
    if (next == ranges->second.begin() || std::prev(next)->second <= address)
      return {};
    size = std::min(size, std::prev(next)->second - address);
  }
  return {asPointer<std::byte>(address), isMappedOnHost(address, size) ? size : 0};
}

const Gpu *Memory::ownerOf(uint64_t address) const {
  auto found = bufferAt(address);
  return found == buffers_.end() ? nullptr : found->second.owner;
}

uint64_t Memory::deviceBytes(const Gpu *only) const {
  uint64_t total = 0;
  for (const Buffer &buffer : std::views::values(buffers_))
    if (buffer.owner != nullptr && (only == nullptr || buffer.owner == only))
      total += buffer.size;
  return total;
}

uint64_t Memory::lockedBuffers() const {
  // The runtime's own host memory is its pages too, but has one address for host and GPU.
  return std::ranges::count_if(buffers_, [](const auto &entry) {
    return entry.second.isUsers && entry.second.pages.bytes != asPointer<std::byte>(entry.first);
  });
}

} // namespace fake_kfd

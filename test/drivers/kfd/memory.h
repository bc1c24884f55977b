// Buffers, and what each GPU finds at an address.
//
// One sparse file stands for /dev/kfd and the render nodes, and each buffer is a stretch of it. So
// the host sees a buffer only where the runtime maps it, and a GPU only where the driver does.
#pragma once

#include "topology.h"

#include <linux/kfd_ioctl.h>
#include <map>
#include <set>
#include <span>

namespace fake_kfd {

template <typename Value> Value *asPointer(uint64_t address) {
  return reinterpret_cast<Value *>(address);
}

class Memory {
public:
  /// A stretch of the file, and our own view of it.
  struct Pages {
    uint64_t offset = 0;
    std::byte *bytes = nullptr;
  };

  Memory();

  int file() const { return file_; }
  Pages takePages(uint64_t size);

  // The ioctls, which return 0 or an errno value.
  int allocate(kfd_ioctl_alloc_memory_of_gpu_args &request);
  int free(kfd_ioctl_free_memory_of_gpu_args &request);
  int map(kfd_ioctl_map_memory_to_gpu_args &request);
  int unmap(kfd_ioctl_unmap_memory_from_gpu_args &request);
  int available(kfd_ioctl_get_available_memory_args &request);
  int setSharedRange(kfd_ioctl_svm_args &request);
  int setXnack(kfd_ioctl_set_xnack_mode_args &request);

  /// The bytes from `address` on that lie together for `gpu`, `size` at most. None: a fault.
  std::span<std::byte> translate(const Gpu &gpu, uint64_t address, uint64_t size) const;
  /// The GPU in whose own memory `address` is, or null.
  const Gpu *ownerOf(uint64_t address) const;

  uint64_t deviceBytes(const Gpu *only = nullptr) const;
  uint64_t lockedBuffers() const;

private:
  struct Buffer {
    uint64_t size = 0;
    Pages pages;
    const Gpu *owner = nullptr; ///< Null for host memory.
    bool isUsers = false;
    std::set<uint32_t> mappedFor;
  };
  using Buffers = std::map<uint64_t, Buffer>;

  Buffers::const_iterator bufferAt(uint64_t address) const;

  int file_;
  uint64_t fileEnd_;
  Buffers buffers_; ///< By GPU address, which is also the handle.
  /// For each GPU, the starts and ends of the host ranges that it may use at their own address.
  std::map<uint32_t, std::map<uint64_t, uint64_t>> sharedRanges_;
  bool isXnackOn_ = false;
};

} // namespace fake_kfd

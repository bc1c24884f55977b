// The functions of the C library and of libdrm through which the runtime reaches the driver.
#include "driver.h"

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <amdgpu.h>
#include <amdgpu_drm.h>
#pragma GCC visibility pop

#define FAKE_KFD_EXPORT extern "C" [[gnu::visibility("default")]]
#define FAKE_KFD_NEXT(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))

namespace fake_kfd {
namespace {

std::string inTopologyFolder(std::string_view path) {
  constexpr std::string_view kSysfs = "/sys/devices/virtual/kfd/kfd/topology";
  return path.starts_with(kSysfs) ? topologyFolder() + std::string(path.substr(kSysfs.size()))
                                  : std::string(path);
}

/// What libdrm knows of a render node. Its address is the node's amdgpu_device_handle.
struct RenderNode {
  const Gpu *gpu = nullptr;
  int descriptor = -1;
};

/// By descriptor. The runtime opens them under a lock of its own.
std::map<int, const Gpu *> &openRenderNodes() {
  static auto *nodes = new std::map<int, const Gpu *>;
  return *nodes;
}

int openRenderNode(uint32_t minor) {
  auto gpu = std::ranges::find(gpus(), minor, &Gpu::renderMinor);
  if (gpu == gpus().end()) {
    errno = ENOENT;
    return -1;
  }
  int descriptor = Driver::instance().open();
  openRenderNodes()[descriptor] = &*gpu;
  return descriptor;
}

RenderNode &nodeOf(amdgpu_device_handle handle) { return *reinterpret_cast<RenderNode *>(handle); }

} // namespace
} // namespace fake_kfd

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

FAKE_KFD_EXPORT FILE *fopen(const char *path, const char *mode) {
  return FAKE_KFD_NEXT(fopen)(fake_kfd::inTopologyFolder(path).c_str(), mode);
}

FAKE_KFD_EXPORT DIR *opendir(const char *path) {
  return FAKE_KFD_NEXT(opendir)(fake_kfd::inTopologyFolder(path).c_str());
}

FAKE_KFD_EXPORT int open(const char *path, int flags, ...) {
  constexpr std::string_view kRenderNodes = "/dev/dri/renderD";
  std::string_view name = path;
  if (name == "/dev/kfd")
    return fake_kfd::Driver::instance().open();
  if (name.starts_with(kRenderNodes))
    return fake_kfd::openRenderNode(std::stoul(path + kRenderNodes.size()));
  va_list rest;
  va_start(rest, flags);
  bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return openat(AT_FDCWD, path, flags, mode);
}

FAKE_KFD_EXPORT int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  // The console's ioctls have the same letter, and no direction.
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || _IOC_DIR(request) == _IOC_NONE)
    return FAKE_KFD_NEXT(ioctl)(descriptor, request, argument);
  int error = fake_kfd::Driver::instance().ioctl(request, argument);
  if (error == 0)
    return 0;
  errno = error;
  return -1;
}

/// The machine's one NUMA node is imagined, and a container may forbid the call.
FAKE_KFD_EXPORT long mbind(void * /*start*/, unsigned long /*size*/, int /*mode*/,
                           const unsigned long * /*nodes*/, unsigned long /*nodeCount*/,
                           unsigned /*flags*/) {
  return 0;
}

FAKE_KFD_EXPORT int drmOpenRender(int minor) { return fake_kfd::openRenderNode(minor); }

int amdgpu_device_initialize(int descriptor, uint32_t * /*major*/, uint32_t * /*minor*/,
                             amdgpu_device_handle *handle) {
  *handle = reinterpret_cast<amdgpu_device_handle>(new fake_kfd::RenderNode{
      fake_kfd::openRenderNodes().at(descriptor), fake_kfd::Driver::instance().open()});
  return 0;
}

int amdgpu_device_deinitialize(amdgpu_device_handle handle) {
  close(fake_kfd::nodeOf(handle).descriptor);
  delete &fake_kfd::nodeOf(handle);
  return 0;
}

int amdgpu_device_get_fd(amdgpu_device_handle handle) {
  return fake_kfd::nodeOf(handle).descriptor;
}

const char *amdgpu_get_marketing_name(amdgpu_device_handle handle) {
  return fake_kfd::nodeOf(handle).gpu->name.c_str();
}

int amdgpu_query_gpu_info(amdgpu_device_handle handle, amdgpu_gpu_info *info) {
  *info = {.ids_flags = fake_kfd::nodeOf(handle).gpu->isApu ? AMDGPU_IDS_FLAGS_FUSION : 0U,
           .gpu_counter_freq = fake_kfd::kClockKilohertz};
  return 0;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

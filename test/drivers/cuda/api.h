// The CUDA Driver API: the vendor's header where it is installed, so that the compiler checks the
// fake's signatures and values against it, and otherwise the few declarations that the fake needs.
#pragma once

#include <cstddef>

#ifdef FAKE_HAVE_CUDA_H

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#define CONSTANT(name, value) static_assert(name == (value));
#define ERROR(name, value, text) CONSTANT(name, value)
#define ATTRIBUTE(name, value, answer) CONSTANT(CU_DEVICE_ATTRIBUTE_##name, value)
#include "test/drivers/cuda/constants.def"

#else

enum CUresult : int {
#define CONSTANT(name, value)
#define ERROR(name, value, text) name = (value),
#define ATTRIBUTE(name, value, answer)
#include "test/drivers/cuda/constants.def"
};

#define CONSTANT(name, value) constexpr int name = (value);
#define ERROR(name, value, text)
#define ATTRIBUTE(name, value, answer) CONSTANT(CU_DEVICE_ATTRIBUTE_##name, value)
#include "test/drivers/cuda/constants.def"

using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUmemGenericAllocationHandle = unsigned long long;
using CUcontext = struct CUctx_st *;
using CUmodule = struct CUmod_st *;
using CUfunction = struct CUfunc_st *;
using CUstream = struct CUstream_st *;
using CUevent = struct CUevent_st *;
using CUdevice_attribute = int;
using CUfunction_attribute = int;
using CUpointer_attribute = int;
using CUjit_option = int;
using CUlimit = int;
using CUstreamCaptureMode = int;
using CUmemorytype = int;
using CUhostFn = void (*)(void *);
using CUstreamCallback = void (*)(CUstream, CUresult, void *);
using CUoccupancyB2DSize = size_t (*)(int);

struct CUuuid {
  char bytes[16];
};

struct CUmemLocation {
  int type, id;
};

struct CUmemAllocationProp {
  int type, requestedHandleTypes;
  CUmemLocation location;
};

struct CUmemAccessDesc {
  CUmemLocation location;
  int flags;
};

struct CUDA_MEMCPY2D {
  size_t srcXInBytes, srcY;
  CUmemorytype srcMemoryType;
  const void *srcHost;
  CUdeviceptr srcDevice;
  void *srcArray;
  size_t srcPitch, dstXInBytes, dstY;
  CUmemorytype dstMemoryType;
  void *dstHost;
  CUdeviceptr dstDevice;
  void *dstArray;
  size_t dstPitch, WidthInBytes, Height;
};

#endif

#if !defined(CUDA_VERSION) || CUDA_VERSION < 12080
struct CUmemcpyAttributes;
#endif

static_assert(sizeof(CUDA_MEMCPY2D) == 128 && offsetof(CUDA_MEMCPY2D, dstDevice) == 88);

#define CUDA_API extern "C" __attribute__((visibility("default"))) CUresult

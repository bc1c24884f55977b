// Holds the plugin's own declarations against NVIDIA's.
#include "plugins/cuda/driver.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

namespace ferry::cuda {
namespace {

#if CUDA_VERSION >= 13000

/// NVIDIA's spelling of a type, in ours.
template <typename T> struct InOurTerms {
  using type = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;
};
template <typename T> using Ours = typename InOurTerms<T>::type;
template <typename T> struct InOurTerms<T *> : std::type_identity<Ours<T> *> {};
template <typename R, typename... Parameters>
struct InOurTerms<R (*)(Parameters...)> : std::type_identity<Ours<R> (*)(Ours<Parameters>...)> {};
template <> struct InOurTerms<void> : std::type_identity<void> {};
template <> struct InOurTerms<const void> : std::type_identity<const void> {};
template <> struct InOurTerms<CUcontext> : std::type_identity<Context> {};
template <> struct InOurTerms<CUmodule> : std::type_identity<Module> {};
template <> struct InOurTerms<CUfunction> : std::type_identity<Function> {};
template <> struct InOurTerms<CUstream> : std::type_identity<Stream> {};
template <> struct InOurTerms<CUevent> : std::type_identity<EventHandle> {};
template <> struct InOurTerms<CUuuid> : std::type_identity<Uuid> {};
template <> struct InOurTerms<const CUDA_MEMCPY2D> : std::type_identity<const Copy2d> {};
template <> struct InOurTerms<CUmemLocation> : std::type_identity<Location> {};
template <>
struct InOurTerms<const CUmemAllocationProp> : std::type_identity<const MemoryProperties> {};
template <> struct InOurTerms<const CUmemAccessDesc> : std::type_identity<const MemoryAccess> {};

#define EXPANDED_TEXT(name) #name

TEST(CudaHeaderTest, FunctionsHaveTheSameSignaturesAndAreTheCurrentVersions) {
#define FERRY_CUDA_FUNCTION(symbol, ...)                                                           \
  EXPECT_TRUE((std::is_same_v<Ours<decltype(&::symbol)>, Result (*)(__VA_ARGS__)>)) << #symbol;    \
  EXPECT_TRUE(std::string(#symbol) == EXPANDED_TEXT(symbol) ||                                     \
              std::string(#symbol) == "cuEventElapsedTime")                                        \
      << #symbol " has a successor";
#include "plugins/cuda/driver_functions.def"
}

TEST(CudaHeaderTest, ConstantsHaveTheSameValues) {
#define FERRY_CUDA_CONSTANT(ours, theirs, value) EXPECT_EQ(ours, static_cast<int>(theirs));
#include "plugins/cuda/driver_constants.def"
}

TEST(CudaHeaderTest, StructuresHaveTheSameLayouts) {
  EXPECT_EQ(sizeof(Uuid), sizeof(CUuuid));
  EXPECT_EQ(sizeof(Copy2d), sizeof(CUDA_MEMCPY2D));
#define EXPECT_AT(ours, theirs) EXPECT_EQ(offsetof(Copy2d, ours), offsetof(CUDA_MEMCPY2D, theirs))
  EXPECT_AT(source.memoryType, srcMemoryType);
  EXPECT_AT(source.host, srcHost);
  EXPECT_AT(source.device, srcDevice);
  EXPECT_AT(source.pitch, srcPitch);
  EXPECT_AT(destination.memoryType, dstMemoryType);
  EXPECT_AT(destination.host, dstHost);
  EXPECT_AT(destination.device, dstDevice);
  EXPECT_AT(destination.pitch, dstPitch);
  EXPECT_AT(widthInBytes, WidthInBytes);
  EXPECT_AT(height, Height);
  EXPECT_EQ(offsetof(Location, id), offsetof(CUmemLocation, id));
  EXPECT_EQ(sizeof(MemoryProperties), sizeof(CUmemAllocationProp));
  EXPECT_EQ(offsetof(MemoryProperties, location), offsetof(CUmemAllocationProp, location));
  EXPECT_EQ(sizeof(MemoryAccess), sizeof(CUmemAccessDesc));
  EXPECT_EQ(offsetof(MemoryAccess, flags), offsetof(CUmemAccessDesc, flags));
}

#else

TEST(CudaHeaderTest, MatchesOurDeclarations) {
  GTEST_SKIP() << "cuda.h of CUDA 13 or later is not installed";
}

#endif

} // namespace
} // namespace ferry::cuda

#include "plugins/cuda/device_description.h"

#include <gtest/gtest.h>

namespace ferry::cuda {
namespace {

bool runs(const char *architecture, uint32_t capability, bool isBitcode = false) {
  return !llvm::errorToBool(
      checkArchitecture({DeviceKind::Cuda, architecture, isBitcode}, capability));
}

TEST(CudaArchitectureTest, ACubinStaysWithinItsMajorVersion) {
  EXPECT_TRUE(runs("sm_80", 80));
  EXPECT_TRUE(runs("sm_80", 89));
  EXPECT_FALSE(runs("sm_86", 80));
  EXPECT_FALSE(runs("sm_80", 90));
  EXPECT_FALSE(runs("sm_100", 120));
  EXPECT_TRUE(runs("sm_100a", 100));
  EXPECT_FALSE(runs("sm_100a", 103));
}

TEST(CudaArchitectureTest, UncompiledCodeRunsOnLaterGpus) {
  EXPECT_TRUE(runs("compute_70", 120));
  EXPECT_FALSE(runs("compute_90", 89));
  EXPECT_FALSE(runs("compute_90a", 100));
  EXPECT_TRUE(runs("compute_100f", 103));
  EXPECT_FALSE(runs("compute_100f", 120));
  EXPECT_TRUE(runs("sm_70", 90, true));
  EXPECT_TRUE(runs("fatbin", 90));
}

TEST(CudaArchitectureTest, ARefusalSaysHowToBuild) {
  EXPECT_EQ(takeFailure(checkArchitecture({DeviceKind::Cuda, "sm_80"}, 90)).message,
            "the image is for sm_80 and the GPU is sm_90; build with --offload-arch=sm_90");
}

} // namespace
} // namespace ferry::cuda

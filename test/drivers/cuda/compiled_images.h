// The images that the driver has to unpack or compile before it has a cubin.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferry::fake::cuda {

// The cubins of a fat binary that is not compressed; none if `image` is anything else.
std::vector<const char *> cubinsInFatBinary(const char *image);

struct Assembled {
  std::string cubin; // Empty after a failure.
  std::string log;
};

// Runs the ptxas that FAKE_DRIVER_PTXAS names.
Assembled assemblePtx(std::string_view text, int computeCapability);

} // namespace ferry::fake::cuda

// Seeded random programs for one thread. Steps are proposed freely, and the model keeps those that
// OpenMP allows.
#pragma once

#include "unittests/model/program.h"

namespace ferry::model {

enum class Features : uint8_t {
  Constructs,
  All, ///< Also a library and omp_target_associate_ptr.
};

Program generateSequence(uint64_t seed, Features features);

} // namespace ferry::model

// The whole runtime, through its exported entry points, on device 0 of one plugin.
#pragma once

#include "unittests/model/subject.h"

namespace ferry::model {

struct Target {
  /// "host", "cuda", "amdgpu", "mock" or "mock-threads".
  std::string name;
  /// The bytes of Inputs/image.c, compiled for it. The mock takes the host's.
  std::string image;

  bool isMock() const { return name.starts_with("mock"); }
  bool isFake() const { return name == "cuda" || name == "amdgpu"; }
};

/// Starts the runtime on first use. A process has only one target.
Subject &abiSubject(const Target &target);

/// Makes the mock's `ordinal`th call fail. Call it before abiSubject().
void failMockCall(const Target &target, uint64_t ordinal, bool isLasting);

/// How many objects of the mock or the fake driver are alive.
long liveDriverObjects(const Target &target);

} // namespace ferry::model

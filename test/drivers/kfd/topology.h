// The machine, as read from the folder that stands for the driver's part of sysfs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fake_kfd {

struct Gpu {
  uint32_t id = 0;
  uint32_t index = 0;
  uint32_t renderMinor = 0;
  uint64_t hive = 0; ///< GPUs of one hive reach each other's memory. 0 for none.
  uint64_t memoryBytes = 0;
  bool hasXnack = false;
  bool isApu = false;
  std::string name;
};

const char *topologyFolder();
const std::vector<Gpu> &gpus();
const Gpu *findGpu(uint32_t id);

/// Ends the process, for what the stand-in does not model or no hardware would accept.
[[noreturn]] void refuse(const std::string &what);

} // namespace fake_kfd

#include "topology.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <print>

namespace fake_kfd {
namespace {

std::map<std::string, uint64_t> readProperties(const std::filesystem::path &path) {
  std::map<std::string, uint64_t> properties;
  std::ifstream file(path);
  for (std::string name; file >> name;)
    file >> properties[name];
  return properties;
}

std::vector<Gpu> readGpus() {
  constexpr uint64_t kFirstWithoutXnack = 100000; // gfx10
  std::vector<Gpu> found;
  for (uint32_t index = 0;; ++index) {
    auto node = std::filesystem::path(topologyFolder()) / "nodes" / std::to_string(index + 1);
    auto properties = readProperties(node / "properties");
    if (properties.empty())
      return found;
    Gpu &gpu = found.emplace_back(
        Gpu{.index = index,
            .renderMinor = uint32_t(properties["drm_render_minor"]),
            .hive = properties["hive_id"],
            .memoryBytes = readProperties(node / "mem_banks/0/properties")["size_in_bytes"],
            .hasXnack = properties["gfx_target_version"] < kFirstWithoutXnack,
            .isApu = readProperties(node / "drm")["is_apu"] != 0});
    std::ifstream(node / "gpu_id") >> gpu.id;
    std::getline(std::ifstream(node / "name"), gpu.name);
  }
}

} // namespace

const char *topologyFolder() {
  const char *folder = std::getenv("FAKE_KFD_TOPOLOGY");
  if (folder == nullptr)
    refuse("FAKE_KFD_TOPOLOGY is not set");
  return folder;
}

const std::vector<Gpu> &gpus() {
  static const auto *all = new std::vector(readGpus());
  return *all;
}

const Gpu *findGpu(uint32_t id) {
  auto found = std::ranges::find(gpus(), id, &Gpu::id);
  return found == gpus().end() ? nullptr : &*found;
}

void refuse(const std::string &what) {
  std::println(stderr, "fake kfd: violation: {}", what);
  std::abort();
}

} // namespace fake_kfd

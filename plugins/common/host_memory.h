// How much more memory the system would give this process. Thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ferry {

class HostMemoryGauge {
public:
  /// Finds the process's control groups. Tests put their own /proc and /sys under `root`.
  explicit HostMemoryGauge(const std::string &root = "");

  /// The least room that the machine, the control groups, RLIMIT_AS and RLIMIT_DATA leave now.
  /// What cannot be read sets no bound. It reads several files, but does not call malloc.
  uint64_t freeBytes() const;

private:
  /// The files of a group that holds the process, directly or through its children.
  struct ControlGroup {
    std::vector<std::string> limits;
    std::string usage;
    std::string statistics;
    bool isVersion2;
  };

  void addGroups(const std::string &mount, std::string path, bool isVersion2);
  uint64_t roomOnMachine() const;
  uint64_t roomUnderResourceLimits() const;
  static uint64_t roomIn(const ControlGroup &group);

  const std::string machineFile_;
  const std::string processFile_;
  bool refusesToOvercommit_ = false;
  std::vector<ControlGroup> groups_;
};

/// The freeBytes() of the process's one gauge.
uint64_t freeHostBytes();

} // namespace ferry

// LIBOMPTARGET_INFO. The bits and the lines are LLVM's, because scripts read them.
#pragma once

#include "activity/listener.h"

#include <atomic>

namespace ferry {

class Table;

class InfoLog final : public Listener {
public:
  /// Chooses the lines to print, and subscribes the log the first time that there are any.
  static void setBits(uint32_t bits);

  /// The lines of bit 4 for one device.
  static std::string formatTable(Table &table, const char *location);

  void constructBegin(const Construct &construct) override;
  void constructEnd(const Construct &construct) override;
  void itemResolved(const Construct &construct, const ItemEvent &event) override;
  void storageReleasing(const Construct &construct, const StorageEvent &event) override;
  void transferBegin(const Construct &construct, const TransferEvent &event) override;
  void launchBegin(const Construct &construct, const LaunchEvent &event) override;

private:
  bool wants(uint32_t bit) const { return (bits_.load(std::memory_order_relaxed) & bit) != 0; }

  std::atomic<uint32_t> bits_{0};
};

} // namespace ferry

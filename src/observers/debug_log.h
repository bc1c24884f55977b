// LIBOMPTARGET_DEBUG: one line for each event of the activity stream.
#pragma once

#include "activity/listener.h"

namespace ferry {

class DebugLog final : public Listener {
public:
  void deviceStarted(int32_t number, Device &device) override;
  void imageLoaded(const ImageEvent &event) override;
  void imageUnloading(const ImageEvent &event) override;
  void constructBegin(const Construct &construct) override;
  void itemResolved(const Construct &construct, const ItemEvent &event) override;
  void storageAcquired(const Construct &construct, const StorageEvent &event) override;
  void storageReleasing(const Construct &construct, const StorageEvent &event) override;
  void transferBegin(const Construct &construct, const TransferEvent &event) override;
  void launchBegin(const Construct &construct, const LaunchEvent &event) override;
};

} // namespace ferry

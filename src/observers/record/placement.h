// Finds room on a device for recorded blocks: at their own addresses, or else anywhere.
#pragma once

#include "observers/record/record.h"
#include "plugins/common/device.h"

namespace ferry::record {

class Placement {
public:
  /// Globals are left to the image.
  explicit Placement(llvm::ArrayRef<Memory> memory);

  /// Keeps the addresses from a driver that is yet to be loaded.
  void hold();
  /// The memory is never given back.
  Error settleOn(Device &device);

  /// Of an address in one of the blocks.
  DeviceAddress placeOf(DeviceAddress recorded) const;
  bool hasMovedAny() const;

private:
  /// Blocks stay or move together if a pointer could belong to either: when they are neighbours, or
  /// when index 0 of one lies in the other.
  struct Span {
    DeviceRange recorded;
    DeviceAddress place;
    bool isHeld = false;
  };

  std::vector<Span> spans_;
};

} // namespace ferry::record

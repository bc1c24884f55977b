#pragma once

#include "support/error.h"

#include <optional>

namespace ferry {

/// Subscribes the listeners that the settings ask for. Call it once, before any construct.
void installObservers();

// The first call of these two subscribes a listener if the program's OMPT tool asks for device
// events. Call them with no lock held. Thread-safe.

/// Call this before a device is first used. It tells the tool of the devices that are new.
void announceDevicesToTool();
/// Whatever events it asks for.
bool hasOmptTool();

// Each subscribes one listener, and arranges what it does at a fork and at exit.
void startDebugLog();
void startProfiler();
void startChecker();
/// Only if a vendor's profiler is attached.
void startVendorRanges();

struct Recording {
  std::string folder;
  /// None stands for all.
  std::optional<int64_t> device;
  bool reports = false;
};
/// Only the first call counts. It does not know of memory that is mapped by then. Thread-safe.
Error startRecorder(Recording options);

} // namespace ferry

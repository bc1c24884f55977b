// OMPT, the OpenMP tools interface, for devices.
#pragma once

namespace ferry::ompt {

/// Call this before a device is first used, with no lock held. The first call subscribes a listener
/// if the program has a tool; each call tells that tool of the devices that are new. Thread-safe.
void announceDevices();

} // namespace ferry::ompt

// Keeps a GPU driver alive for the program's exit handlers and static destructors.
//
// Exit handlers run newest first, and a driver registers its own when it is loaded and when it is
// initialised. Ferry initialises it at the first construct, so that a program can fork before that.
// Left alone, the driver would then shut down before every handler and static object that is older
// than that construct, and their copies back would be lost.
//
// So the driver's handlers are collected, by pointing its import of __cxa_atexit at a function of
// ours before its constructors run. They wait until the loader finalises Ferry, which serves the
// program's destructor functions too. If the driver will not last that long, they run from a place
// in the list that is reserved when it is loaded. FERRY_REDIRECT_DRIVER_EXIT turns all this off.
//
// Before the handlers run, the driver's devices are finished (GpuDevice::finishAtExit).
// Thread-safe.
#pragma once

#include "plugins/common/image_target.h"

namespace ferry {

/// As dlopen. A driver is never unloaded.
void *loadDriver(const char *name, DeviceKind kind);

/// Says that a driver, which someone else may have loaded, had no handlers that matter by then.
void noteNoEarlierHandlers(DeviceKind kind);

/// Call when a device has started. If the handlers are not collected, this is the moment at which
/// one of ours comes before them.
void noteDriverInUse(DeviceKind kind);

} // namespace ferry

// Keeps a GPU driver alive for the program's exit handlers and static destructors.
//
// Exit handlers run newest first, and a driver registers its own when it is initialised. Ferry
// initialises it at the first construct, so that a program can fork before that. Left alone, the
// driver would then shut down before every handler and static object that is older than that
// construct, and their copies back would be lost.
//
// So the driver's handlers are collected, by pointing its import of __cxa_atexit at a function of
// ours, and run from a place in the list that is reserved when the driver is loaded. If the
// loader is going to finalise Ferry before the driver, they wait until then, which serves the
// program's destructor functions too.
#pragma once

#include "plugins/common/image_target.h"

namespace ferry {

/// Reserves the place for `library`, a handle from dlopen. There, the devices of `kind` are
/// finished (GpuDevice::finishAtExit), and then the driver's handlers run. Only the first call for
/// a kind has an effect. Thread-safe.
void reserveExitPlace(void *library, DeviceKind kind);

} // namespace ferry

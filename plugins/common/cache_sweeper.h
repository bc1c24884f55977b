// The thread that takes idle memory out of the enlisted devices' caches, also when the program
// never calls again. It exists only while a cache is large, so it keeps no process alive, and it
// takes no signals. Thread-safe.
#pragma once

namespace ferry {

/// Makes the sweeper safe for fork(). Call it before a device is enlisted, with no lock held.
void prepareSweeper();
/// Starts the thread unless it is running. False if the system refuses.
bool wakeSweeper();
/// When this returns, the sweeper is in no driver, and never will be again. For exit.
void stopSweeper();

} // namespace ferry

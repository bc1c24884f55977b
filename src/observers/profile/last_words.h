// Gets the profile written when a signal ends the process.
//
// Writing is not safe in a signal handler. So the handler wakes a thread of ours, waits a bounded
// time for it, and lets the signal take its default effect. Signals that the program handles or
// ignores are left alone.
#pragma once

namespace ferry::profile {

/// `write` gets the signal's name. Call it once in each process, a forked child included.
void catchFatalSignals(void (*write)(const char *ending));

/// These go around each hold of a lock that `write` needs. A request to end that interrupts the
/// thread in between is put off until the second call.
void putSignalsOff();
void takeSignalsAgain();

} // namespace ferry::profile

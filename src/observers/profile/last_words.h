// Gets the profile written when a signal ends the process.
//
// Writing is not safe in a signal handler. So the handler wakes a thread of ours, waits a bounded
// time for it, and lets the signal take its default effect. Signals that the program handles or
// ignores are left alone.
#pragma once

#include "support/lock.h"

namespace ferry::profile {

/// `write` gets the signal's name. Call it once in each process, a forked child included.
void arrangeLastWords(void (*write)(const char *ending));
/// Has `write` done, and waits for it. exit() may come from a signal handler, on a thread that is
/// within malloc or holds a LastWordsLock, so another thread does it if there is one.
void sayLastWords(const char *ending);

/// For what `write` needs. A request to end that interrupts the holder is put off until it unlocks.
class FERRY_ANNOTATE(capability("mutex")) LastWordsLock {
public:
  void lock() FERRY_ACQUIRE();
  void unlock() FERRY_RELEASE();
  /// For a thread that will never return to where it took the lock, if it has.
  void abandon();

private:
  std::atomic<const void *> holder_{nullptr};
};

} // namespace ferry::profile

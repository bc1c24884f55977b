// Ferry's signal handlers. A fault goes to handleFaults() first, then to the handler that the
// program had, and to catchFatalSignals() if it had none.
#pragma once

#include "platform/cpu/cpu.h"
#include "support/address.h"

#include <csignal>

namespace ferry {

struct Fault : cpu::Access {
  int signal = 0;
  DeviceAddress address;
  /// The page exists, and only its protection was in the way.
  bool isProtection = false;
};

/// `onFault` runs on the faulting thread, inside the program's or a kernel's code, and returns
/// whether to try the instruction again. Call it once.
void handleFaults(bool (*onFault)(const Fault &));
/// False if the program has replaced the handlers since. Nothing may then be made to fault.
bool ownsFaults();

/// Calls `beforeEnd` in the handler of a crash, or of a request to end, that the program neither
/// handles nor ignores. The signal then ends the process, unless that returns false.
void catchFatalSignals(bool (*beforeEnd)(int signal, bool isRequest));

/// While it lives, none of the program's handlers runs on this thread.
class SignalsHeld {
public:
  SignalsHeld();
  ~SignalsHeld();
  SignalsHeld(const SignalsHeld &) = delete;
  SignalsHeld &operator=(const SignalsHeld &) = delete;

private:
  sigset_t earlier_;
};

/// "SIGTERM", for one that catchFatalSignals catches.
const char *nameOfFatalSignal(int signal);

} // namespace ferry

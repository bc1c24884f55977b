// Ferry's signal handlers. A fault goes to handleFaults() first, then to the handler that the
// program had, and to catchFatalSignals() if it had none.
#pragma once

#include "platform/cpu/cpu.h"
#include "support/address.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace ferry {

struct Fault : cpu::Access {
  int signal = 0;
  DeviceAddress address;
  /// The page exists, and only its protection was in the way.
  bool isProtection = false;
};

enum class FaultAction : uint8_t {
  Retry,
  Step, ///< Run the one instruction, then call the step handler.
  Pass, ///< The earlier handler, or the default, gets it.
};

/// The handlers run on the faulting thread, inside the program's or a kernel's code. Call it once.
void handleFaults(FaultAction (*onFault)(const Fault &), void (*afterStep)());
/// False if the program has replaced the handlers since. Nothing may then be made to fault.
bool ownsFaults();
/// Runs `read`, and gives it up if it faults. It must own nothing that needs destroying.
void surviveFaults(llvm::function_ref<void()> read);

/// Calls `beforeEnd` in the handler of a crash, or of a request to end, that the program neither
/// handles nor ignores. The signal then ends the process, unless that returns false.
void catchFatalSignals(bool (*beforeEnd)(int signal, bool isRequest));

/// For a forked child: abort() ends it quietly, and the system does after `seconds`.
void limitChild(unsigned seconds);

/// "SIGTERM", for one that catchFatalSignals catches.
const char *nameOfFatalSignal(int signal);

} // namespace ferry

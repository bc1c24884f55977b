// The checker's signal handlers: memory faults, and letting one instruction through.
#pragma once

#include "support/address.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace ferry::check {

struct Fault {
  int signal = 0;
  DeviceAddress address;
  const void *instruction = nullptr;
  /// The page exists, and only its protection was in the way.
  bool isProtection = false;
  bool reads = false;
  bool writes = false;
};

enum class FaultAction : uint8_t {
  Retry,
  /// Run the one instruction, then call the step handler.
  Step,
  /// It is not the checker's: the program's own handler, or the default, gets it.
  Pass,
};

/// The handlers run on the faulting thread, inside the program's or a kernel's code.
void handleFaults(FaultAction (*onFault)(const Fault &), void (*afterStep)());

/// False if the program has replaced the handlers since. Nothing may then be made to fault.
bool ownsFaults();

/// Runs `read`, and gives it up if it faults. It must own nothing that needs destroying.
void surviveFaults(llvm::function_ref<void()> read);

} // namespace ferry::check

// The faults that a kernel can cause, and the host's stray accesses to device memory.
#pragma once

#include <functional>

namespace ferry::fake {

enum class Fault { Memory, Trap, Assertion };

// What the vendor's side does about a fault. It is called with the driver's lock held.
using FaultHandler = void (*)(int device, Fault fault, const void *address);
// Also starts to catch the signals by which faults, and the host's stray accesses, show.
void setFaultHandler(FaultHandler handler);
void raiseFault(int device, Fault fault, const void *address);

// Runs `kernel` with the driver's lock released. It never returns after a bad access or a trap.
void runOnDevice(int device, const std::function<void()> &kernel);

} // namespace ferry::fake

// The world as a twin's kernel sees it: the routines of the GPU's device runtime, answered from
// what the offload runtime wrote to the device, and the faults that a kernel can cause.
#pragma once

#include "test/drivers/common/module.h"

#include <functional>

namespace ferry::fake {

constexpr std::string_view kDeviceEnvironmentName = "__omp_rtl_device_environment";

enum class Fault { Memory, Trap, Assertion };

// What the vendor's side does about a fault. It is called with the driver's lock held.
using FaultHandler = void (*)(int device, Fault fault, const void *address);
// Also starts to catch the signals by which faults, and the host's stray accesses, show.
void setFaultHandler(FaultHandler handler);
void raiseFault(int device, Fault fault, const void *address);

// What a twin's import is bound to, given what the process defines by that name. Needs no lock.
void *bindDeviceRoutine(std::string_view name, void *hostDefinition);

// Runs `code` as a kernel of `module`, with the lock released. It never returns after a fault.
void runOnDevice(Module &module, DeviceSet reach, size_t dynamicSharedBytes,
                 const std::function<void()> &code);

// Calls a function whose arguments are all integers or pointers. Needs no lock.
void callWithWords(void *function, std::span<const uint64_t> words);

} // namespace ferry::fake

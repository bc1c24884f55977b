#include "test/drivers/common/device_runtime.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdarg>
#include <ffi.h>
#include <set>
#include <thread>
#include <unistd.h>

namespace ferry::fake {
namespace {

// What the threads of one running kernel share.
struct DeviceContext {
  uint64_t id;
  int device;
  DeviceSet reach;
  Twin *twin;
  const DeviceEnvironment *environment;
  char *heapDescriptor; // AMD's __omp_rtl_device_memory_pool, if the image has one.
  void *dynamicShared;
};

// libomp's threads run a kernel's tasks after its parallel region's body, so this is never cleared.
// It is current only while its id is among the running kernels.
thread_local DeviceContext context;

struct Faults {
  FaultHandler handler = nullptr;
  std::set<uint64_t> runningKernels;
  uint64_t lastKernelId = 0;
  std::map<int, struct sigaction> previousActions;
};

// A kernel cannot be unwound, so its thread stays here for good.
[[noreturn]] void stopKernel(Fault fault, const void *address) {
  // On a new thread, since the driver's callbacks should not run inside a signal handler.
  std::thread([device = context.device, fault, address] {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    std::lock_guard lock(driverMutex());
    raiseFault(device, fault, address);
  }).detach();
  for (;;)
    pause();
}

// The faulting thread may be the one that holds the lock.
bool tryLockForAWhile() {
  for (int attempt = 0; attempt < 2000 && !isForkedChild(); ++attempt) {
    if (driverMutex().try_lock())
      return true;
    usleep(500);
  }
  return false;
}

void onSignal(int number, siginfo_t *info, void *machineState) {
  Faults &faults = global<Faults>();
  bool isAccess = number == SIGSEGV || number == SIGBUS;
  if (info->si_code > 0 && tryLockForAWhile()) {
    bool inKernel = faults.runningKernels.contains(context.id);
    const char *what = isAccess ? describeAddress(info->si_addr) : nullptr;
    driverMutex().unlock();
    if (inKernel) {
      trace("a kernel raised signal %d at %p (%s)", number, info->si_addr, what ? what : "unknown");
      stopKernel(isAccess ? Fault::Memory : Fault::Trap, info->si_addr);
    }
    if (what)
      violation("the host touched %s at %p", what, info->si_addr);
  }
  const struct sigaction &previous = faults.previousActions[number];
  if (previous.sa_flags & SA_SIGINFO)
    return previous.sa_sigaction(number, info, machineState);
  sigaction(number, &previous, nullptr);
  raise(number);
}

int deviceNumber() {
  return context.environment ? int(context.environment->deviceNumber) : context.device;
}
int deviceCount() {
  return context.environment ? int(context.environment->deviceCount) : settings().devices;
}
int isInitialDevice() { return 0; }
void *dynamicSharedMemory() { return context.dynamicShared; }

uintptr_t translateIndirectCall(uintptr_t hostAddress) {
  if (!context.environment)
    return hostAddress;
  std::span table(context.environment->indirectCalls, context.environment->indirectCallCount);
  auto found = std::partition_point(table.begin(), table.end(),
                                    [&](auto &entry) { return entry.first < hostAddress; });
  return found != table.end() && found->first == hostAddress ? found->second : hostAddress;
}

// As LLVM 19's AMD runtime does it, down to a bounds check that starts from the descriptor.
void *deviceMalloc(size_t size) {
  if (!context.heapDescriptor)
    return malloc(size);
  auto *descriptor = reinterpret_cast<uint64_t *>(context.heapDescriptor);
  size = (size + 15) & ~size_t(15);
  uint64_t address = std::atomic_ref(descriptor[0]).fetch_add(size);
  if (address + size > uintptr_t(descriptor) + descriptor[1])
    stopKernel(Fault::Trap, nullptr);
  return reinterpret_cast<void *>(address);
}

void deviceFree(void *address) {
  if (!context.heapDescriptor)
    free(address);
}

[[noreturn]] void deviceAbort() { stopKernel(Fault::Trap, nullptr); }

[[noreturn]] void failAssertion(const char *text, const char *file, unsigned line,
                                const char *function) {
  fprintf(stderr, "%s:%u: %s: Assertion `%s` failed.\n", file, line, function, text);
  stopKernel(Fault::Assertion, nullptr);
}

int registerDestructor(void (*function)(void *), void *argument, void *) {
  context.twin->addDestructor(function, argument);
  return 0;
}

void ignoreFinalize(void *) {}

// The body of a parallel or teams region, and what its threads must know to run it.
struct Region {
  DeviceContext context;
  void *body;
  std::vector<uint64_t> captures;
};

void runRegion(int32_t *globalThread, int32_t *boundThread, const Region *region) {
  context = region->context;
  setThreadAccess(context.reach);
  std::vector<uint64_t> words{uintptr_t(globalThread), uintptr_t(boundThread)};
  words.insert(words.end(), region->captures.begin(), region->captures.end());
  callWithWords(region->body, words);
}

using Fork = void (*)(void *location, int32_t count, void *body, ...);
std::atomic<Fork> hostForkCall, hostForkTeams;

template <std::atomic<Fork> &hostFork>
void forkOnDevice(void *location, int32_t count, void *body, ...) {
  Region region{context, body};
  va_list captures;
  va_start(captures, body);
  for (int32_t i = 0; i < count; ++i)
    region.captures.push_back(va_arg(captures, uint64_t));
  va_end(captures);
  hostFork.load()(location, 1, reinterpret_cast<void *>(runRegion), &region);
}

template <class Function> void *erased(Function *function) {
  return reinterpret_cast<void *>(function);
}

} // namespace

void setFaultHandler(FaultHandler handler) {
  Faults &faults = global<Faults>();
  if (std::exchange(faults.handler, handler) || isIdle())
    return;
  struct sigaction action = {};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO;
  for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP})
    sigaction(number, &action, &faults.previousActions[number]);
}

void raiseFault(int device, Fault fault, const void *address) {
  global<Faults>().handler(device, fault, address);
}

void *bindDeviceRoutine(std::string_view name, void *hostDefinition) {
  if (hostDefinition && name == "__kmpc_fork_call") {
    hostForkCall = reinterpret_cast<Fork>(hostDefinition);
    return erased(forkOnDevice<hostForkCall>);
  }
  if (hostDefinition && name == "__kmpc_fork_teams") {
    hostForkTeams = reinterpret_cast<Fork>(hostDefinition);
    return erased(forkOnDevice<hostForkTeams>);
  }
  const std::pair<std::string_view, void *> routines[] = {
      {"omp_get_device_num", erased(deviceNumber)},
      {"omp_get_num_devices", erased(deviceCount)},
      {"omp_get_initial_device", erased(deviceCount)},
      {"omp_is_initial_device", erased(isInitialDevice)},
      {"llvm_omp_target_dynamic_shared_alloc", erased(dynamicSharedMemory)},
      {"llvm_omp_get_dynamic_shared", erased(dynamicSharedMemory)},
      {"__llvm_omp_indirect_call_lookup", erased(translateIndirectCall)},
      {"malloc", erased(deviceMalloc)},
      {"free", erased(deviceFree)},
      {"abort", erased(deviceAbort)},
      {"__assert_fail", erased(failAssertion)},
      {"__cxa_atexit", erased(registerDestructor)},
      {"__cxa_finalize", erased(ignoreFinalize)},
  };
  for (auto [routine, address] : routines)
    if (routine == name)
      return address;
  return hostDefinition;
}

void runOnDevice(Module &module, DeviceSet reach, size_t dynamicSharedBytes,
                 const std::function<void()> &code) {
  Faults &faults = global<Faults>();
  std::vector<char> dynamicShared(dynamicSharedBytes, char(kPoison));
  uint64_t id = ++faults.lastKernelId;
  bool usesPool = module.vendor() == Vendor::Amd;
  context = {id,
             module.device(),
             reach,
             module.twin(),
             reinterpret_cast<DeviceEnvironment *>(module.variable(kDeviceEnvironmentName).data()),
             usesPool ? module.variable("__omp_rtl_device_memory_pool").data() : nullptr,
             dynamicShared.data()};
  faults.runningKernels.insert(id);
  {
    Unlocked unlocked;
    code();
  }
  faults.runningKernels.erase(id);
}

void callWithWords(void *function, std::span<const uint64_t> words) {
  std::vector<ffi_type *> types(words.size(), &ffi_type_uint64);
  std::vector<void *> values;
  for (const uint64_t &word : words)
    values.push_back(const_cast<uint64_t *>(&word));
  ffi_cif interface;
  ffi_prep_cif(&interface, FFI_DEFAULT_ABI, unsigned(words.size()), &ffi_type_void, types.data());
  ffi_call(&interface, FFI_FN(function), nullptr, values.data());
}

} // namespace ferry::fake

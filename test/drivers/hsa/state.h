// The objects of the fake HSA runtime, and the checks that open each of its calls.
// A Call holds the driver's lock; everything else here needs it.
#pragma once

#include "test/drivers/common/handles.h"
#include "test/drivers/common/launch.h"

#pragma GCC visibility push(default)
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#pragma GCC visibility pop

#define FAKE_HSA_API extern "C" __attribute__((visibility("default")))

#define HSA_ENTER(traits)                                                                          \
  ferry::fake::hsa::Call call(__func__, traits);                                                   \
  FAKE_TRY(call.status)

namespace ferry::fake::hsa {

class Call {
public:
  Call(const char *name, unsigned traits);
  hsa_status_t status = HSA_STATUS_SUCCESS;

private:
  std::unique_lock<std::mutex> lock_;
};

// For the calls that cannot report an error.
std::unique_lock<std::mutex> enterUnchecked(const char *name);

constexpr hsa_agent_t kCpuAgent{0x100};
constexpr hsa_agent_t gpuAgent(int device) { return {0x200 + uint64_t(device) * 0x100}; }
// The number of a GPU agent, or -1.
int deviceOf(hsa_agent_t agent);
inline bool isAgent(hsa_agent_t agent) {
  return agent.handle == kCpuAgent.handle || deviceOf(agent) >= 0;
}
// A pool's handle is its agent's plus its global flags, which are 0 for the group segment.
constexpr uint64_t kPoolFlagMask = 0xff;
constexpr hsa_agent_t ownerOf(uint64_t pool) { return {pool & ~kPoolFlagMask}; }
// Such as gfx90a.
std::string processorName();

constexpr uint32_t kMaxGroupBytes = 64 << 10;
constexpr uint32_t kMinQueueSize = 64, kMaxQueueSize = 128 << 10;
constexpr uint64_t kTimestampFrequency = 1'000'000'000;
uint64_t timestamp(Clock::time_point time);

// After a fault nothing runs, and no signal completes.
bool hasFaulted();
// Calls the error callbacks of the device's queues. Returns whether there were any.
bool reportToQueues(int device, hsa_status_t error);

bool isKernargMemory(const Block &block);

struct HostSignal : Signal {
  std::function<void(hsa_signal_value_t)> ring; // Set for a queue's doorbell.
};
using Signals = Handles<HostSignal>;
// A bad handle is a violation, as the real runtime would crash.
std::shared_ptr<HostSignal> signalOf(hsa_signal_t handle);
Gate untilZero(hsa_signal_t handle);

// What a code object's metadata adds to a Kernel.
struct KernelLayout {
  Kernel *kernel = nullptr;
  uint32_t argumentBytes = 0;
  uint32_t privateBytes = 0;
  bool usesDynamicStack = false;
  std::map<std::string, Kernel::Parameter> implicitArguments; // By value kind.
};
// The kernel behind a packet's kernel_object, or null.
std::shared_ptr<KernelLayout> findKernel(uint64_t kernelObject);

// Writes an attribute with exactly the width that the header gives it.
template <class T> hsa_status_t answer(void *into, const T &value) {
  memcpy(into, &value, sizeof value);
  return HSA_STATUS_SUCCESS;
}

// Runs one of the iterate calls' callbacks over the items, without the lock.
template <class Item, class Callback>
hsa_status_t visit(const std::vector<Item> &items, Callback callback) {
  Unlocked unlocked;
  for (const Item &item : items)
    FAKE_TRY(callback(item));
  return HSA_STATUS_SUCCESS;
}

} // namespace ferry::fake::hsa

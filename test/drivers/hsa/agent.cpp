// Initialisation, errors, faults and agents.
#include "test/drivers/common/faults.h"
#include "test/drivers/hsa/state.h"

namespace ferry::fake::hsa {
namespace {

// Newer than Debian's headers.
constexpr int kSystemXnackEnabled = 0x206, kAgentFreeMemory = 0xA015,
              kAgentTimestampFrequency = 0xA016, kAgentNearestCpu = 0xA113,
              kAgentMemoryProperties = 0xA114;

struct Runtime {
  int references = 0;
  bool faulted = false;
  std::vector<std::pair<hsa_amd_system_event_callback_t, void *>> eventHandlers;
};

Runtime &runtime() { return global<Runtime>(); }

hsa_status_t injectedStatus(const char *name, unsigned traits) {
  std::optional<int> code = enterCall(name, traits);
  return !code                 ? HSA_STATUS_SUCCESS
         : *code               ? hsa_status_t(*code)
         : traits & kAllocates ? HSA_STATUS_ERROR_OUT_OF_RESOURCES
                               : HSA_STATUS_ERROR;
}

bool reportMemoryFault(int device, const void *address) {
  hsa_amd_event_t event{HSA_AMD_GPU_MEMORY_FAULT_EVENT, {}};
  event.memory_fault = {gpuAgent(device), uintptr_t(address),
                        HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT};
  auto handlers = runtime().eventHandlers;
  Unlocked unlocked;
  bool handled = false;
  for (auto [handler, data] : handlers)
    handled |= handler(&event, data) == HSA_STATUS_SUCCESS;
  return handled;
}

void onFault(int device, Fault fault, const void *address) {
  if (std::exchange(runtime().faulted, true))
    return;
  abandonWork([](const Work &work) { return work.kind != Work::Callback; });
  bool handled = fault == Fault::Memory ? reportMemoryFault(device, address)
                                        : reportToQueues(device, HSA_STATUS_ERROR_EXCEPTION);
  if (!handled)
    violation("nothing handled a fault of GPU %d, so the real runtime would abort", device);
}

// Those have waves of 32, and no modes.
bool isRadeon() { return processorName().starts_with("gfx10"); }

std::string isaName() {
  if (isRadeon())
    return "amdgcn-amd-amdhsa--" + processorName();
  return "amdgcn-amd-amdhsa--" + processorName() + ":sramecc+:xnack" +
         (settings().xnack ? "+" : "-");
}

template <size_t kSize> hsa_status_t answerText(void *into, const std::string &text) {
  std::array<char, kSize> padded{};
  text.copy(padded.data(), kSize - 1);
  return answer(into, padded);
}

// Modelled on one die of an MI250X.
hsa_status_t gpuInfo(int device, int attribute, void *into) {
  switch (attribute) {
  case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
    return answer(into, std::array<uint16_t, 3>{1024, 1024, 1024});
  case HSA_AGENT_INFO_GRID_MAX_DIM:
    return answer(into, hsa_dim3_t{UINT32_MAX, UINT32_MAX, UINT32_MAX});
  case HSA_AGENT_INFO_ISA:
    return answer(into, hsa_isa_t{gpuAgent(device).handle});
  case HSA_AGENT_INFO_FAST_F16_OPERATION:
    return answer(into, true);
  case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES:
  case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
    return answer(into, settings().isApu);
  case HSA_AMD_AGENT_INFO_UUID:
    return answerText<21>(into, "GPU-fafafafafafafaf" + std::to_string(device));
  case kAgentFreeMemory:
    return answer<uint64_t>(into, freeDeviceBytes(device));
  case kAgentTimestampFrequency:
    return answer<uint64_t>(into, 25'000'000);
  case kAgentNearestCpu:
    return answer(into, kCpuAgent);
  case kAgentMemoryProperties: // The APU's constant, 1, is the number of a bit.
    return answer(into, std::array<uint8_t, 8>{uint8_t(settings().isApu << 1)});
  default:
    break;
  }
  const std::map<int, uint32_t> numbers = {
      {HSA_AGENT_INFO_WAVEFRONT_SIZE, isRadeon() ? 32 : 64},
      {HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, 1024},
      {HSA_AGENT_INFO_GRID_MAX_SIZE, UINT32_MAX},
      {HSA_AGENT_INFO_FBARRIER_MAX_SIZE, 32},
      {HSA_AGENT_INFO_QUEUES_MAX, 128},
      {HSA_AGENT_INFO_QUEUE_MIN_SIZE, kMinQueueSize},
      {HSA_AGENT_INFO_QUEUE_MAX_SIZE, kMaxQueueSize},
      {HSA_AGENT_INFO_QUEUE_TYPE, HSA_QUEUE_TYPE_MULTI},
      {HSA_AGENT_INFO_PROFILE, HSA_PROFILE_BASE},
      {HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR},
      {HSA_AMD_AGENT_INFO_CHIP_ID, 0x7408},
      {HSA_AMD_AGENT_INFO_CACHELINE_SIZE, 128},
      {HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, 110},
      {HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY, 1700},
      {HSA_AMD_AGENT_INFO_BDFID, (device + 1) << 8},
      {HSA_AMD_AGENT_INFO_DOMAIN, 0},
      {HSA_AMD_AGENT_INFO_MEMORY_WIDTH, 4096},
      {HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY, 1600},
      {HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU, 32},
      {HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU, 4},
  };
  FAKE_REQUIRE(numbers.contains(attribute), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  return answer(into, numbers.at(attribute));
}

} // namespace

Call::Call(const char *name, unsigned traits) {
  if (isForkedChild()) {
    status = HSA_STATUS_ERROR_NOT_INITIALIZED;
    return;
  }
  lock_ = std::unique_lock(driverMutex());
  status = runtime().references ? injectedStatus(name, traits) : HSA_STATUS_ERROR_NOT_INITIALIZED;
}

std::unique_lock<std::mutex> enterUnchecked(const char *name) {
  if (isForkedChild())
    violation("%s was called in a forked child, which has no access to the GPU", name);
  std::unique_lock lock(driverMutex());
  if (!runtime().references)
    violation("%s was called while the runtime is shut down", name);
  return lock;
}

int deviceOf(hsa_agent_t agent) {
  for (int device = 0; device < settings().devices; ++device)
    if (agent.handle == gpuAgent(device).handle)
      return device;
  return -1;
}

std::string processorName() {
  return settings().arch.starts_with("gfx") ? settings().arch : "gfx90a";
}

uint64_t timestamp(Clock::time_point time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

bool hasFaulted() { return runtime().faulted; }

FAKE_HSA_API hsa_status_t hsa_init() {
  FAKE_REQUIRE(!isForkedChild(), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  std::lock_guard lock(driverMutex());
  FAKE_TRY(injectedStatus(__func__, kAllocates));
  if (runtime().references++ == 0)
    count(Counter::Contexts);
  markInitialised();
  setFaultHandler(onFault);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_shut_down() {
  HSA_ENTER(kReleases);
  if (--runtime().references == 0) {
    count(Counter::Contexts, -1);
    runtime().eventHandlers.clear();
    abandonWork([](const Work &work) { return work.state == Work::Queued; });
  }
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_status_string(hsa_status_t status, const char **text) {
#define STATUS(name)                                                                               \
  {                                                                                                \
    name, #name                                                                                    \
  }
  const std::pair<int, const char *> names[] = {
      STATUS(HSA_STATUS_SUCCESS),
      STATUS(HSA_STATUS_INFO_BREAK),
      STATUS(HSA_STATUS_ERROR),
      STATUS(HSA_STATUS_ERROR_INVALID_ARGUMENT),
      STATUS(HSA_STATUS_ERROR_INVALID_QUEUE_CREATION),
      STATUS(HSA_STATUS_ERROR_INVALID_ALLOCATION),
      STATUS(HSA_STATUS_ERROR_INVALID_AGENT),
      STATUS(HSA_STATUS_ERROR_INVALID_SIGNAL),
      STATUS(HSA_STATUS_ERROR_INVALID_QUEUE),
      STATUS(HSA_STATUS_ERROR_OUT_OF_RESOURCES),
      STATUS(HSA_STATUS_ERROR_NOT_INITIALIZED),
      STATUS(HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS),
      STATUS(HSA_STATUS_ERROR_INVALID_ISA),
      STATUS(HSA_STATUS_ERROR_INVALID_CODE_OBJECT),
      STATUS(HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER),
      STATUS(HSA_STATUS_ERROR_INVALID_EXECUTABLE),
      STATUS(HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL),
      STATUS(HSA_STATUS_ERROR_FROZEN_EXECUTABLE),
      STATUS(HSA_STATUS_ERROR_INVALID_SYMBOL_NAME),
      STATUS(HSA_STATUS_ERROR_EXCEPTION),
      STATUS(HSA_STATUS_ERROR_INVALID_MEMORY_POOL),
      STATUS(HSA_STATUS_ERROR_MEMORY_FAULT),
  };
#undef STATUS
  for (auto [value, name] : names)
    if (value == int(status))
      return answer(text, name);
  return HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

FAKE_HSA_API hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *into) {
  HSA_ENTER(kPlain);
  switch (load<int>(&attribute)) {
  case HSA_SYSTEM_INFO_VERSION_MAJOR:
  case HSA_SYSTEM_INFO_VERSION_MINOR:
    return answer<uint16_t>(into, 1);
  case HSA_SYSTEM_INFO_TIMESTAMP:
    return answer(into, timestamp(Clock::now()));
  case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY:
    return answer(into, kTimestampFrequency);
  case HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT:
    return answer<uint64_t>(into, UINT64_MAX);
  case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED:
    return answer(into, true);
  case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
  case kSystemXnackEnabled:
    return answer(into, settings().xnack);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

FAKE_HSA_API hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void *),
                                             void *data) {
  HSA_ENTER(kPlain);
  std::vector agents{kCpuAgent};
  for (int device = 0; device < settings().devices; ++device)
    agents.push_back(gpuAgent(device));
  return visit(agents, [&](hsa_agent_t agent) { return callback(agent, data); });
}

FAKE_HSA_API hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute,
                                             void *into) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(isAgent(agent), HSA_STATUS_ERROR_INVALID_AGENT);
  int device = deviceOf(agent);
  bool isGpu = device >= 0;
  // AMD's attributes lie outside the enumeration's range.
  int which = load<int>(&attribute);
  switch (which) {
  case HSA_AGENT_INFO_NAME:
    return answerText<64>(into, isGpu ? processorName() : "Fake CPU");
  case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
    return answerText<64>(into, isGpu ? "Fake AMD GPU (" + processorName() + ")" : "Fake CPU");
  case HSA_AGENT_INFO_VENDOR_NAME:
    return answerText<64>(into, isGpu ? "AMD" : "CPU");
  case HSA_AGENT_INFO_DEVICE:
    return answer(into, isGpu ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
  case HSA_AGENT_INFO_FEATURE:
    return answer<uint32_t>(into, isGpu ? HSA_AGENT_FEATURE_KERNEL_DISPATCH : 0);
  case HSA_AGENT_INFO_NODE:
  case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
    return answer<uint32_t>(into, device + 1);
  case HSA_AGENT_INFO_CACHE_SIZE:
    return answer(into, std::array<uint32_t, 4>{16 << 10, 8 << 20});
  case HSA_AGENT_INFO_VERSION_MAJOR:
  case HSA_AGENT_INFO_VERSION_MINOR:
    return answer<uint16_t>(into, 1);
  default:
    FAKE_REQUIRE(isGpu, HSA_STATUS_ERROR_INVALID_ARGUMENT);
    return gpuInfo(device, which, into);
  }
}

FAKE_HSA_API hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent,
                                                 hsa_status_t (*callback)(hsa_isa_t, void *),
                                                 void *data) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(isAgent(agent), HSA_STATUS_ERROR_INVALID_AGENT);
  std::vector<hsa_isa_t> isas(deviceOf(agent) >= 0, hsa_isa_t{agent.handle});
  return visit(isas, [&](hsa_isa_t isa) { return callback(isa, data); });
}

FAKE_HSA_API hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute,
                                               void *into) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(deviceOf({isa.handle}) >= 0, HSA_STATUS_ERROR_INVALID_ISA);
  // The header says that the terminator is left out, but the real runtime counts and writes it.
  std::string name = isaName() + '\0';
  if (attribute == HSA_ISA_INFO_NAME_LENGTH)
    return answer<uint32_t>(into, name.size());
  FAKE_REQUIRE(attribute == HSA_ISA_INFO_NAME, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  name.copy(static_cast<char *>(into), name.size());
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t
hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t handler, void *data) {
  HSA_ENTER(kPlain);
  runtime().eventHandlers.emplace_back(handler, data);
  return HSA_STATUS_SUCCESS;
}

} // namespace ferry::fake::hsa

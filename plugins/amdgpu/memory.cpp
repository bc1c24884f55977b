#include "plugins/amdgpu/memory.h"

#include "support/immortal.h"

#include <array>

namespace ferry::amdgpu {
namespace {

struct PointerFacts {
  hsa_amd_pointer_info_t info{.size = sizeof(hsa_amd_pointer_info_t)};
  bool isMapped = false;
};

/// Where the runtime lists the agents that can reach a pointer: on the asker's stack, so that
/// asking is free of malloc. The list itself cannot be thread-local, because a library that arrives
/// through dlopen gets only a few hundred bytes of static thread storage.
using AgentList = std::array<hsa_agent_t, 256>;
constinit thread_local AgentList *agentList = nullptr;

void *agentListStorage(size_t size) { return size <= sizeof(AgentList) ? agentList : nullptr; }

Expected<PointerFacts> askAbout(void *pointer, hsa_agent_t gpu) {
  PointerFacts facts;
  uint32_t count = 0;
  hsa_agent_t *agents = nullptr;
  AgentList storage;
  agentList = &storage;
  Error asked =
      FERRY_HSA_CALL(hsa_amd_pointer_info, pointer, &facts.info, agentListStorage, &count, &agents);
  agentList = nullptr;
  FERRY_TRY(std::move(asked));
  if (facts.info.type != HSA_EXT_POINTER_TYPE_UNKNOWN)
    facts.isMapped = std::any_of(agents, agents + count,
                                 [&](hsa_agent_t agent) { return agent.handle == gpu.handle; });
  return facts;
}

bool isCpu(hsa_agent_t agent) {
  uint32_t type = HSA_DEVICE_TYPE_GPU;
  if (agent.handle != 0)
    driver.hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
  return type == HSA_DEVICE_TYPE_CPU;
}

class PageLocks final : public PartialMemoryDriver {
public:
  PinnedMap map{*this};

  Expected<DeviceAddress> pinRaw(HostRange range) override {
    void *alias = nullptr;
    FERRY_TRY(FERRY_HSA_CALL(hsa_amd_memory_lock, range.begin.pointer(), range.size(), nullptr, 0,
                             &alias));
    return DeviceAddress(alias);
  }
  Error unpinRaw(HostRange range) override {
    return FERRY_HSA_CALL(hsa_amd_memory_unlock, range.begin.pointer());
  }
};

} // namespace

Expected<DeviceAddress> allocateFromPool(const Pool &pool, hsa_agent_t gpu, size_t size) {
  void *memory = nullptr;
  hsa_status_t status = driver.hsa_amd_memory_pool_allocate(pool.handle, size, 0, &memory);
  // A request for more than the pool could ever hold is "invalid" to the runtime.
  if (status == HSA_STATUS_ERROR_INVALID_ALLOCATION)
    status = HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  FERRY_TRY(check(status, "hsa_amd_memory_pool_allocate"));
  if (pool.users.size() > 1 &&
      driver.hsa_amd_agents_allow_access(pool.users.size(), pool.users.data(), nullptr, memory) ==
          HSA_STATUS_SUCCESS)
    return DeviceAddress(memory);
  if (Error refused = FERRY_HSA_CALL(hsa_amd_agents_allow_access, 1, &gpu, nullptr, memory))
    return firstFailure(std::move(refused), freeToPool(DeviceAddress(memory)));
  return DeviceAddress(memory);
}

Error freeToPool(DeviceAddress address) {
  return FERRY_HSA_CALL(hsa_amd_memory_pool_free, address.pointer());
}

bool claimFromPool(const Pool &pool, hsa_agent_t gpu, DeviceRange range) {
  const VirtualMemory &calls = driver.virtualMemory;
  const size_t size = range.size();
  void *reserved = nullptr;
  if (!calls.reserve ||
      calls.reserve(&reserved, size, range.begin.value(), 0) != HSA_STATUS_SUCCESS)
    return false;
  const VirtualMemory::Access access{HSA_ACCESS_PERMISSION_RW, gpu};
  VirtualMemory::Handle memory;
  if (reserved == range.begin.pointer() &&
      calls.create(pool.handle, size, VirtualMemory::kNeverMoved, 0, &memory) ==
          HSA_STATUS_SUCCESS) {
    if (calls.map(reserved, size, 0, memory, 0) == HSA_STATUS_SUCCESS)
      return calls.setAccess(reserved, size, &access, 1) == HSA_STATUS_SUCCESS;
    calls.release(memory);
  }
  calls.unreserve(reserved, size);
  return false;
}

bool isMappedFor(hsa_agent_t gpu, DeviceAddress address) {
  std::optional<PointerFacts> facts = llvm::expectedToOptional(askAbout(address.pointer(), gpu));
  return facts && facts->isMapped;
}

DeviceRange allocationAround(hsa_agent_t gpu, DeviceAddress address) {
  std::optional<PointerFacts> facts = llvm::expectedToOptional(askAbout(address.pointer(), gpu));
  if (!facts || facts->info.type == HSA_EXT_POINTER_TYPE_UNKNOWN)
    return {};
  return DeviceRange::ofSize(DeviceAddress(facts->info.agentBaseAddress), facts->info.sizeInBytes);
}

Expected<DeviceAddress> lockPages(HostRange range) {
  return immortal<PageLocks>().map.addUser(range, PinnedMap::Pages::Change);
}

Error unlockPages(HostRange range) {
  return immortal<PageLocks>().map.removeUser(range.begin, PinnedMap::Pages::Change);
}

Expected<std::optional<PinnedRange>> findPinnedFor(hsa_agent_t gpu, HostAddress address) {
  if (immortal<PageLocks>().map.firstOverlap(HostRange::ofSize(address, 1)))
    return std::nullopt;
  FERRY_TRY_ASSIGN(PointerFacts facts, askAbout(address.pointer(), gpu));
  const hsa_amd_pointer_info_t &info = facts.info;
  if (!facts.isMapped)
    return std::nullopt;
  bool isHostMemory = info.type == HSA_EXT_POINTER_TYPE_LOCKED ||
                      (info.type == HSA_EXT_POINTER_TYPE_HSA && isCpu(info.agentOwner));
  // The runtime also knows locked memory by its alias, which is no host address.
  auto host = HostRange::ofSize(HostAddress(info.hostBaseAddress), info.sizeInBytes);
  if (!isHostMemory || !host.contains(address))
    return std::nullopt;
  return PinnedRange{host, DeviceAddress(info.agentBaseAddress)};
}

} // namespace ferry::amdgpu

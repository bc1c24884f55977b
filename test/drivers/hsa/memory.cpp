// Pools, locking and copies.
#include "test/drivers/common/copy.h"
#include "test/drivers/common/latency_model.h"
#include "test/drivers/hsa/state.h"

#include <algorithm>

namespace ferry::fake::hsa {
namespace {

// Newer than Debian's headers.
constexpr int kPoolLocation = 17, kPoolRecommendedGranule = 18;

constexpr uint32_t kKernarg = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
                   kFine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
                   kCoarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;

uint32_t flagsOf(uint64_t pool) { return pool & kPoolFlagMask; }

std::vector<hsa_amd_memory_pool_t> poolsOf(hsa_agent_t agent) {
  uint64_t base = agent.handle;
  if (deviceOf(agent) >= 0)
    return {{base}, {base + kCoarse}};
  return {{base + kFine}, {base + kFine + kKernarg}, {base + kCoarse}};
}

bool isPool(hsa_amd_memory_pool_t pool) {
  hsa_agent_t owner = ownerOf(pool.handle);
  return isAgent(owner) &&
         std::ranges::count(poolsOf(owner), pool.handle, &hsa_amd_memory_pool_t::handle);
}

struct Transfers {
  std::multimap<const void *, Block *> locks; // By host address.
  bool timesCopies = false;
};

Block *findLockOver(const void *address) {
  for (auto [host, alias] : global<Transfers>().locks)
    if (uintptr_t(address) - uintptr_t(host) < alias->size)
      return alias;
  return nullptr;
}

// No agents means all of them.
hsa_status_t collectDevices(const hsa_agent_t *agents, size_t agentCount, DeviceSet &devices) {
  devices = agentCount ? 0 : kAllDevices;
  for (hsa_agent_t agent : std::span(agents, agentCount)) {
    FAKE_REQUIRE(isAgent(agent), HSA_STATUS_ERROR_INVALID_AGENT);
    if (int device = deviceOf(agent); device >= 0)
      devices |= only(device);
  }
  return HSA_STATUS_SUCCESS;
}

// The real copy engine would fault on anything else.
Block *copyOperand(const void *address, size_t size, DeviceSet copiers) {
  Block *block = findBlock(address);
  if (!block && findLockOver(address))
    violation("a copy names locked memory at %p by its host address", address);
  if (!block || !block->holds(address, size))
    violation("a copy of %zu bytes at %p is not inside pool or locked memory", size, address);
  if (block->kind != Memory::Image && copiers & ~block->visibleTo)
    violation("a copy's agent has not been allowed access to %p", address);
  return block;
}

hsa_status_t submitCopy(void *to, const void *from, Rows shape, DeviceSet copiers,
                        std::span<const hsa_signal_t> dependencies, hsa_signal_t completion) {
  FAKE_REQUIRE(to && from, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  FAKE_REQUIRE(global<Signals>().find(completion.handle), HSA_STATUS_ERROR_INVALID_SIGNAL);
  count(Counter::Copies);
  // The real runtime returns at once for an empty copy, and leaves the signal as it is.
  if (hasFaulted() || shape.width == 0)
    return HSA_STATUS_SUCCESS;
  auto work = std::make_shared<Work>(Work{Work::Copy});
  work->completion = signalOf(completion);
  work->isTimed = global<Transfers>().timesCopies;
  for (hsa_signal_t dependency : dependencies)
    work->gates.push_back(untilZero(dependency));
  if (injectedFailure("copy")) {
    fprintf(stderr, "fake driver: injected a failed copy\n");
    work->run = [signal = work->completion] { signal->value = 0; }; // Completion makes it -1.
  } else if (!isIdle()) {
    Block *target = copyOperand(to, shape.toExtent(), copiers);
    Block *source = copyOperand(from, shape.fromExtent(), copiers);
    work->uses = {target, source};
    work->run = copyAction(target->resolve(to), source->resolve(from), shape);
  }
  work->cost = model::chargeCopy(to, from, shape.width * shape.rows);
  submit(work);
  throttle();
  return HSA_STATUS_SUCCESS;
}

// For the calls that are done when they return. They are not ordered with queued work.
void runNow(const std::function<void()> &action) {
  count(Counter::Copies);
  DeviceAccess access(kAllDevices);
  if (!isIdle())
    action();
}

char *resolveAny(const void *address) {
  Block *block = findBlock(address);
  return block ? block->resolve(address) : const_cast<char *>(static_cast<const char *>(address));
}

char *cornerOf(const hsa_pitched_ptr_t &area, const hsa_dim3_t &offset) {
  return static_cast<char *>(area.base) + offset.z * area.slice + offset.y * area.pitch + offset.x;
}

} // namespace

bool isKernargMemory(const Block &block) { return flagsOf(block.pool) & kKernarg; }

FAKE_HSA_API hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t, void *), void *data) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(isAgent(agent), HSA_STATUS_ERROR_INVALID_AGENT);
  return visit(poolsOf(agent), [&](hsa_amd_memory_pool_t pool) { return callback(pool, data); });
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t pool,
                                                       hsa_amd_memory_pool_info_t attribute,
                                                       void *into) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(isPool(pool), hsa_status_t(HSA_STATUS_ERROR_INVALID_MEMORY_POOL));
  bool isGlobal = flagsOf(pool.handle), isOnGpu = deviceOf(ownerOf(pool.handle)) >= 0;
  switch (load<int>(&attribute)) {
  case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
    return answer(into, isGlobal ? HSA_AMD_SEGMENT_GLOBAL : HSA_AMD_SEGMENT_GROUP);
  case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
    return answer(into, flagsOf(pool.handle));
  case HSA_AMD_MEMORY_POOL_INFO_SIZE:
  case HSA_AMD_MEMORY_POOL_INFO_ALLOC_MAX_SIZE:
    return answer<size_t>(into, isGlobal ? settings().memoryBytes : kMaxGroupBytes);
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED:
    return answer(into, isGlobal);
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE:
  case HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT:
  case kPoolRecommendedGranule:
    return answer<size_t>(into, isGlobal ? kPageSize : 0);
  case HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL:
    return answer(into, !isOnGpu);
  case kPoolLocation:
    return answer<uint32_t>(into, isOnGpu);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

FAKE_HSA_API hsa_status_t
hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                   hsa_amd_agent_memory_pool_info_t attribute, void *into) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(isAgent(agent), HSA_STATUS_ERROR_INVALID_AGENT);
  FAKE_REQUIRE(isPool(pool), hsa_status_t(HSA_STATUS_ERROR_INVALID_MEMORY_POOL));
  hsa_agent_t owner = ownerOf(pool.handle);
  bool isOwn = owner.handle == agent.handle;
  if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS)
    return answer<uint32_t>(into, !isOwn);
  FAKE_REQUIRE(attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
               HSA_STATUS_ERROR_INVALID_ARGUMENT);
  bool isOutOfReach = deviceOf(agent) < 0 || !flagsOf(pool.handle);
  return answer(into, isOwn          ? HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT
                      : isOutOfReach ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                                     : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t pool, size_t size,
                                                       uint32_t, void **result) {
  HSA_ENTER(kAllocates);
  FAKE_REQUIRE(isPool(pool), hsa_status_t(HSA_STATUS_ERROR_INVALID_MEMORY_POOL));
  FAKE_REQUIRE(result && size > 0, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  int device = deviceOf(ownerOf(pool.handle));
  FAKE_REQUIRE(flagsOf(pool.handle) && (device < 0 || size <= settings().memoryBytes),
               HSA_STATUS_ERROR_INVALID_ALLOCATION);
  count(Counter::Allocations);
  Block *block =
      allocate(device < 0 ? Memory::Pinned : Memory::Device, std::max(device, 0), size, kPageSize);
  FAKE_REQUIRE(block, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  block->pool = pool.handle;
  if (device < 0)
    block->visibleTo = 0;
  *result = block->begin;
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_pool_free(void *address) {
  HSA_ENTER(kReleases);
  if (!address)
    return HSA_STATUS_SUCCESS;
  Block *block = findBlock(address);
  FAKE_REQUIRE(block && block->pool && block->begin == address,
               HSA_STATUS_ERROR_INVALID_ALLOCATION);
  count(Counter::Allocations);
  release(block);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_amd_agents_allow_access(uint32_t agentCount,
                                                      const hsa_agent_t *agents,
                                                      const uint32_t *flags, const void *address) {
  HSA_ENTER(kAllocates);
  Block *block = findBlock(address);
  FAKE_REQUIRE(agentCount && agents && !flags, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  FAKE_REQUIRE(block && block->pool && block->begin == address, HSA_STATUS_ERROR);
  // The list replaces any earlier one.
  FAKE_TRY(collectDevices(agents, agentCount, block->visibleTo));
  if (!block->isOnDevice())
    return HSA_STATUS_SUCCESS;
  block->visibleTo |= only(block->device);
  for (int device = 0; device < kMaxDevices; ++device)
    if (block->visibleTo & only(device))
      grantPeerAccess(device, block->device);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_lock(void *host, size_t size, hsa_agent_t *agents,
                                              int agentCount, void **result) {
  HSA_ENTER(kAllocates);
  FAKE_REQUIRE(host && size && result && !agents == !agentCount, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  DeviceSet devices;
  FAKE_TRY(collectDevices(agents, agentCount, devices));
  count(Counter::Allocations);
  FAKE_REQUIRE(canPin(host, size, /*forWriting=*/true), HSA_STATUS_ERROR);
  // As with the real mapping, the alias keeps the offset within the page.
  size_t offset = uintptr_t(host) % kPageSize;
  Block *alias = allocate(Memory::Alias, 0, size, offset ? offset : kPageSize);
  FAKE_REQUIRE(alias, HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  alias->aliased = static_cast<char *>(host);
  alias->visibleTo = devices;
  global<Transfers>().locks.emplace(host, alias);
  *result = alias->begin;
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_lock_to_pool(void *host, size_t size, hsa_agent_t *agents,
                                                      int agentCount, hsa_amd_memory_pool_t,
                                                      uint32_t, void **result) {
  return hsa_amd_memory_lock(host, size, agents, agentCount, result);
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_unlock(void *host) {
  HSA_ENTER(kReleases);
  auto &locks = global<Transfers>().locks;
  auto [first, end] = locks.equal_range(host);
  if (first == end)
    violation("%p was unlocked, but no lock starts there", host);
  // Several locks may start here, and the caller cannot say which it means.
  auto chosen = std::find_if(first, end, [](auto &lock) { return !lock.second->pendingUses; });
  chosen = chosen == end ? first : chosen;
  count(Counter::Allocations);
  release(chosen->second);
  locks.erase(chosen);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_amd_pointer_info(const void *address, hsa_amd_pointer_info_t *result,
                                               void *(*allocateList)(size_t), uint32_t *agentCount,
                                               hsa_agent_t **agents) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(address && result && result->size, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  hsa_amd_pointer_info_t info{std::min<uint32_t>(result->size, sizeof info)};
  Block *block = findBlock(address);
  block = block ? block : findLockOver(address);
  std::vector<hsa_agent_t> allowed;
  if (block) {
    info.type = block->aliased ? HSA_EXT_POINTER_TYPE_LOCKED : HSA_EXT_POINTER_TYPE_HSA;
    info.agentBaseAddress = block->begin;
    info.hostBaseAddress = block->isOnDevice() ? nullptr : block->resolve(block->begin);
    info.sizeInBytes = block->size;
    info.agentOwner = block->isOnDevice() ? gpuAgent(block->device) : kCpuAgent;
    info.global_flags = block->pool ? flagsOf(block->pool) : kCoarse;
    for (int device = 0; device < settings().devices; ++device)
      if (block->visibleTo & only(device))
        allowed.push_back(gpuAgent(device));
  }
  memcpy(result, &info, info.size);
  if (allocateList && agentCount && agents) {
    *agentCount = uint32_t(allowed.size());
    *agents = static_cast<hsa_agent_t *>(allocateList(allowed.size() * sizeof(hsa_agent_t)));
    std::ranges::copy(allowed, *agents);
  }
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t toAgent, const void *from,
                                                    hsa_agent_t fromAgent, size_t size,
                                                    uint32_t dependencyCount,
                                                    const hsa_signal_t *dependencies,
                                                    hsa_signal_t completion) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(!dependencies == !dependencyCount, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  const hsa_agent_t agents[] = {toAgent, fromAgent};
  DeviceSet copiers;
  FAKE_TRY(collectDevices(agents, 2, copiers));
  return submitCopy(to, from, {size}, copiers, {dependencies, dependencyCount}, completion);
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_async_copy_rect(
    const hsa_pitched_ptr_t *to, const hsa_dim3_t *toOffset, const hsa_pitched_ptr_t *from,
    const hsa_dim3_t *fromOffset, const hsa_dim3_t *range, hsa_agent_t agent,
    hsa_amd_copy_direction_t direction, uint32_t dependencyCount, const hsa_signal_t *dependencies,
    hsa_signal_t completion) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(deviceOf(agent) >= 0, HSA_STATUS_ERROR_INVALID_AGENT);
  FAKE_REQUIRE(!dependencies == !dependencyCount && direction != hsaHostToHost,
               HSA_STATUS_ERROR_INVALID_ARGUMENT);
  for (const hsa_pitched_ptr_t *area : {to, from})
    FAKE_REQUIRE((uintptr_t(area->base) | area->pitch | area->slice) % 4 == 0 &&
                     area->pitch >= range->x,
                 HSA_STATUS_ERROR_INVALID_ARGUMENT);
  if (range->z != 1)
    violation("the fake copies rectangles of one slice only");
  return submitCopy(cornerOf(*to, *toOffset), cornerOf(*from, *fromOffset),
                    {range->x, range->y, to->pitch, from->pitch}, only(deviceOf(agent)),
                    {dependencies, dependencyCount}, completion);
}

FAKE_HSA_API hsa_status_t hsa_amd_profiling_async_copy_enable(bool enable) {
  HSA_ENTER(kPlain);
  global<Transfers>().timesCopies = enable;
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_memory_copy(void *to, const void *from, size_t size) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(to && from, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  runNow(copyAction(resolveAny(to), resolveAny(from), {size}));
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_amd_memory_fill(void *address, uint32_t value, size_t values) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(address && uintptr_t(address) % sizeof value == 0,
               HSA_STATUS_ERROR_INVALID_ARGUMENT);
  Block *block = findBlock(address);
  FAKE_REQUIRE(block && block->holds(address, values * sizeof value),
               HSA_STATUS_ERROR_INVALID_ALLOCATION);
  runNow(fillAction(block->resolve(address), value, sizeof value, values));
  return HSA_STATUS_SUCCESS;
}

} // namespace ferry::fake::hsa

#include "test/drivers/common/launch.h"

#include "test/drivers/common/faults.h"
#include "test/drivers/simulator/simulator.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <utility>

namespace ferry::fake {
namespace {

// The scratch memory of one cross-team reduction, known once its kernel runs.
struct Reduction {
  std::weak_ptr<Work> work;
  uint64_t environment = 0;
  std::span<char> buffer;
  std::vector<std::weak_ptr<Reduction>> laterRivals;
  std::vector<std::shared_ptr<Reduction>> earlierRivals; // Nothing orders these with this one.
};

struct Launches {
  DeviceSet peers[kMaxDevices] = {};
  std::vector<std::shared_ptr<Reduction>> pendingReductions;
};

const char *pointerIn(uint64_t word) { return reinterpret_cast<const char *>(word); }

// The bytes at `address`, if a kernel on `device` can reach them all.
char *reachable(const void *address, size_t size, int device) {
  Block *block = findBlock(address);
  bool isValid = block && block->holds(address, size) && block->visibleTo & only(device);
  return isValid ? block->resolve(address) : nullptr;
}

void checkGeometry(const Launch &launch) {
  const Kernel &kernel = *launch.kernel;
  const char *name = kernel.name.c_str();
  bool runsConstructors = kernel.role == Kernel::Init || kernel.role == Kernel::Fini;
  if (runsConstructors && (launch.blockCount() != 1 || launch.threadCount() != 1))
    violation("%s must run on one thread of one block", name);
  if (kernel.role != Kernel::OpenMp)
    return;
  if (launch.blockCount() != launch.blocks[0] || launch.threadCount() != launch.threads[0])
    violation("%s is one-dimensional, but was launched in y or z", name);
  if (kernel.environmentMaxThreads > 0 &&
      launch.threadCount() > unsigned(kernel.environmentMaxThreads))
    violation("%s allows %d threads, but was launched with %u", name, kernel.environmentMaxThreads,
              launch.threads[0]);
}

void checkDeviceEnvironment(Module &module) {
  std::span<char> bytes = module.variable(kDeviceEnvironmentName);
  if (bytes.size() < sizeof(DeviceEnvironment))
    return;
  for (size_t offset = 0; offset < bytes.size(); offset += 4)
    if (load<uint32_t>(&bytes[offset]) == kPoison * 0x01010101u)
      violation("a kernel ran before byte %zu of the device environment was written", offset);
  auto environment = load<DeviceEnvironment>(bytes.data());
  if (environment.deviceNumber >= environment.deviceCount)
    violation("the device environment says device %u of %u", environment.deviceNumber,
              environment.deviceCount);
  if (!environment.clockFrequency || !environment.residentWarps)
    violation("the device environment lacks the clock frequency or the number of warps");
  std::span table(environment.indirectCalls, environment.indirectCallCount);
  if (!table.empty() && !reachable(table.data(), table.size_bytes(), module.device()))
    violation("the indirect-call table is not in device memory");
  if (!std::is_sorted(table.begin(), table.end()))
    violation("the indirect-call table is not sorted by host address");
}

// A cubin's init and fini kernels walk an array that the host has to build. Returns whether
// the kernel gets into its loop.
bool checkConstructorArray(Module &module, const std::string &prefix) {
  std::map<uint64_t, unsigned long> priorities;
  for (std::string_view name : module.variablesNamed(prefix + "object_"))
    priorities[load<uint64_t>(module.variable(name).data())] =
        strtoul(name.data() + name.rfind('_') + 1, nullptr, 10);
  if (priorities.empty())
    return true;
  auto begin = load<const char *>(module.variable(prefix + "start").data());
  auto end = load<const char *>(module.variable(prefix + "end").data());
  size_t size = priorities.size() * sizeof(uint64_t);
  const char *array = reachable(end - size, size, module.device());
  // The fini kernel counts from the end, and only compares with the start.
  bool isFini = prefix == "__fini_array_";
  if (!array || size_t(end - begin) - size >= (isFini ? sizeof(uint64_t) : 1))
    violation("%sstart and %send do not bound %zu entries in device memory", prefix.c_str(),
              prefix.c_str(), priorities.size());
  unsigned long previous = 0;
  for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
    auto entry = priorities.extract(load<uint64_t>(array + offset));
    if (!entry || entry.mapped() < previous)
      violation("the array at %sstart does not hold each entry once, by rising priority",
                prefix.c_str());
    previous = entry.mapped();
  }
  // The simulated kernel is LLVM 22's, and counts from the start. That of clang 19, whose images
  // have a pool, compares with >.
  const char *first = end - size;
  memcpy(module.variable(prefix + "start").data(), &first, sizeof first);
  return !isFini || end - sizeof(uint64_t) > begin ||
         module.variablesNamed("__omp_rtl_device_memory_pool").empty();
}

std::shared_ptr<Reduction> noteReduction(const Launch &launch, const WorkPtr &work) {
  const Kernel &kernel = *launch.kernel;
  if (!kernel.reductionBytes || !(kernel.reductionSlots || kernel.hasVersion5Arguments))
    return nullptr;
  auto reduction = std::make_shared<Reduction>(Reduction{work});
  auto &pending = global<Launches>().pendingReductions;
  std::erase_if(pending, [](auto &other) {
    WorkPtr otherWork = other->work.lock();
    return !otherWork || otherWork->state == Work::Done;
  });
  for (auto &other : pending) {
    if (isOrderedAfter(*work, *other->work.lock()))
      continue;
    reduction->earlierRivals.push_back(other);
    other->laterRivals.push_back(reduction);
  }
  pending.push_back(reduction);
  return reduction;
}

void checkReduction(const Launch &launch, Reduction &reduction) {
  const Kernel &kernel = *launch.kernel;
  const char *name = kernel.name.c_str();
  int device = kernel.module->device();
  bool isVersion5 = kernel.hasVersion5Arguments;
  auto parameter = isVersion5 ? kernel.parameters.back() : kernel.parameters.front();
  reduction.environment = load<uint64_t>(&launch.arguments[parameter.offset]);
  const char *bytes = reachable(pointerIn(reduction.environment), isVersion5 ? 32 : 16, device);
  if (!bytes)
    violation("%s reduces across teams, but has no launch environment", name);
  if (isVersion5 ? load<uint32_t>(bytes + 16) : load<uint64_t>(bytes))
    violation("the counters in the launch environment of %s are not zero", name);
  size_t size = kernel.reductionBytes * (isVersion5 ? launch.blockCount() : kernel.reductionSlots);
  char *buffer = reachable(load<char *>(bytes + (isVersion5 ? 0 : 8)), size, device);
  if (!buffer)
    violation("%s needs a reduction buffer of %zu bytes in device memory", name, size);
  reduction.buffer = {buffer, size};

  auto rivals = std::move(reduction.earlierRivals);
  for (auto &later : reduction.laterRivals)
    rivals.push_back(later.lock());
  for (auto &rival : rivals)
    if (rival && (rival->environment == reduction.environment ||
                  (rival->buffer.data() < buffer + size &&
                   buffer < rival->buffer.data() + rival->buffer.size())))
      violation("%s shares its reduction memory with a kernel that may overlap it", name);
}

void checkConstruction(const Kernel &kernel) {
  Module &module = *kernel.module;
  if (!module.constructed && module.hasInitKernel && kernel.role != Kernel::Init)
    violation("%s ran before the image's constructors", kernel.name.c_str());
  if (std::exchange(module.constructed, true) && kernel.role == Kernel::Init)
    violation("the image's constructors ran twice");
}

void simulate(const Launch &launch) {
  const Kernel &kernel = *launch.kernel;
  const Module &module = *kernel.module;
  const Code *code = module.code();
  char *entry = code ? code->symbol(kernel.name + simulator::kEntrySuffix) : nullptr;
  if (!entry)
    violation("%s has no simulated code; build it with tools/toolchain.py", kernel.name.c_str());
  std::vector<const void *> arguments;
  arguments.reserve(kernel.parameters.size());
  for (Kernel::Parameter parameter : kernel.parameters)
    arguments.push_back(&launch.arguments[parameter.offset]);
  simulator::Grid grid{
      .entry = reinterpret_cast<simulator::Entry>(entry),
      .arguments = arguments.data(),
      .blocks = launch.blocks,
      .threads = launch.threads,
      .warpSize = kernel.warpSize,
      .dynamicSharedOffset = load<uint64_t>(code->symbol(simulator::kDynamicSharedOffset)),
      .dynamicSharedBytes = launch.dynamicSharedBytes,
      .patience = std::chrono::seconds(settings().patienceSeconds),
      .heapBytes = launch.heapBytes,
      .runsInLockstep = module.vendor() == Vendor::Amd,
      .packet = launch.packet.data(),
      .argumentBlock = launch.arguments.data(),
      .implicitArguments = launch.arguments.data() + llvm::alignTo(kernel.parameterBytes(), 8)};
  std::expected<void, simulator::Failure> outcome;
  runOnDevice(module.device(), [&] { outcome = simulator::run(grid); });
  if (outcome)
    return;
  if (outcome.error().kind == simulator::Failure::Mistake)
    violation("in %s: %s", kernel.name.c_str(), outcome.error().text.c_str());
  fprintf(stderr, "%s\n", outcome.error().text.c_str());
  raiseFault(module.device(), Fault::Assertion, nullptr);
}

void runLaunch(const Launch &launch, Reduction *reduction) {
  const Kernel &kernel = *launch.kernel;
  Module &module = *kernel.module;
  // LLVM 22 runs constructors before it writes the environment, so they are exempt.
  if (kernel.role == Kernel::OpenMp)
    checkDeviceEnvironment(module);
  if ((kernel.role == Kernel::Init || kernel.role == Kernel::Fini) &&
      !checkConstructorArray(module,
                             kernel.role == Kernel::Init ? "__init_array_" : "__fini_array_"))
    return;
  if (reduction)
    checkReduction(launch, *reduction);
  if (injectedFailure("kernel")) {
    fprintf(stderr, "fake driver: injected a fault in %s\n", kernel.name.c_str());
    return raiseFault(module.device(), Fault::Memory, nullptr);
  }
  checkConstruction(kernel);
  simulate(launch);
}

} // namespace

void prepareLaunch(Launch launch, const WorkPtr &work) {
  const Kernel &kernel = *launch.kernel;
  int device = kernel.module->device();
  trace("launch %s device=%d blocks=%u,%u,%u threads=%u,%u,%u shared=%u", kernel.name.c_str(),
        device, launch.blocks[0], launch.blocks[1], launch.blocks[2], launch.threads[0],
        launch.threads[1], launch.threads[2], launch.dynamicSharedBytes);
  checkGeometry(launch);
  for (auto [offset, size] : kernel.parameters) {
    uint64_t word = size == sizeof word ? load<uint64_t>(&launch.arguments[offset]) : 0;
    Block *block = findBlock(pointerIn(word));
    // Registered memory may be passed just for its address, by a kernel that never reads it.
    if (!block || block->kind == Memory::Registered)
      continue;
    if (!block->isOnDevice() && !(block->visibleTo & only(device)))
      violation("%s was given host memory at %p that its device may not access",
                kernel.name.c_str(), pointerIn(word));
    work->use(block);
    word = uintptr_t(block->resolve(pointerIn(word)));
    memcpy(&launch.arguments[offset], &word, sizeof word);
  }
  if (Code *code = kernel.module->code())
    work->use(code->memory());
  work->kind = Work::Kernel;
  work->reach = only(device) | global<Launches>().peers[device];
  std::shared_ptr<Reduction> reduction = noteReduction(launch, work);
  work->run = [launch = std::move(launch), reduction] { runLaunch(launch, reduction.get()); };
}

void grantPeerAccess(int device, int peer) { global<Launches>().peers[device] |= only(peer); }

} // namespace ferry::fake

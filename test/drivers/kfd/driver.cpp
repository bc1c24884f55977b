#include "driver.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <format>
#include <ranges>
#include <thread>
#include <unistd.h>
#include <utility>

namespace fake_kfd {
namespace {

/// The first that counts the ages of events, as the kernels of ROCm 6 do.
constexpr uint32_t kInterfaceMinorVersion = 14;
constexpr uint32_t kMostQueues = 1024;

int describeApertures(kfd_ioctl_get_process_apertures_new_args &request) {
  constexpr uint64_t kShared = 1ULL << 48, kStack = 2ULL << 48, kLowest = 0x10000;
  constexpr uint64_t kHighest = (1ULL << 47) - 1;
  auto *apertures =
      asPointer<kfd_process_device_apertures>(request.kfd_process_device_apertures_ptr);
  request.num_of_nodes = std::min<uint32_t>(request.num_of_nodes, gpus().size());
  for (const Gpu &gpu : gpus() | std::views::take(request.num_of_nodes))
    apertures[gpu.index] = {.lds_base = kShared,
                            .lds_limit = kShared + UINT32_MAX,
                            .scratch_base = kStack,
                            .scratch_limit = kStack + UINT32_MAX,
                            .gpuvm_base = kLowest,
                            .gpuvm_limit = kHighest,
                            .gpu_id = gpu.id};
  return 0;
}

int readClocks(kfd_ioctl_get_clock_counters_args &request) {
  request.gpu_clock_counter = gpuTicksNow();
  request.cpu_clock_counter = request.system_clock_counter = nanosecondsNow();
  request.system_clock_freq = 1'000'000'000;
  return 0;
}

/// Becomes the structure that the ioctl's handler takes.
struct Argument {
  void *pointer;
  template <typename Request> operator Request &() const {
    return *static_cast<Request *>(pointer);
  }
};

} // namespace

Driver::Driver() : owner_(getpid()) {}

Driver &Driver::instance() {
  static auto *driver = new Driver;
  return *driver;
}

int Driver::open() const { return fcntl(hardware_.memory.file(), F_DUPFD_CLOEXEC, 0); }

int Driver::ioctl(unsigned long request, void *argument) {
  if (getpid() != owner_) // The kernel refuses a descriptor that a child has inherited.
    return EBADF;
  std::unique_lock lock(mutex_);
  Argument given{argument};
  Memory &memory = hardware_.memory;
  Events &events = hardware_.events;
  // Like the kernel, go by the number alone: the structures grow from version to version.
  switch (_IOC_NR(request)) {
  case _IOC_NR(AMDKFD_IOC_GET_VERSION):
    *static_cast<kfd_ioctl_get_version_args *>(argument) = {1, kInterfaceMinorVersion};
    return 0;
  case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
    return describeApertures(given);
  case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
    return readClocks(given);
  case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
    return memory.allocate(given);
  case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
    return memory.free(given);
  case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    return memory.map(given);
  case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
    return memory.unmap(given);
  case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
    return memory.available(given);
  case _IOC_NR(AMDKFD_IOC_SVM):
    return memory.setSharedRange(given);
  case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
    return memory.setXnack(given);
  case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
    return events.create(given);
  case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT):
    return events.destroy(given);
  case _IOC_NR(AMDKFD_IOC_SET_EVENT):
    return events.set(static_cast<kfd_ioctl_set_event_args *>(argument)->event_id);
  case _IOC_NR(AMDKFD_IOC_RESET_EVENT):
    return events.reset(given);
  case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
    return events.wait(given, lock);
  case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
    return createQueue(given);
  case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE):
    return updateQueue(given);
  case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
    return queues_.erase(static_cast<kfd_ioctl_destroy_queue_args *>(argument)->queue_id) != 0
               ? 0
               : EINVAL;
  // These set up parts of the hardware that only GPU code meets.
  case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
  case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
  case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
  case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
  case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
  case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
    return 0;
  default:
    refuse(std::format("ioctl {:#x} is not modelled", _IOC_NR(request)));
  }
}

int Driver::createQueue(kfd_ioctl_create_queue_args &request) {
  const Gpu *gpu = findGpu(request.gpu_id);
  if (gpu == nullptr)
    return EINVAL;
  uint32_t id = 0;
  while (queues_.contains(id))
    ++id;
  if (id == kMostQueues)
    return ENOMEM;
  Memory::Pages &page = doorbells_[gpu->id];
  if (page.bytes == nullptr)
    page = hardware_.memory.takePages(kMostQueues * sizeof(uint64_t));
  request.queue_id = id;
  request.doorbell_offset = page.offset + id * sizeof(uint64_t);
  Queue::Place place{hardware_, *gpu, request, reinterpret_cast<uint64_t *>(page.bytes)[id]};
  place.doorbell = Queue::kSilent;
  queues_[id] = request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? makeComputeQueue(place)
                                                                     : makeCopyQueue(place);
  if (!std::exchange(isRunning_, true))
    std::thread(&Driver::runQueues, this).detach();
  return 0;
}

int Driver::updateQueue(kfd_ioctl_update_queue_args &request) {
  auto found = queues_.find(request.queue_id);
  if (found == queues_.end())
    return EFAULT;
  found->second->isSuspended = uint8_t(request.queue_percentage) == 0;
  return 0;
}

bool Driver::stepQueues() {
  std::scoped_lock lock(mutex_);
  bool hasWorked = false;
  for (const std::unique_ptr<Queue> &queue : std::views::values(queues_)) {
    try {
      hasWorked |= !hasFaulted_ && !queue->isSuspended && queue->step();
    } catch (const Fault &fault) {
      hasFaulted_ = true; // The kernel evicts the process's queues.
      hardware_.events.reportFault(queue->gpu().id, fault.address);
    }
  }
  return hasWorked;
}

// A doorbell is a plain store, so nothing can wake this thread.
void Driver::runQueues() {
  constexpr std::chrono::microseconds kNap(50);
  for (;;)
    if (!stepQueues())
      std::this_thread::sleep_for(kNap);
}

void Driver::setKernel(FakeKfdProgress (*kernel)(const FakeKfdLaunch *)) {
  std::scoped_lock lock(mutex_);
  hardware_.kernel = kernel;
}

long Driver::count(FakeKfdCounter counter) {
  std::scoped_lock lock(mutex_);
  switch (counter) {
  case kFakeKfdBlockedEngines:
    return std::ranges::count_if(std::views::values(queues_), &Queue::isBlockedEngine);
  case kFakeKfdDeviceBytes:
    return long(hardware_.memory.deviceBytes());
  case kFakeKfdLockedBuffers:
    return long(hardware_.memory.lockedBuffers());
  default:
    return hardware_.counts.at(counter);
  }
}

} // namespace fake_kfd

[[gnu::visibility("default")]] void
fakeKfdSetKernel(FakeKfdProgress (*kernel)(const FakeKfdLaunch *)) {
  fake_kfd::Driver::instance().setKernel(kernel);
}

[[gnu::visibility("default")]] long fakeKfdCount(FakeKfdCounter counter) {
  return fake_kfd::Driver::instance().count(counter);
}

// The command processor of one AQL queue. Packets run one at a time, as if all had the barrier bit.
#include "queue.h"

#include <algorithm>
#include <format>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <optional>
#include <utility>

namespace fake_kfd {
namespace {

/// The 64 bytes at which a dispatch packet points.
struct KernelDescriptor {
  uint32_t groupBytes;
  uint32_t privateBytes;
  uint32_t argumentBytes;
  std::array<std::byte, 44> codeAndRegisters;
  uint16_t properties;

  uint32_t waveSize() const { return (properties & 1 << 10) != 0 ? 32 : 64; }
};
static_assert(offsetof(KernelDescriptor, properties) == 56);

/// Why the queue has stopped, as the runtime reads it from the queue's inactive signal.
enum class Stop : uint32_t {
  NeedsStackForWave64 = 0x1,
  ReturnsStack = 0x200,
  NeedsStackForWave32 = 0x400,
  Trap = 0x8000'0000,
};

/// A launch, with what fakeKfdReach() needs.
struct RunningKernel : FakeKfdLaunch {
  const Memory &memory;
  const Gpu &device;
  mutable std::optional<Fault> fault;
};

class ComputeQueue final : public Queue {
public:
  using Queue::Queue;

  bool step() override {
    uint64_t last = doorbell();
    if (last == kSilent || last < read_ || isPending(state().queue_inactive_signal))
      return false;
    // All kinds of packet have their header and their signal in the same places.
    uint64_t slot = ring().ring_base_address +
                    read_ % state().hsa_queue.size * sizeof(hsa_kernel_dispatch_packet_t);
    auto &packet = at<hsa_kernel_dispatch_packet_t>(slot);
    std::atomic_ref header(packet.header);
    uint8_t type = header.load();
    switch (type) {
    case HSA_PACKET_TYPE_INVALID:
      return false;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC: // The runtime flushes the instruction caches.
      break;
    case HSA_PACKET_TYPE_BARRIER_AND:
      if (std::ranges::any_of(at<hsa_barrier_and_packet_t>(slot).dep_signal,
                              [&](hsa_signal_t signal) { return isPending(signal); }))
        return false;
      break;
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
      if (!dispatch(packet))
        return false;
      break;
    default:
      refuse(std::format("AQL packets of type {} are not modelled", type));
    }
    hsa_signal_t done = packet.completion_signal;
    header.store(HSA_PACKET_TYPE_INVALID);
    std::atomic_ref(at<uint64_t>(ring().read_pointer_address)).store(++read_);
    if (done.handle != 0)
      complete(at<amd_signal_t>(done.handle));
    return true;
  }

private:
  amd_queue_t &state() const {
    return at<amd_queue_t>(ring().read_pointer_address - offsetof(amd_queue_t, read_dispatch_id));
  }
  static std::atomic_ref<int64_t> valueOf(amd_signal_t &signal) {
    return std::atomic_ref(const_cast<int64_t &>(signal.value));
  }
  bool isPending(hsa_signal_t signal) const {
    return signal.handle != 0 && valueOf(at<amd_signal_t>(signal.handle)).load() != 0;
  }

  void add(amd_signal_t &signal, int64_t amount) const {
    uint32_t event = signal.event_mailbox_ptr != 0 ? signal.event_id : 0;
    valueOf(signal).fetch_add(amount); // Its owner may destroy it from here on.
    hardware().events.set(event);
  }
  void complete(amd_signal_t &signal) const {
    if ((state().queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0)
      signal.start_ts = signal.end_ts = gpuTicksNow();
    add(signal, -1);
  }
  void stop(Stop cause) const {
    add(at<amd_signal_t>(state().queue_inactive_signal.handle), std::to_underlying(cause));
  }

  /// Says whether the kernel has finished.
  bool dispatch(const hsa_kernel_dispatch_packet_t &packet) const {
    const auto &descriptor = at<KernelDescriptor>(packet.kernel_object);
    auto arguments = reinterpret_cast<uint64_t>(packet.kernarg_address);
    // The runtime keeps its own kernels in host memory, and loads code objects onto the GPU.
    if (hardware().memory.ownerOf(packet.kernel_object) == nullptr) {
      runCopyKernel(packet, arguments);
      return true;
    }
    if (packet.private_segment_size < descriptor.privateBytes ||
        packet.group_segment_size < descriptor.groupBytes)
      refuse("a dispatch has less stack or shared memory than its kernel needs");
    uint32_t waveSize = descriptor.waveSize();
    if (uint64_t{packet.private_segment_size} * waveSize > stackBytesPerWave()) {
      stop(waveSize == 32 ? Stop::NeedsStackForWave32 : Stop::NeedsStackForWave64);
      return false;
    }

    const auto *values = reinterpret_cast<uint64_t *>(reach(arguments, descriptor.argumentBytes));
    RunningKernel launch{{&packet, values, gpu().index, waveSize}, hardware().memory, gpu()};
    FakeKfdProgress progress = hardware().kernel ? hardware().kernel(&launch) : kFakeKfdFinished;
    if (launch.fault)
      throw Fault(*launch.fault);
    if (progress == kFakeKfdTrapped)
      stop(Stop::Trap);
    else if (progress == kFakeKfdFinished && packet.private_segment_size != 0 &&
             (state().queue_properties & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE) != 0)
      stop(Stop::ReturnsStack);
    return progress == kFakeKfdFinished;
  }

  uint64_t stackBytesPerWave() const {
    return state().compute_tmpring_size == 0 ? 0 : state().scratch_wave64_lane_byte_size * 64ULL;
  }

  /// Their arguments are the source and destination at the start of each phase, and at the end.
  void runCopyKernel(const hsa_kernel_dispatch_packet_t &packet, uint64_t arguments) const {
    struct Position {
      uint64_t from, to;
    };
    constexpr uint64_t kAlignedPhases = 4, kMisalignedPhases = 2;
    if (packet.grid_size_x <= packet.workgroup_size_x * (state().max_cu_id + 1))
      refuse("the runtime's fill kernel, which has one wave for each unit, is not modelled");
    auto start = at<Position>(arguments);
    uint64_t phases = start.from % 4 == start.to % 4 ? kAlignedPhases : kMisalignedPhases;
    auto end = at<Position>(arguments + phases * sizeof(Position));
    copy(start.to, start.from, end.from - start.from, kFakeKfdKernelCopies);
  }

  uint64_t read_ = 0;
};

} // namespace

std::unique_ptr<Queue> makeComputeQueue(const Queue::Place &place) {
  return std::make_unique<ComputeQueue>(place);
}

} // namespace fake_kfd

[[gnu::visibility("default")]] void *fakeKfdReach(const FakeKfdLaunch *launch, uint64_t address,
                                                  size_t size) {
  const auto &kernel = *static_cast<const fake_kfd::RunningKernel *>(launch);
  std::span bytes = kernel.memory.translate(kernel.device, address, size);
  if (bytes.size() == size)
    return bytes.data();
  kernel.fault = {address + bytes.size()};
  return nullptr;
}

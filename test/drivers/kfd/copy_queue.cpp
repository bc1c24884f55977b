// A copy engine. It takes its packets strictly in turn, so one that polls holds up all the others.
#include "queue.h"

#include <format>

namespace fake_kfd {
namespace {

enum class Opcode : uint8_t {
  Nothing = 0,
  Copy = 1,
  Fence = 5,
  Interrupt = 6,
  Poll = 8,
  Atomic = 10,
  Timestamp = 13,
  FlushCaches = 17,
};

class CopyQueue final : public Queue {
public:
  using Queue::Queue;

  bool step() override {
    uint64_t end = doorbell(); // In bytes, as is the read index.
    if (end == kSilent || end == read_)
      return false;
    uint32_t words = execute();
    isBlocked_ = words == 0;
    read_ += words * sizeof(uint32_t);
    std::atomic_ref(at<uint64_t>(ring().read_pointer_address)).store(read_);
    return !isBlocked_;
  }

  bool isBlockedEngine() const override { return isBlocked_; }

private:
  uint32_t word(uint32_t index) const {
    return at<uint32_t>(ring().ring_base_address + read_ % ring().ring_size +
                        index * sizeof(uint32_t));
  }
  uint64_t pair(uint32_t index) const { return word(index) | uint64_t{word(index + 1)} << 32; }

  /// Returns the packet's length in words, or 0 if it has to be tried again.
  uint32_t execute() {
    constexpr uint32_t kPaddingMask = 0x3fff, kCountMask = 0x3fff'ffff, kEventMask = 0xfff'ffff;
    constexpr uint32_t kPollsMemory = 1U << 31;
    uint32_t header = word(0);
    switch (Opcode(header)) {
    case Opcode::Nothing:
      return 1 + (header >> 16 & kPaddingMask);
    case Opcode::Copy:
      if (uint8_t(header >> 8) != 0) // Not linear.
        break;
      copy(pair(5), pair(3), (word(1) & kCountMask) + 1, kFakeKfdEngineCopies);
      return 7;
    case Opcode::Fence:
      std::atomic_ref(at<uint32_t>(pair(1))).store(word(3));
      return 4;
    case Opcode::Interrupt:
      hardware().events.set(word(1) & kEventMask);
      return 2;
    case Opcode::Poll: // Of a register, it is a flush.
      if ((header & kPollsMemory) != 0 &&
          (std::atomic_ref(at<uint32_t>(pair(1))).load() & word(4)) != word(3))
        return 0;
      return 6;
    case Opcode::Atomic: // The runtime only adds.
      std::atomic_ref(at<uint64_t>(pair(1))).fetch_add(pair(3));
      return 8;
    case Opcode::Timestamp:
      at<uint64_t>(pair(1)) = gpuTicksNow();
      return 3;
    case Opcode::FlushCaches:
      return 5;
    }
    refuse(std::format("the copy packet {:#x} is not modelled", header));
  }

  uint64_t read_ = 0;
  bool isBlocked_ = false;
};

} // namespace

std::unique_ptr<Queue> makeCopyQueue(const Queue::Place &place) {
  return std::make_unique<CopyQueue>(place);
}

} // namespace fake_kfd

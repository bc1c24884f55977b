#include "queue.h"

#include <cstring>
#include <ctime>

namespace fake_kfd {

uint64_t nanosecondsNow() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now); // The runtime takes this for the system's counter.
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

std::byte *Queue::reach(uint64_t address, uint64_t size) const {
  std::span bytes = hardware().memory.translate(gpu(), address, size);
  if (bytes.size() != size)
    throw Fault{address + bytes.size()};
  return bytes.data();
}

void Queue::copy(uint64_t to, uint64_t from, uint64_t size, FakeKfdCounter counter) const {
  const Memory &memory = hardware().memory;
  const Gpu *source = memory.ownerOf(from);
  const Gpu *destination = memory.ownerOf(to);
  ++hardware().counts[counter];
  if (source != nullptr && destination != nullptr && source != destination)
    ++hardware().counts[kFakeKfdPeerCopies];
  for (uint64_t done = 0; done < size;) {
    std::span piece = memory.translate(gpu(), from + done, size - done);
    if (piece.empty())
      throw Fault{from + done};
    std::span room = memory.translate(gpu(), to + done, piece.size());
    if (room.empty())
      throw Fault{to + done};
    std::memmove(room.data(), piece.data(), room.size());
    done += room.size();
  }
}

} // namespace fake_kfd

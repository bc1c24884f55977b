#include "plugins/host/copy.h"

#include "platform/cpu/cpu.h"
#include "plugins/host/threads/helpers.h"
#include "plugins/host/threads/leader.h"
#include "plugins/host/threads/processors.h"
#include "support/settings.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>
#include <cstring>

namespace ferry::host {
namespace {

/// The least that repays waking a sleeping thread.
constexpr size_t kSmallestCopyShare = 2UZ << 20;
/// The same for a thread that is still spinning after a kernel.
constexpr size_t kSmallestAwakeShare = 32UZ << 10;
/// A fill repeats a block that stays in the first-level cache.
constexpr size_t kFillBlockSize = 16UZ << 10;

/// Copies rows of `Size` to twice `Size` bytes as a head and a tail, which may overlap. Moves of a
/// constant size are single instructions, where a call would cost more than the row.
template <size_t Size> void copyShortRows(std::byte *to, const std::byte *from, Rows rows) {
  const size_t tailOffset = rows.bytes - Size;
  for (; rows.count != 0; --rows.count, to += rows.destinationPitch, from += rows.sourcePitch) {
    std::array<std::byte, Size> head;
    std::memcpy(head.data(), from, Size);
    if (tailOffset != 0)
      std::memmove(to + tailOffset, from + tailOffset, Size);
    std::memcpy(to, head.data(), Size);
  }
}

/// libomp is not asked: that would make this thread one of its own.
int32_t coresForCopies() {
  const uint32_t given = settings().cpus.others.threads.outermost;
  const int32_t processors = processorsSoFar().count;
  return given != 0 ? static_cast<int32_t>(std::min<int64_t>(given, processors)) : processors;
}

/// Calls `write(begin, size)` for pieces of `size` bytes. False if that is not worth more threads.
bool writeWithHelpers(size_t size, llvm::function_ref<void(size_t, size_t)> write) {
  const bool isAwake = isOwnTeamAwake();
  if (!isAwake && size < 2 * kSmallestCopyShare)
    return false;
  const int32_t cores = coresForCopies();
  // A team of another size would make libomp rebuild the one that it keeps.
  const auto pieces = static_cast<int64_t>(
      isAwake && size >= cores * kSmallestAwakeShare ? cores : size / kSmallestCopyShare);
  if (pieces < 2)
    return false;
  // Shares fall as a loop's teams do, so pages are first touched where they will be used.
  const size_t pieceSize = size / pieces / kCacheLineSize * kCacheLineSize;
  const bool leads = leadsTeamsAlready() && !areCoresCrowded();
  const Helpers helpers(leads ? HelperKind::OwnTeam : HelperKind::Deputies, pieces, cores);
  Parts parts(helpers, pieces, 1);
  helpers.run([&](int32_t thread) {
    for (Parts::Claim claim{thread}; parts.claimNext(claim);) {
      const size_t begin = claim.begin * pieceSize;
      const size_t end = claim.end == pieces ? size : claim.end * pieceSize;
      write(begin, end - begin);
    }
  });
  return true;
}

} // namespace

void copyMemory(std::byte *to, const std::byte *from, size_t size) {
  auto copy = [=](size_t begin, size_t bytes) { std::memcpy(to + begin, from + begin, bytes); };
  if (size < 2 * kSmallestAwakeShare ||
      HostRange::ofSize(HostAddress(to), size)
          .overlaps(HostRange::ofSize(HostAddress(from), size)) ||
      !writeWithHelpers(size, copy))
    std::memmove(to, from, size);
}

void copyMemory(std::byte *to, const std::byte *from, const Rows &rows) {
  switch (std::bit_floor(rows.bytes)) {
  case 1:
    return copyShortRows<1>(to, from, rows);
  case 2:
    return copyShortRows<2>(to, from, rows);
  case 4:
    return copyShortRows<4>(to, from, rows);
  case 8:
    return copyShortRows<8>(to, from, rows);
  case 16:
    return copyShortRows<16>(to, from, rows);
  default:
    for (size_t row = 0; row < rows.count; ++row)
      copyMemory(to + row * rows.destinationPitch, from + row * rows.sourcePitch, rows.bytes);
  }
}

void fillMemory(llvm::MutableArrayRef<std::byte> memory, llvm::ArrayRef<std::byte> pattern) {
  if (memory.empty())
    return;
  if (llvm::all_equal(pattern)) {
    auto set = [&, value = static_cast<int>(pattern.front())](size_t begin, size_t bytes) {
      std::memset(memory.data() + begin, value, bytes);
    };
    if (memory.size() < 2 * kSmallestAwakeShare || !writeWithHelpers(memory.size(), set))
      set(0, memory.size());
    return;
  }
  std::memmove(memory.data(), pattern.data(), pattern.size());
  for (size_t done = pattern.size(), block = done; done < memory.size();) {
    size_t step = std::min(block, memory.size() - done);
    std::memcpy(memory.data() + done, memory.data(), step);
    done += step;
    if (block < kFillBlockSize)
      block = done;
  }
}

} // namespace ferry::host

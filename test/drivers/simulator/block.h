// A block of GPU threads, and the ways in which they wait for each other.
//
// A warp operation that names no lanes is for those that are at the same place in the code. Of the
// places at which a warp's lanes wait, the earliest goes first, so lanes that took different
// branches meet again behind them.
#pragma once

#include "test/drivers/simulator/fibre.h"
#include "test/drivers/simulator/simulator.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/FormatVariadic.h"

#include <optional>
#include <span>
#include <vector>

namespace ferry::simulator {

class Block;
using LaneMask = uint64_t;
constexpr uint32_t kMaxLanes = 64;

// What the lanes of one warp operation brought to it.
struct Meeting {
  LaneMask lanes;
  const uint64_t *values; // By lane. They last until this thread next waits.
};

struct Barrier {
  uint32_t number = 0;
  uint32_t threads = 0;  // 0 for all that have not exited.
  bool isAligned = true; // The lanes of a warp must be at one instruction.
};

class Thread {
public:
  // The one that is running on this thread of the host.
  static Thread &current();

  Meeting meet(uint64_t value, LaneMask named = 0);
  void waitAt(Barrier barrier);
  // Lets the others run, as this one is waiting for something.
  void pause();
  void notePoll(uint64_t address, uint64_t value);
  [[noreturn]] void exit();
  [[noreturn]] void fail(Failure failure);

  Block *block;
  Extent index;
  uint32_t lane;

private:
  friend class Block;
  enum State { Ready, Paused, InMeeting, AtBarrier, Exited };
  void park(State state);

  Fibre fibre_;
  State state_;
  llvm::SmallVector<uintptr_t, 8> place_; // Return addresses, outermost first.
  Barrier barrier_;
  LaneMask lanes_;
  uint64_t value_;
  const uint64_t *values_;
  std::array<uint64_t, 8> recentPolls_;
  uint32_t freshPolls_ = 0, stalePolls_ = 0;
};

class Block {
public:
  explicit Block(const Grid &grid);
  void start(Extent index);

  enum class Progress { Finished, Some, None };
  // Gives each thread a turn. No progress means that they only found memory unchanged.
  std::expected<Progress, Failure> advance();

  intptr_t sharedBase() const { return intptr_t(shared_.begin() - kFirstSharedOffset); }
  bool isShared(const void *address) const { return shared_.holds(address); }
  bool isPrivate(const void *address) const { return stack_.memory.holds(address); }
  static bool hasRoomFor(const Grid &grid);

  const Grid &grid;
  Extent index;
  uint32_t kernelNumber = 0;

private:
  friend class Thread;
  struct Warp {
    std::span<Thread> lanes;
    std::array<uint64_t, kMaxLanes> values;
  };

  bool runWarp(Warp &warp);
  LaneMask namedMeeting(const Warp &warp) const;
  LaneMask earliestMeeting(const Warp &warp) const;
  const Barrier *barrierReachedBy(const Warp &warp);
  bool releaseBarriers();
  std::span<char> redZone() const;
  std::string describeWaits() const;
  Failure mistake(const std::string &text) const;

  Slab shared_;
  SharedStack stack_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  size_t liveThreads_ = 0;
  bool hasProgressed_ = false;
  std::optional<Failure> failure_;
};

} // namespace ferry::simulator

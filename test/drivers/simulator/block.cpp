#include "test/drivers/simulator/block.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

namespace ferry::simulator {
namespace {

constexpr char kSharedPoison = char(0xA5), kRedZoneFill = char(0xCB);
constexpr size_t kRedZoneBytes = 256;
constexpr uint32_t kBarriers = 16;
// One read of unchanged memory is not yet a wait, and a loop that reads changing memory may be.
constexpr uint32_t kStalePollsPerTurn = 8, kFreshPollsPerTurn = 256;

thread_local Thread *runningThread;

void runThread() {
  Thread &thread = Thread::current();
  thread.block->grid.entry(thread.block->grid.arguments);
  thread.exit();
}

size_t sharedBytes(const Grid &grid) {
  return grid.dynamicSharedOffset - kFirstSharedOffset + grid.dynamicSharedBytes;
}

} // namespace

Thread &Thread::current() { return *runningThread; }

void Thread::park(State state) {
  struct Frame {
    const Frame *outer;
    uintptr_t returnAddress;
  };
  place_.clear();
  for (auto *frame = static_cast<const Frame *>(__builtin_frame_address(0)); frame->outer;
       frame = frame->outer)
    place_.push_back(frame->returnAddress);
  std::ranges::reverse(place_);
  state_ = state;
  fibre_.suspend();
}

Meeting Thread::meet(uint64_t value, LaneMask named) {
  value_ = value;
  lanes_ = named;
  park(InMeeting);
  return {lanes_, values_};
}

void Thread::waitAt(Barrier barrier) {
  if (barrier.number >= kBarriers || barrier.threads % block->grid.warpSize)
    fail(block->mistake(
        llvm::formatv("there is no barrier {} for {} threads", barrier.number, barrier.threads)));
  barrier_ = barrier;
  park(AtBarrier);
}

void Thread::pause() { park(Paused); }

void Thread::notePoll(uint64_t address, uint64_t value) {
  constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;
  uint64_t poll = address * kScatter + value;
  if (std::ranges::contains(recentPolls_, poll)) {
    if (++stalePolls_ % kStalePollsPerTurn == 0)
      pause();
    return;
  }
  recentPolls_[freshPolls_ % recentPolls_.size()] = poll;
  block->hasProgressed_ = true;
  if (++freshPolls_ % kFreshPollsPerTurn == 0)
    pause();
}

void Thread::exit() {
  --block->liveThreads_;
  block->hasProgressed_ = true;
  state_ = Exited;
  fibre_.finish();
}

void Thread::fail(Failure failure) {
  if (!block->failure_)
    block->failure_ = std::move(failure);
  exit();
}

bool Block::hasRoomFor(const Grid &grid) {
  return sharedBytes(grid) + kRedZoneBytes <= Slab::kSize;
}

Block::Block(const Grid &grid)
    : grid(grid), threads_(size_t(grid.threads[0]) * grid.threads[1] * grid.threads[2]) {
  auto [width, height, depth] = grid.threads;
  for (uint32_t i = 0; i < threads_.size(); ++i) {
    threads_[i].block = this;
    threads_[i].index = {i % width, i / width % height, i / width / height};
    threads_[i].lane = i % grid.warpSize;
    if (threads_[i].lane == 0)
      warps_.push_back({{&threads_[i], std::min<size_t>(grid.warpSize, threads_.size() - i)}});
  }
}

std::span<char> Block::redZone() const {
  return {shared_.begin() + sharedBytes(grid), kRedZoneBytes};
}

void Block::start(Extent newIndex) {
  index = newIndex;
  memset(shared_.begin(), kSharedPoison, sharedBytes(grid));
  std::ranges::fill(redZone(), kRedZoneFill);
  for (Thread &thread : threads_) {
    thread.fibre_.start(stack_, runThread);
    thread.state_ = Thread::Ready;
    thread.recentPolls_ = {};
  }
  liveThreads_ = threads_.size();
}

// Lanes that name each other meet wherever they are, once all that still run have arrived.
LaneMask Block::namedMeeting(const Warp &warp) const {
  LaneMask tried = 0;
  for (const Thread &first : warp.lanes) {
    if (first.state_ != Thread::InMeeting || !first.lanes_ || tried >> first.lane & 1)
      continue;
    LaneMask arrived = 0, live = 0;
    for (const Thread &other : warp.lanes) {
      live |= LaneMask(other.state_ != Thread::Exited) << other.lane;
      arrived |= LaneMask(other.state_ == Thread::InMeeting && other.lanes_ == first.lanes_)
                 << other.lane;
    }
    if (!(first.lanes_ & live & ~arrived))
      return arrived;
    tried |= arrived;
  }
  return 0;
}

LaneMask Block::earliestMeeting(const Warp &warp) const {
  const Thread *earliest = nullptr;
  LaneMask lanes = 0;
  for (const Thread &thread : warp.lanes) {
    bool meets = thread.state_ == Thread::InMeeting && !thread.lanes_;
    // In lockstep, a lane that waits for memory holds back those ahead of it.
    if (!meets && !(grid.runsInLockstep && thread.state_ == Thread::Paused))
      continue;
    if (!earliest || thread.place_ != earliest->place_) {
      if (earliest && earliest->place_ < thread.place_)
        continue;
      earliest = &thread;
      lanes = 0;
    }
    lanes |= LaneMask(meets) << thread.lane;
  }
  return lanes;
}

// Runs the lanes until they can do no more, or one has paused. Returns whether any ran.
bool Block::runWarp(Warp &warp) {
  for (bool hasRun = false;;) {
    bool hasPaused = false, isMeeting = false;
    for (Thread &thread : warp.lanes) {
      if ((thread.state_ == Thread::Ready || thread.state_ == Thread::Paused) && !failure_) {
        runningThread = &thread;
        thread.fibre_.resume();
        hasRun = true;
      }
      hasPaused |= thread.state_ == Thread::Paused;
      isMeeting |= thread.state_ == Thread::InMeeting;
    }
    LaneMask lanes = isMeeting ? namedMeeting(warp) : 0;
    if (isMeeting && !lanes)
      lanes = earliestMeeting(warp);
    for (LaneMask rest = lanes; rest; rest &= rest - 1) {
      Thread &thread = warp.lanes[std::countr_zero(rest)];
      warp.values[thread.lane] = thread.value_;
      thread.values_ = warp.values.data();
      thread.lanes_ = lanes;
      thread.state_ = Thread::Ready;
    }
    if (!lanes || hasPaused)
      return hasRun;
  }
}

// Barriers count warps, and a warp has arrived when all its lanes that still run have.
const Barrier *Block::barrierReachedBy(const Warp &warp) {
  const Thread *first = nullptr;
  bool isDivergent = false;
  for (const Thread &thread : warp.lanes) {
    if (thread.state_ == Thread::Exited)
      continue;
    first = first ? first : &thread;
    if (thread.state_ != Thread::AtBarrier || thread.barrier_.number != first->barrier_.number)
      return nullptr;
    isDivergent |= thread.barrier_.isAligned && thread.place_ != first->place_;
  }
  if (isDivergent && !failure_)
    failure_ = mistake(llvm::formatv(
        "divergent barrier: the lanes of warp {} wait at different ones", &warp - warps_.data()));
  return first ? &first->barrier_ : nullptr;
}

bool Block::releaseBarriers() {
  struct Arrivals {
    llvm::SmallVector<Warp *, 4> warps;
    size_t wanted = 0;
  };
  std::array<Arrivals, kBarriers> barriers;
  size_t liveWarps = 0;
  for (Warp &warp : warps_) {
    liveWarps +=
        std::ranges::any_of(warp.lanes, [](auto &t) { return t.state_ != Thread::Exited; });
    if (const Barrier *barrier = barrierReachedBy(warp)) {
      barriers[barrier->number].warps.push_back(&warp);
      barriers[barrier->number].wanted = barrier->threads / grid.warpSize;
    }
  }
  bool hasReleased = false;
  for (auto &[warps, wanted] : barriers) {
    if (warps.empty() || warps.size() < (wanted ? wanted : liveWarps))
      continue;
    for (Warp *warp : warps)
      for (Thread &thread : warp->lanes)
        if (thread.state_ == Thread::AtBarrier)
          thread.state_ = Thread::Ready;
    hasReleased = true;
  }
  return hasReleased;
}

std::expected<Block::Progress, Failure> Block::advance() {
  hasProgressed_ = false;
  bool hasRun = false;
  for (Warp &warp : warps_)
    hasRun |= runWarp(warp);
  hasProgressed_ |= releaseBarriers();
  if (!hasRun && !hasProgressed_ && !failure_)
    failure_ = mistake("deadlock: " + describeWaits());
  if (failure_)
    return std::unexpected(*failure_);
  if (liveThreads_)
    return hasProgressed_ ? Progress::Some : Progress::None;
  if (std::ranges::count(redZone(), kRedZoneFill) != kRedZoneBytes)
    return std::unexpected(mistake("a thread wrote past the end of the shared memory"));
  return Progress::Finished;
}

std::string Block::describeWaits() const {
  std::map<std::string, size_t> counts;
  for (const Thread &thread : threads_)
    ++counts[thread.state_ == Thread::AtBarrier
                 ? llvm::formatv("at barrier {}", thread.barrier_.number).str()
             : thread.state_ == Thread::Exited ? "exited"
                                               : "waiting for lanes of their warp"];
  std::string text = llvm::formatv("of {} threads", threads_.size());
  for (const auto &[what, count] : counts)
    text += llvm::formatv(", {} {}", count, what);
  return text;
}

Failure Block::mistake(const std::string &text) const {
  return {Failure::Mistake,
          llvm::formatv("{} (block {},{},{})", text, index[0], index[1], index[2])};
}

} // namespace ferry::simulator

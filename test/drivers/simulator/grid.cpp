#include "test/drivers/simulator/block.h"

#include <list>
#include <thread>

namespace ferry::simulator {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// About one for each multiprocessor of a large GPU.
constexpr size_t kMaxResidentBlocks = 128;
// A kernel that waits leaves the processor to whatever it waits for, ever more generously.
constexpr Clock::duration kLongestNap = 1ms, kSpinBeforeNap = 100us;

uint64_t volume(Extent extent) { return uint64_t(extent[0]) * extent[1] * extent[2]; }

std::unexpected<Failure> mistake(std::string text) {
  return std::unexpected(Failure{Failure::Mistake, std::move(text)});
}

class GridRun {
public:
  explicit GridRun(const Grid &grid) : grid_(grid) {}

  std::expected<void, Failure> toEnd() {
    addBlock();
    while (!resident_.empty()) {
      std::expected<bool, Failure> hasProgressed = advance();
      if (!hasProgressed)
        return std::unexpected(hasProgressed.error());
      if (*hasProgressed)
        stalledSince_.reset();
      else if (!addBlock() && !waitForMemory())
        return mistake(llvm::formatv("deadlock: for {} s its threads have only read memory that "
                                     "nothing changes",
                                     grid_.patience.count()));
    }
    return {};
  }

private:
  bool startNext(Block &block) {
    if (started_ == volume(grid_.blocks))
      return false;
    uint64_t number = started_++, row = number / grid_.blocks[0];
    block.start({uint32_t(number % grid_.blocks[0]), uint32_t(row % grid_.blocks[1]),
                 uint32_t(row / grid_.blocks[1])});
    return true;
  }

  bool addBlock() {
    return started_ < volume(grid_.blocks) && resident_.size() < kMaxResidentBlocks &&
           startNext(resident_.emplace_back(grid_));
  }

  std::expected<bool, Failure> advance() {
    bool hasProgressed = false;
    for (auto block = resident_.begin(); block != resident_.end();) {
      std::expected<Block::Progress, Failure> progress = block->advance();
      if (!progress)
        return std::unexpected(progress.error());
      hasProgressed |= progress != Block::Progress::None;
      bool leaves = progress == Block::Progress::Finished && !startNext(*block);
      block = leaves ? resident_.erase(block) : std::next(block);
    }
    return hasProgressed;
  }

  // Returns whether the wait may go on.
  bool waitForMemory() {
    Clock::time_point now = Clock::now();
    if (!stalledSince_)
      stalledSince_ = lastNap_ = now;
    if (now - lastNap_ > kSpinBeforeNap) {
      std::this_thread::sleep_for(std::min((now - *stalledSince_) / 1000, kLongestNap));
      lastNap_ = Clock::now();
    }
    return now - *stalledSince_ < grid_.patience;
  }

  const Grid &grid_;
  std::list<Block> resident_;
  uint64_t started_ = 0;
  std::optional<Clock::time_point> stalledSince_;
  Clock::time_point lastNap_;
};

} // namespace

std::expected<void, Failure> run(const Grid &grid) {
  if (!Block::hasRoomFor(grid))
    return mistake("the image's shared variables are too large to simulate");
  return GridRun(grid).toEnd();
}

} // namespace ferry::simulator

// PTX's special registers, barriers and warp operations.
#include "test/drivers/simulator/instructions.h"

namespace ferry::simulator {
namespace {

constexpr uint32_t kLastLane = 31;

enum class Shuffle { Up, Down, Butterfly, Index };

// `bounds` holds the bits that lanes of one segment share, above the last lane that may be read.
template <Shuffle kMode, class T> T shuffle(uint32_t named, T value, uint32_t by, uint32_t bounds) {
  int lane = int(self().lane), step = int(by & kLastLane), segment = int(bounds >> 8 & kLastLane);
  int limit = (lane & segment) | (int(bounds & kLastLane) & ~segment);
  int source = kMode == Shuffle::Up          ? lane - step
               : kMode == Shuffle::Down      ? lane + step
               : kMode == Shuffle::Butterfly ? lane ^ step
                                             : (lane & segment) | (step & ~segment);
  bool isInRange = kMode == Shuffle::Up ? source >= limit : source <= limit;
  Meeting meeting = self().meet(std::bit_cast<uint32_t>(value), named);
  return std::bit_cast<T>(uint32_t(valueOfLane(meeting, isInRange ? source : lane)));
}

template <Shuffle kMode> void addShuffle(InstructionSet &set, const std::string &mode) {
  set.emplace("nvvm.shfl.sync." + mode + ".i32", shuffle<kMode, uint32_t>);
  set.emplace("nvvm.shfl.sync." + mode + ".f", shuffle<kMode, float>);
}

template <class T> uint32_t matchAny(uint32_t named, T value) {
  return lanesWith(self().meet(value, named), value);
}

// LLVM returns each member of a pair in a register of its own.
template <class T> std::array<uint64_t, 2> matchAll(uint32_t named, T value) {
  Meeting meeting = self().meet(value, named);
  bool isUniform = lanesWith(meeting, value) == meeting.lanes;
  return {isUniform ? named : 0, isUniform};
}

uint32_t lanesVoting(uint32_t named, bool vote, bool wanted) {
  return lanesWith(self().meet(vote, named), wanted);
}

template <int kAxis> void addRegisters(InstructionSet &set) {
  auto name = [](const char *base) {
    return std::string("nvvm.read.ptx.sreg.") + base + "xyz"[kAxis];
  };
  set.emplace(name("tid."), threadIndex<kAxis>);
  set.emplace(name("ctaid."), blockIndex<kAxis>);
  set.emplace(name("ntid."), [] { return ownGrid().threads[kAxis]; });
  set.emplace(name("nctaid."), [] { return ownGrid().blocks[kAxis]; });
}

template <bool kIsAligned> void countedBarrier(uint32_t number, uint32_t threads) {
  self().waitAt({number, threads, kIsAligned});
}
template <bool kIsAligned> void fullBarrier(uint32_t number) {
  countedBarrier<kIsAligned>(number, 0);
}

void memoryFence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// What unoptimised code asks of its target. The oldest answer that knows the operations above.
uint32_t reflect(const char *question) {
  return question == std::string_view("__CUDA_ARCH") ? 700 : 0;
}

} // namespace

void addNvidiaInstructions(InstructionSet &set) {
  addRegisters<0>(set);
  addRegisters<1>(set);
  addRegisters<2>(set);
  addShuffle<Shuffle::Up>(set, "up");
  addShuffle<Shuffle::Down>(set, "down");
  addShuffle<Shuffle::Butterfly>(set, "bfly");
  addShuffle<Shuffle::Index>(set, "idx");
  set.insert({
      {"nvvm.read.ptx.sreg.laneid", [] { return self().lane; }},
      {"nvvm.read.ptx.sreg.warpsize", [] { return ownGrid().warpSize; }},
      {"nvvm.read.ptx.sreg.lanemask.lt", lanesBelow},
      {"nvvm.read.ptx.sreg.lanemask.gt", [] { return ~(2 * lanesBelow() + 1); }},
      {"nvvm.read.ptx.sreg.clock", nanoseconds},
      {"nvvm.read.ptx.sreg.clock64", nanoseconds},
      {"nvvm.read.ptx.sreg.globaltimer", nanoseconds},
      {"nvvm.reflect", reflect},
      {"__nvvm_reflect", reflect},
      {"nvvm.isspacep.shared", isShared},
      {"nvvm.isspacep.local", isPrivate},
      {"nvvm.exit", [] { self().exit(); }},
      {"nvvm.nanosleep", [] { self().pause(); }},
      {"nvvm.nanosleep.u32", [] { self().pause(); }},
      {"nvvm.membar.cta", [] {}}, // A block runs on one thread of the host.
      {"nvvm.membar.gl", memoryFence},
      {"nvvm.membar.sys", memoryFence},
      {"nvvm.barrier.cta.sync.all", fullBarrier<false>},
      {"nvvm.barrier.cta.sync.count", countedBarrier<false>},
      {"nvvm.barrier.cta.sync.aligned.all", fullBarrier<true>},
      {"nvvm.barrier.cta.sync.aligned.count", countedBarrier<true>},
      {"nvvm.activemask", [] { return self().meet(0).lanes; }},
      {"nvvm.bar.warp.sync", [](uint32_t named) { self().meet(0, named); }},
      {"nvvm.vote.ballot.sync",
       [](uint32_t named, bool vote) { return lanesVoting(named, vote, true); }},
      {"nvvm.vote.any.sync",
       [](uint32_t named, bool vote) { return lanesVoting(named, vote, true) != 0; }},
      {"nvvm.vote.all.sync",
       [](uint32_t named, bool vote) { return lanesVoting(named, vote, false) == 0; }},
      {"nvvm.match.any.sync.i32", matchAny<uint32_t>},
      {"nvvm.match.any.sync.i64", matchAny<uint64_t>},
      {"nvvm.match.all.sync.i32p", matchAll<uint32_t>},
      {"nvvm.match.all.sync.i64p", matchAll<uint64_t>},
  });
}

} // namespace ferry::simulator

// AMDGCN's dispatch state, barriers and wave operations.
#include "test/drivers/simulator/instructions.h"

namespace ferry::simulator {
namespace {

LaneMask ballot(bool vote) { return lanesWith(self().meet(vote), true); }

template <class T> T readFirstLane(T value) {
  Meeting meeting = self().meet(value);
  return meeting.values[std::countr_zero(meeting.lanes)];
}

template <class T> T readLane(T value, uint32_t lane) {
  return valueOfLane(self().meet(value), lane % ownGrid().warpSize);
}

template <int kFirstLane> uint32_t countLanesBelow(uint32_t mask, uint32_t start) {
  return start + std::popcount(mask & uint32_t(lanesBelow() >> kFirstLane));
}

} // namespace

void addAmdInstructions(InstructionSet &set) {
  set.insert({
      {"amdgcn.workitem.id.x", threadIndex<0>},
      {"amdgcn.workitem.id.y", threadIndex<1>},
      {"amdgcn.workitem.id.z", threadIndex<2>},
      {"amdgcn.workgroup.id.x", blockIndex<0>},
      {"amdgcn.workgroup.id.y", blockIndex<1>},
      {"amdgcn.workgroup.id.z", blockIndex<2>},
      {"amdgcn.dispatch.ptr", [] { return ownGrid().packet; }},
      {"amdgcn.kernarg.segment.ptr", [] { return ownGrid().argumentBlock; }},
      {"amdgcn.implicitarg.ptr", [] { return ownGrid().implicitArguments; }},
      {"amdgcn.lds.kernel.id", [] { return self().block->kernelNumber; }},
      {"amdgcn.wavefrontsize", [] { return ownGrid().warpSize; }},
      {"amdgcn.s.memtime", nanoseconds},
      {"amdgcn.is.shared", isShared},
      {"amdgcn.is.private", isPrivate},
      {"amdgcn.endpgm", [] { self().exit(); }},
      {"amdgcn.s.sleep", [] { self().pause(); }},
      {"amdgcn.s.barrier", [] { self().waitAt({}); }},
      {"amdgcn.wave.barrier", [] { self().meet(0); }},
      {"amdgcn.ballot.i32", ballot},
      {"amdgcn.ballot.i64", ballot},
      {"amdgcn.mbcnt.lo", countLanesBelow<0>},
      {"amdgcn.mbcnt.hi", countLanesBelow<32>},
      {"amdgcn.ds.bpermute",
       [](uint32_t byte, uint32_t value) { return readLane(value, byte / 4); }},
      {"amdgcn.readlane.i32", readLane<uint32_t>},
      {"amdgcn.readlane.i64", readLane<uint64_t>},
      {"amdgcn.readfirstlane.i32", readFirstLane<uint32_t>},
      {"amdgcn.readfirstlane.i64", readFirstLane<uint64_t>},
      {"amdgcn.readfirstlane.p0", readFirstLane<uint64_t>},
  });
}

} // namespace ferry::simulator

#include "test/drivers/simulator/instructions.h"

#include "llvm/ADT/StringExtras.h"

namespace ferry::simulator {
namespace {

// AMD's constant clock runs at 100 MHz, and NVIDIA's counts nanoseconds.
uint64_t steadyCounter() { return nanoseconds() / (ownGrid().runsInLockstep ? 10 : 1); }

InstructionSet allInstructions() {
  InstructionSet set = {
      {kSharedBase, [] { return self().block->sharedBase(); }},
      {kPolled, [](uint64_t address, uint64_t value) { self().notePoll(address, value); }},
      {kSetKernelNumber, [](uint32_t number) { self().block->kernelNumber = number; }},
      {kReconverge, [] { self().meet(0); }},
      {"readsteadycounter", steadyCounter},
      {"amdgcn.s.memrealtime", steadyCounter},
      // What x86 code takes from the compiler's library.
      {"__divti3", [](__int128_t a, __int128_t b) { return a / b; }},
      {"__modti3", [](__int128_t a, __int128_t b) { return a % b; }},
      {"__udivti3", [](__uint128_t a, __uint128_t b) { return a / b; }},
      {"__umodti3", [](__uint128_t a, __uint128_t b) { return a % b; }},
      {"__extendhfsf2", [](_Float16 a) { return float(a); }},
      {"__truncsfhf2", [](float a) { return _Float16(a); }},
      {"__truncdfhf2", [](double a) { return _Float16(a); }},
  };
  addNvidiaInstructions(set);
  addAmdInstructions(set);
  addNvidiaMath(set);
  addAmdMath(set);
  addCudaDeviceLibrary(set);
  return set;
}

// NVIDIA's approximations are computed exactly, and denormals are never flushed. Its two ways of
// naming a floating-point type become one.
std::string plainName(llvm::StringRef name) {
  if (!name.starts_with("nvvm."))
    return name.str();
  llvm::SmallVector<llvm::StringRef> parts;
  for (llvm::StringRef part : llvm::split(name, '.'))
    if (part != "ftz")
      parts.push_back(part == "approx" ? "rn" : part == "f32" ? "f" : part == "f64" ? "d" : part);
  return llvm::join(parts, ".");
}

} // namespace

bool isShared(const void *address) { return self().block->isShared(address); }
bool isPrivate(const void *address) { return self().block->isPrivate(address); }

uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

LaneMask lanesWith(Meeting meeting, uint64_t value) {
  LaneMask lanes = 0;
  for (LaneMask rest = meeting.lanes; rest; rest &= rest - 1)
    if (int lane = std::countr_zero(rest); meeting.values[lane] == value)
      lanes |= LaneMask(1) << lane;
  return lanes;
}

uint64_t valueOfLane(Meeting meeting, uint32_t lane) {
  return meeting.lanes >> lane & 1 ? meeting.values[lane] : 0;
}

void *findInstruction(std::string_view name) {
  static const InstructionSet &set = *new InstructionSet(allInstructions());
  auto found = set.find(plainName(name));
  return found == set.end() ? nullptr : found->second.address;
}

} // namespace ferry::simulator

// The functions behind a GPU's intrinsics, by name.
#pragma once

#include "test/drivers/simulator/block.h"

#include <map>

namespace ferry::simulator {

// The address of a function, or of a lambda that captures nothing.
struct Instruction {
  template <class Function> Instruction(Function code) : address(reinterpret_cast<void *>(+code)) {}
  void *address;
};
using InstructionSet = std::map<std::string, Instruction, std::less<>>;

void addNvidiaInstructions(InstructionSet &set);
void addAmdInstructions(InstructionSet &set);
void addNvidiaMath(InstructionSet &set);
void addAmdMath(InstructionSet &set);
// What the CUDA driver links into each image.
void addCudaDeviceLibrary(InstructionSet &set);

inline Thread &self() { return Thread::current(); }
inline const Grid &ownGrid() { return self().block->grid; }
inline LaneMask lanesBelow() { return (LaneMask(1) << self().lane) - 1; }

template <int kAxis> uint32_t threadIndex() { return self().index[kAxis]; }
template <int kAxis> uint32_t blockIndex() { return self().block->index[kAxis]; }
bool isShared(const void *address);
bool isPrivate(const void *address);
uint64_t nanoseconds();

// The lanes of the meeting that brought this value.
LaneMask lanesWith(Meeting meeting, uint64_t value);
// A lane that is not in the meeting gives 0.
uint64_t valueOfLane(Meeting meeting, uint32_t lane);

} // namespace ferry::simulator

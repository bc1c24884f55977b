#include "unittests/model/checks/checks.h"
#include "unittests/model/sequence_check.h"
#include "unittests/model/sequence_generator.h"

#include <cinttypes>
#include <cstdio>

namespace ferry::model {
namespace {

void runSequence(const Target &target, const Program &program) {
  if (!SequenceCheck(abiSubject(target), program.layout).run(program.steps))
    reportMismatch("the runtime refused a step");
}

/// Drops each element of `list` that the failure can do without.
template <typename T> bool dropNeedless(std::vector<T> &list, const std::function<bool()> &fails) {
  size_t size = list.size();
  for (size_t index = size; index-- != 0;) {
    T dropped = std::move(list[index]);
    list.erase(list.begin() + index);
    if (!fails())
      list.insert(list.begin() + index, std::move(dropped));
  }
  return list.size() != size;
}

/// The check skips the steps that a removal makes invalid, so every candidate is a fair program.
void shrink(Program &program, const std::function<bool()> &fails) {
  for (bool hasShrunk = true; hasShrunk;) {
    hasShrunk = dropNeedless(program.steps, fails);
    for (Step &step : program.steps) {
      hasShrunk |= dropNeedless(step.accesses, fails);
      hasShrunk |= dropNeedless(step.items, fails);
    }
  }
}

} // namespace

bool checkSequences(const Target &target, Seeds seeds) {
  Trial trial = runSeeds(
      seeds, [&](uint64_t seed) { runSequence(target, generateSequence(seed, Features::All)); });
  if (trial.hasPassed()) {
    std::printf("%" PRIu64 " sequences passed\n", seeds.count);
    return true;
  }

  uint64_t seed = trial.progress;
  Program program = generateSequence(seed, Features::All);
  auto fails = [&] {
    Trial alone = runTrial([&] {
      chooseSettings(seeds.blockOf(seed));
      runSequence(target, program);
    });
    if (!alone.hasPassed())
      trial = alone;
    return !alone.hasPassed();
  };
  if (fails())
    shrink(program, fails);
  else
    std::puts("It passes alone, so it needs the earlier seeds of its block, or luck.");
  for (const Step &step : program.steps)
    std::printf("  %s\n", describe(step).c_str());
  printFailure("seed " + std::to_string(seed), trial);
  return false;
}

} // namespace ferry::model

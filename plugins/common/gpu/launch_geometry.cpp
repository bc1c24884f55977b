#include "plugins/common/gpu/launch_geometry.h"

#include "support/settings.h"

#include "llvm/Support/MathExtras.h"

#include <bit>

namespace ferry {
namespace {

const char *executionModeName(ExecutionMode mode) {
  switch (mode) {
  case ExecutionMode::Generic:
    return "Generic";
  case ExecutionMode::Spmd:
    return "SPMD";
  case ExecutionMode::GenericSpmd:
    return "Generic-SPMD";
  case ExecutionMode::NoLoop:
    return "SPMD-No-Loop";
  case ExecutionMode::Bare:
    break;
  }
  return "BARE";
}

/// A limit of 0 is none.
uint64_t atMost(uint64_t value, uint64_t limit) {
  return limit != 0 ? std::min(value, limit) : value;
}

uint64_t chooseThreads(const KernelEnvironment &environment, const KernelLimits &limits,
                       uint64_t asked, const GeometryRules &rules, const DeviceSettings &device) {
  // The main thread has a warp to itself, which OpenMP's limits do not count.
  uint64_t mainWarp = environment.mode == ExecutionMode::Generic ? limits.warpSize : 0;
  uint64_t threads =
      asked != 0 ? asked + mainWarp : std::max(environment.minThreads, rules.defaultThreads);
  for (uint32_t limit : {device.teamsThreadLimit, device.threadLimit})
    if (limit != 0)
      threads = std::min(threads, limit + mainWarp);
  // The device runtime subtracts that warp even from a smaller team, and wraps around. With exactly
  // one warp, it runs parallel regions on the main thread.
  return std::max(atMost(atMost(threads, environment.maxThreads), limits.maxThreads), mainWarp);
}

/// A loop too short to fill the device gets smaller teams, so that there are more of them.
uint64_t threadsForShortLoop(uint64_t threads, uint64_t tripCount, uint64_t defaultTeams,
                             const Settings &settings) {
  if (tripCount >= defaultTeams * threads)
    return threads;
  uint64_t fewest = std::min<uint64_t>(threads, settings.minThreadsForLowTripCount);
  if (tripCount < defaultTeams * fewest)
    return fewest;
  return std::min(threads, std::bit_ceil(llvm::divideCeil(tripCount, defaultTeams)));
}

uint64_t chooseTeams(ExecutionMode mode, const Launch &launch, uint64_t threads,
                     const GeometryRules &rules, const Settings &settings) {
  // The clause outranks OMP_NUM_TEAMS (OpenMP 5.2, 10.2).
  if (launch.teams[0] != 0)
    return std::min(launch.teams[0], rules.maxTeams);
  // Each thread runs one iteration, so a smaller grid would skip work. One too large is refused.
  if (mode == ExecutionMode::NoLoop)
    return std::clamp<uint64_t>(llvm::divideCeil(launch.tripCount, threads), 1, UINT32_MAX);
  uint64_t teams = rules.defaultTeams;
  if (launch.tripCount != 0) {
    teams = mode == ExecutionMode::Spmd ? llvm::divideCeil(launch.tripCount, threads)
                                        : launch.tripCount;
    if (settings.reuseBlocksForHighTripCount)
      teams = atMost(teams, rules.defaultTeams);
  }
  return atMost(atMost(teams, rules.maxTeams), settings.gpus.of(launch.deviceNumber).teams);
}

} // namespace

Geometry chooseGeometry(const KernelEnvironment &environment, const KernelLimits &limits,
                        const Launch &launch, const GeometryRules &rules,
                        const Settings &settings) {
  if (environment.mode == ExecutionMode::Bare || launch.exactGeometry ||
      launch.abi == KernelAbi::Plain) {
    Geometry exact{launch.teams, launch.threads, executionModeName(ExecutionMode::Bare)};
    exact.teams[0] = std::max(exact.teams[0], 1U);
    if (exact.threads[0] == 0)
      exact.threads[0] = std::min(rules.defaultThreads, limits.maxThreads);
    return exact;
  }
  const DeviceSettings &device = settings.gpus.of(launch.deviceNumber);
  const uint32_t asked = launch.threads[0] != 0 ? launch.threads[0] : device.threads.outermost;
  uint64_t threads = chooseThreads(environment, limits, asked, rules, device);
  if (environment.mode == ExecutionMode::Spmd && launch.tripCount != 0 && launch.teams[0] == 0 &&
      asked == 0)
    threads = threadsForShortLoop(threads, launch.tripCount, rules.defaultTeams, settings);
  uint64_t teams = chooseTeams(environment.mode, launch, threads, rules, settings);
  return {{static_cast<uint32_t>(teams), 1, 1},
          {static_cast<uint32_t>(threads), 1, 1},
          executionModeName(environment.mode)};
}

} // namespace ferry

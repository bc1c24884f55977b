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

/// The most teams that are worth starting for a loop that could occupy `wanted`, which is 0 if that
/// is not known. Those that the device holds at once are a wave, and only whole waves keep it full.
uint64_t usefulTeams(const KernelEnvironment &environment, const KernelLimits &limits,
                     uint64_t wanted, uint64_t threads, const GeometryRules &rules) {
  // A team's start is lost in this many rounds of the loop.
  constexpr uint64_t kRoundsPerTeam = 8;
  // As clang 19 to 22 have. From clang 23 on, one team still combines the results of all.
  constexpr uint64_t kUsualReductionSlots = 1024;
  uint64_t wave = std::max<uint64_t>(
      limits.threadsPerUnit / llvm::alignTo(threads, limits.warpSize) * rules.computeUnits, 1);
  uint64_t teams = std::max<uint64_t>(
      std::min<uint64_t>(wanted / kRoundsPerTeam, rules.teamsForLongestLoops), rules.defaultTeams);
  teams = llvm::alignTo(teams, wave);
  if (environment.reductionBytes == 0)
    return teams;
  // Teams beyond the slots only wait for each other.
  uint64_t slots =
      environment.reductionSlots != 0 ? environment.reductionSlots : kUsualReductionSlots;
  return std::min(teams, wave <= slots ? llvm::alignDown(slots, wave) : slots);
}

uint64_t chooseTeams(const KernelEnvironment &environment, const KernelLimits &limits,
                     const Launch &launch, uint64_t threads, const GeometryRules &rules,
                     const Settings &settings) {
  // The clause outranks OMP_NUM_TEAMS (OpenMP 5.2, 10.2).
  if (launch.teams[0] != 0)
    return std::min(launch.teams[0], rules.maxTeams);
  // Each thread runs one iteration, so a smaller grid would skip work. One too large is refused.
  if (environment.mode == ExecutionMode::NoLoop)
    return std::clamp<uint64_t>(llvm::divideCeil(launch.tripCount, threads), 1, UINT32_MAX);
  uint64_t teams = environment.mode == ExecutionMode::Spmd
                       ? llvm::divideCeil(launch.tripCount, threads)
                       : launch.tripCount;
  bool mayBeTooMany = teams > rules.defaultTeams || environment.reductionBytes != 0;
  if (teams == 0 || (mayBeTooMany && settings.reuseBlocksForHighTripCount))
    teams = atMost(usefulTeams(environment, limits, teams, threads, rules), teams);
  return atMost(atMost(teams, rules.maxTeams), settings.gpus.of(launch.deviceNumber).teams);
}

} // namespace

Geometry chooseGeometry(const KernelEnvironment &environment, const KernelLimits &limits,
                        const Launch &launch, const GeometryRules &rules,
                        const Settings &settings) {
  if (environment.mode == ExecutionMode::Bare || launch.exactGeometry ||
      launch.abi == KernelAbi::Plain) {
    const auto &[teams, threads] = std::tie(launch.teams, launch.threads);
    return {{std::max(teams[0], 1U), teams[1], teams[2]},
            {threads[0] != 0 ? threads[0] : std::min(rules.defaultThreads, limits.maxThreads),
             threads[1], threads[2]},
            executionModeName(ExecutionMode::Bare)};
  }
  const DeviceSettings &device = settings.gpus.of(launch.deviceNumber);
  const uint32_t asked = launch.threads[0] != 0 ? launch.threads[0] : device.threads.outermost;
  uint64_t threads = chooseThreads(environment, limits, asked, rules, device);
  // Each team of a reduction costs as much as a hundred others.
  if (environment.mode == ExecutionMode::Spmd && launch.tripCount != 0 && launch.teams[0] == 0 &&
      asked == 0 && environment.reductionBytes == 0)
    threads = threadsForShortLoop(threads, launch.tripCount, rules.defaultTeams, settings);
  uint64_t teams = chooseTeams(environment, limits, launch, threads, rules, settings);
  return {{static_cast<uint32_t>(teams), 1, 1},
          {static_cast<uint32_t>(threads), 1, 1},
          executionModeName(environment.mode)};
}

} // namespace ferry

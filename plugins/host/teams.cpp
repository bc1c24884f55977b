// How many teams there are, how many threads each gets, and the order of their reductions follow
// from the launch and the settings. Timing chooses only which threads run them.
#include "plugins/host/context.h"
#include "plugins/host/group_memory.h"
#include "plugins/host/history.h"
#include "plugins/host/reduction.h"
#include "plugins/host/regions.h"
#include "plugins/host/threads/helpers.h"
#include "plugins/host/threads/processors.h"
#include "plugins/host/threads/stack.h"

#include <cfenv>
#include <optional>
#include <utility>

namespace ferry::host {
namespace {

using namespace std::chrono_literals;

/// Starting and ending helpers: a thread's own team, and deputies.
constexpr Duration kOwnTeamCost = 2us;
constexpr Duration kDeputiesCost = 15us;
/// Handing a reduction's turn to another core.
constexpr Duration kTurnCost = 100ns;
/// About how long a thread waits for its turn on a core that it shares.
constexpr Duration kTimeSlice = 4ms;

/// Several teams for each core let uneven work even out. But a short loop runs them all on one
/// thread, and a reduction visits each in turn, so there are fewer for few iterations or many
/// cores.
constexpr int32_t kMostTeamsPerCore = 8;
constexpr int32_t kLeastTeamsPerCore = 2;
constexpr int32_t kPlentyOfTeams = 64;
/// Up to this, a core has one team. It has twice as many each time that the
/// iterations grow by the factor.
constexpr uint64_t kFewTripsPerCore = 128;
constexpr uint64_t kTripsFactor = 16;

/// A region that is no loop gets the most, as programs size scratch space by asking one. So does a
/// loop whose chunks the program has sized, as it expects them to go to many teams.
int32_t defaultTeamCount(uint64_t tripCount, bool hasChunks, int32_t cores) {
  if (cores == 1)
    return 1;
  const int32_t mostPerCore =
      std::clamp(kPlentyOfTeams / cores, kLeastTeamsPerCore, kMostTeamsPerCore);
  if (tripCount == 0)
    return cores * mostPerCore;
  int32_t perCore = hasChunks ? mostPerCore : 1;
  for (uint64_t few = kFewTripsPerCore * cores; tripCount >= few && perCore < mostPerCore;
       few *= kTripsFactor)
    perCore = std::min(2 * perCore, mostPerCore);
  return static_cast<int32_t>(std::min<uint64_t>(tripCount, int64_t{cores} * perCore));
}

bool usesOwnTeam() { return mayLeadTeams() && !areCoresCrowded(); }

/// Makes helpers work as the launching thread would have: with its stack size and floating-point
/// environment. That thread gets the exception flags that they raise.
class StandIns {
public:
  explicit StandIns(size_t leastStack) : stackSize_(std::max(leastStack, stackSizeHere())) {
    std::fegetenv(&environment_);
  }
  ~StandIns() {
    if (int missing = raised_ & ~std::fetestexcept(FE_ALL_EXCEPT))
      fesetexcept(missing);
  }
  StandIns(const StandIns &) = delete;
  StandIns &operator=(const StandIns &) = delete;

  /// A helper that cannot get the stack leaves its share to the others.
  void run(int32_t thread, llvm::function_ref<void()> share) {
    if (thread == 0)
      return timed(share);
    runOnStackOf(stackSize_, [&] {
      std::fenv_t own;
      std::fegetenv(&own);
      std::fesetenv(&environment_);
      timed(share);
      raised_ |= std::fetestexcept(FE_ALL_EXCEPT);
      std::fesetenv(&own);
    });
  }

  void discount(Duration waited) { work_ -= waited.count(); }
  /// The time of all threads together.
  Duration work() const { return Duration(work_); }

private:
  void timed(llvm::function_ref<void()> share) { work_ += timeOf(share).count(); }

  const size_t stackSize_;
  std::fenv_t environment_;
  std::atomic<int> raised_{0};
  std::atomic<int64_t> work_{0};
};

class League {
public:
  League(const Context &outer, const Clauses &clauses, llvm::function_ref<void()> team)
      : team_(team), device_(outer.controls()), isNowait_(outer.isDeferred),
        start_{.state = Context::State::Unopened,
               .isTeam = true,
               .device = outer.device,
               .tripCount = outer.tripCount,
               .history = outer.history,
               .groupMemory = outer.groupMemory,
               .leagueRoom = &room_} {
    const int32_t cores = device_.threads;
    const int32_t given = firstGiven({clauses.teams, outer.launchTeams, device_.teams});
    const bool hasChunks = !outer.history || outer.history->hasChunks;
    start_.teamCount = given > 0 ? given : defaultTeamCount(outer.tripCount, hasChunks, cores);
    start_.assumesNoChunks = given <= 0 && outer.tripCount != 0 && !hasChunks;
    // Teams that the program has counted out get their threads, however short their work.
    if (given > 0 && outer.tripCount == 0)
      start_.history = nullptr;

    // Limits that were written for a GPU would put hundreds of threads on each core.
    const int32_t atOnce = std::min(start_.teamCount, cores);
    const int32_t room = std::max(cores, device_.processors) / atOnce;
    start_.threadLimit = std::min(room, firstGiven({clauses.teamThreadLimit, outer.launchThreads,
                                                    device_.teamsThreadLimit, room}));
    start_.threads = std::min(start_.threadLimit, cores / atOnce);
  }

  /// False if nothing was done, as the loop turned out to need another number of teams.
  bool run() {
    introduceThisThread();
    lastShape.teams = start_.teamCount;
    if (start_.teamCount == 1)
      runHere();
    else if (start_.history)
      runAsBefore(*start_.history);
    else
      spread();
    return !start_.isLeagueVoid();
  }

private:
  /// Uses as many threads as the region has been worth before. A new one counts as long.
  void runAsBefore(KernelHistory &history) {
    const uint64_t trips = start_.tripCount;
    const bool isShort = history.shortTeams.predictsShort(trips);
    Duration work{};
    if (isShort) {
      work = timeOf([&] { runHere(); });
    } else {
      // The thread that waits for a `nowait` region spins. Unless the loop is long, a helper on its
      // core would lose more time than it saves.
      std::optional<BusyThreads> waiter;
      if (isNowait_ && history.moderateTeams.predictsShort(trips))
        waiter.emplace(1);
      work = spread();
    }
    if (start_.isLeagueVoid())
      return;
    Duration cost = usesOwnTeam() ? kOwnTeamCost : kDeputiesCost;
    if (mayReduce())
      cost += start_.teamCount * kTurnCost;
    // Spread out, a short region takes about twice as long in all, as its data moves between
    // caches.
    history.shortTeams.record(trips, isShort, isShort ? work : work / 2, cost);
    history.moderateTeams.record(trips, false, work, device_.threads * kTimeSlice / 2);
  }

  bool mayReduce() const {
    return !start_.history || start_.history->mayReduce.load(std::memory_order_relaxed);
  }

  /// The order of a reduction: the first team of each core's run of teams, then the second of each,
  /// and so on. So threads that take turns still work on the same data as in other loops.
  int32_t teamAt(int32_t place) const {
    const auto cores = static_cast<uint32_t>(device_.threads);
    const uint32_t least = start_.teamCount / cores, longer = start_.teamCount % cores;
    const uint32_t core = place % cores;
    return static_cast<int32_t>(core * least + std::min(core, longer) + place / cores);
  }

  void runHere() const {
    const bool isOrdered = mayReduce();
    int32_t place = 0;
    runEach([&] {
      return place == start_.teamCount ? kNoTeam : isOrdered ? teamAt(place++) : place++;
    });
  }

  Duration spread() const {
    const bool leads = usesOwnTeam();
    const Helpers helpers(leads ? HelperKind::OwnTeam : HelperKind::Deputies, start_.teamCount,
                          device_.threads);
    StandIns standIns(device_.threadStack);
    if (mayReduce())
      spreadInOrder(helpers, standIns);
    else
      spreadFreely(helpers, standIns);
    if (leads && helpers.threads() == device_.threads)
      noteOwnTeamAwake();
    return standIns.work();
  }

  void spreadFreely(const Helpers &helpers, StandIns &standIns) const {
    Parts parts(helpers, start_.teamCount, kMostTeamsPerCore);
    helpers.run([&](int32_t thread) {
      auto nextTeam = [&, claim = Parts::Claim{thread}] mutable {
        return claim.begin != claim.end || parts.claimNext(claim)
                   ? static_cast<int32_t>(claim.begin++)
                   : kNoTeam;
      };
      standIns.run(thread, [&] { runEach(nextTeam); });
    });
  }

  /// Each thread starts at its own place, and goes on to the first that nobody has. Whoever ends a
  /// turn thus takes the next place if that is still free, and no thread waits for good.
  void spreadInOrder(const Helpers &helpers, StandIns &standIns) const {
    Turns turns;
    std::atomic<int64_t> nextPlace{0};
    llvm::SmallVector<uint8_t, 256> isTaken(helpers.threads());
    auto tryTake = [&](int64_t place) {
      return place >= helpers.threads() || std::atomic_ref(isTaken[place]).exchange(1) == 0;
    };
    std::atomic<bool> hasReduced{false};
    helpers.run([&](int32_t thread) {
      TeamTurn turn{turns};
      auto nextTeam = [&, place = int64_t{thread}, isFirst = true] mutable {
        if (!std::exchange(isFirst, false) || !tryTake(place))
          while (!tryTake(place = nextPlace++))
            ;
        if (std::exchange(turn.isTaken, false)) {
          hasReduced.store(true, std::memory_order_relaxed);
          turns.pass(turn.ticket);
        }
        turn.ticket = static_cast<uint32_t>(place);
        return place < start_.teamCount ? teamAt(static_cast<int32_t>(place)) : kNoTeam;
      };
      standIns.run(thread, [&] { runEach(nextTeam, &turn); });
      standIns.discount(turn.waited);
    });
    // Only a loop is sure to do the same next time.
    if (!hasReduced && start_.history && start_.tripCount != 0 && !start_.isLeagueVoid())
      start_.history->mayReduce.store(false, std::memory_order_relaxed);
  }

  /// One opened context serves team after team, for as long as they leave no traces in it.
  template <typename Next> void runEach(Next nextTeam, TeamTurn *turn = nullptr) const {
    std::optional<GroupMemory> groupMemory;
    if (start_.groupMemory) [[unlikely]]
      groupMemory.emplace(*start_.groupMemory);
    for (int32_t team = nextTeam(); team != kNoTeam;) {
      InitialThread initial;
      threadContext = start_;
      threadContext.isDeferred = isNowait_ && &threadContext == launcher_;
      threadContext.teamTurn = turn;
      threadContext.groupMemory = groupMemory ? &*groupMemory : nullptr;
      do {
        threadContext.teamNumber = team;
        team_();
        team = nextTeam();
      } while (team != kNoTeam && !threadContext.leftTraces &&
               threadContext.tripCount == start_.tripCount);
    }
  }

  static constexpr int32_t kNoTeam = -1;

  const llvm::function_ref<void()> team_;
  const DeviceControls &device_;
  const bool isNowait_;
  const Context *const launcher_ = &threadContext;
  TeamRoom room_;
  /// What each team starts with, but for its number.
  Context start_;
};

} // namespace

void runTeams(llvm::function_ref<void()> team) {
  Clauses clauses = std::exchange(threadContext.pending, {});
  if (threadContext.isTuned) [[unlikely]] {
    clauses.teams = firstGiven({threadContext.launchTeams, clauses.teams});
    clauses.teamThreadLimit = firstGiven({threadContext.launchThreads, clauses.teamThreadLimit});
  }
  while (!League(threadContext, clauses, team).run())
    ;
}

} // namespace ferry::host

#include "unittests/model/checks/checks.h"
#include "unittests/model/history.h"
#include "unittests/model/sequence_check.h"

#include <cinttypes>
#include <cstdio>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace ferry::model {
namespace {

/// Starts a thread for each of the history's, and lets them all go at once.
std::vector<std::thread> startThreads(size_t count, const std::function<void(size_t)> &body) {
  auto waiting = std::make_shared<std::atomic<size_t>>(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t thread = 0; thread < count; ++thread)
    threads.emplace_back([=] {
      for (--*waiting; *waiting != 0;)
        std::this_thread::yield();
      body(thread);
    });
  return threads;
}

void runHistory(Subject &subject, uint64_t seed) {
  History history(seed, seed % 2 == 0 ? HistorySize::Small : HistorySize::Large, true);
  history.setUp(subject);
  for (std::thread &thread : startThreads(
           history.threadCount(), [&](size_t number) { history.runThread(subject, number); }))
    thread.join();
  history.check(subject);
}

/// Maps and unmaps an array of its own, which a forked child can also do on a CPU device.
void offloadOnce(Subject &subject, const Arena &arena, size_t thread) {
  Span shared{kArrays, 64};
  Span own{shared.end() + thread * kWord, kWord};
  Step step{Step::Kind::Region,
            {{own, own.begin, kTo | kFrom}, {shared, shared.begin, kTo}},
            {{.bytes = own, .action = Access::Action::Add, .value = 1}}};
  step.isNowait = thread % 2 != 0;
  auto expected = static_cast<uint8_t>(*arena.at(own.begin) + 1);
  std::vector<uint8_t> seen;
  if (!arena.run(subject, thread, step, seen) || *arena.at(own.begin) != expected)
    reportMismatch("a region lost its result");
}

void forkUnderLoad(const Target &target, const Arena &arena, size_t thread) {
  pid_t child = fork();
  if (child == 0) {
    noteProgress(0);
    if (target.name == "host")
      offloadOnce(abiSubject(target), arena, thread);
    std::exit(EXIT_SUCCESS);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    reportMismatch("a forked child ended with wait status " + std::to_string(status));
}

/// Returns with the threads still at work, so the process exits under them.
void startLoad(const Target &target, uint64_t seed) {
  Random random(seed);
  size_t threadCount = random.between(1, 6);
  Subject &subject = abiSubject(target);
  static const Arena arena({256, random.between(kArrays, 256)});
  static std::atomic<size_t> rounds{0};
  auto work = [&subject](size_t thread) {
    for (;; ++rounds)
      offloadOnce(subject, arena, thread);
  };
  for (std::thread &thread : startThreads(threadCount, work))
    thread.detach();
  for (size_t wanted = random.between(1, 100); rounds < wanted;)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  if (random.percent(50))
    forkUnderLoad(target, arena, threadCount);
}

bool conclude(const Trial &trial, Seeds seeds, const char *what) {
  if (trial.hasPassed())
    std::printf("%" PRIu64 " %s passed\n", seeds.count, what);
  else
    printFailure("seed " + std::to_string(trial.progress), trial);
  return trial.hasPassed();
}

} // namespace

bool checkHistories(const Target &target, Seeds seeds) {
  return conclude(runSeeds(seeds, [&](uint64_t seed) { runHistory(abiSubject(target), seed); }),
                  seeds, "histories");
}

bool checkEndings(const Target &target, Seeds seeds) {
  return conclude(runSeeds(seeds, [&](uint64_t seed) { startLoad(target, seed); }), seeds,
                  "exits under load");
}

} // namespace ferry::model

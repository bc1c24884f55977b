#include "platform/thread.h"
#include "platform/workers.h"

#include "gtest/gtest.h"

#include <csignal>
#include <future>
#include <latch>
#include <memory>
#include <thread>
#include <unistd.h>

namespace ferry {
namespace {

template <typename Job> auto resultOnWorker(JobRuns code, Job job) {
  std::packaged_task<decltype(job())()> task(job);
  auto result = task.get_future();
  llvm::cantFail(runOnWorker(code, std::move(task)));
  return result.get();
}

TEST(Workers, NoJobWaitsForAnother) {
  constexpr int kJobs = 12;
  auto allRunning = std::make_shared<std::latch>(kJobs + 1);
  for (int job = 0; job < kJobs; ++job)
    llvm::cantFail(runOnWorker(JobRuns::FerryOnly, [=] { allRunning->arrive_and_wait(); }));
  allRunning->arrive_and_wait();
  EXPECT_TRUE(allRunning->try_wait());
}

TEST(Workers, OnlyTheProgramsCodeTakesItsSignals) {
  auto isBlocked = [] {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return sigismember(&blocked, SIGUSR1) == 1;
  };
  EXPECT_TRUE(resultOnWorker(JobRuns::FerryOnly, isBlocked));
  EXPECT_FALSE(resultOnWorker(JobRuns::ProgramCode, isBlocked));
}

TEST(Workers, AnIdleThreadEnds) {
  pid_t thread = resultOnWorker(JobRuns::FerryOnly, [] { return systemThreadId(); });
  EXPECT_NE(thread, systemThreadId());
  while (syscall(SYS_tgkill, getpid(), thread, 0) == 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

} // namespace
} // namespace ferry

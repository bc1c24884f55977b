// The order of the steps at fork and at exit, and how Ferry's threads start.
#include "platform/lifetime.h"
#include "platform/module.h"
#include "platform/thread.h"

#include <csignal>
#include <cstdio>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

namespace ferry::test {
namespace {

template <char Letter> void say() { std::fputc(Letter, stderr); }

/// A step says its capital before a fork, and its small letter in the child.
template <ForkStep Step, char Capital> void addForkStep() {
  atFork(Step, say<Capital>, nullptr, say<Capital - 'A' + 'a'>);
}

void forkAndWait() {
  if (fork() == 0)
    _exit(0);
  wait(nullptr);
}

TEST(LifetimeDeathTest, ForkStepsKeepTheirOrderWhicheverCameFirst) {
  auto program = [] {
    addForkStep<ForkStep::Sweeper, 'S'>();
    addForkStep<ForkStep::Profiler, 'P'>();
    addForkStep<ForkStep::Runtime, 'R'>();
    addForkStep<ForkStep::Checker, 'C'>();
    forkAndWait();
    _exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "^SRCPpcrs$");
}

TEST(LifetimeDeathTest, AStepThatComesDuringAForkDoesNotUnlock) {
  auto program = [] {
    atFork(ForkStep::Runtime, addForkStep<ForkStep::Checker, 'C'>, nullptr, say<'r'>);
    forkAndWait();
    _exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "^r$");
}

TEST(LifetimeDeathTest, ExitStepsKeepTheirOrderWhicheverCameFirst) {
  auto program = [] {
    atExit(ExitStep::Drivers, say<'D'>);
    atExit(ExitStep::Verdict, [] { std::fprintf(stderr, "%d", exitStatus()); });
    atExit(ExitStep::InTurn, say<'T'>);
    atExit(ExitStep::Profile, say<'P'>);
    std::exit(3);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(3), "^TPD3$");
}

TEST(LifetimeDeathTest, OnlyTheChildGetsANewRecord) {
  struct Record {
    int threads = 0;
  };
  renewedInChild<Record>().threads = 5;
  EXPECT_EXIT(_exit(renewedInChild<Record>().threads), testing::ExitedWithCode(0), "");
  EXPECT_EQ(renewedInChild<Record>().threads, 5);
}

bool isBlockedInNewThread(int signal, ThreadOptions options) {
  sigset_t blocked;
  auto ask = [&] { pthread_sigmask(SIG_BLOCK, nullptr, &blocked); };
  llvm::cantFail(Thread::start("ferry-test", ask, options)).join();
  return sigismember(&blocked, signal) == 1;
}

TEST(Modules, AreFoundAsTheyComeAndGo) {
  const link_map *program = linkMapOf(reinterpret_cast<void *>(&moduleLoadCount));
  for (int round = 0; round < 3; ++round) {
    void *handle = dlopen("libresolv.so.2", RTLD_NOW);
    ASSERT_TRUE(handle) << dlerror();
    const void *function = dlsym(handle, "ns_get16");
    EXPECT_EQ(linkMapOf(function), &linkMapOfHandle(handle));
    EXPECT_FALSE(moduleOf(function).isProgram);
    dlclose(handle);
    EXPECT_EQ(linkMapOf(function) != nullptr,
              dlopen("libresolv.so.2", RTLD_NOW | RTLD_NOLOAD) != nullptr);
    EXPECT_EQ(linkMapOf(reinterpret_cast<void *>(&moduleLoadCount)), program);
  }
  EXPECT_TRUE(moduleOf(reinterpret_cast<void *>(&moduleLoadCount)).isProgram);
  EXPECT_EQ(linkMapOf(&program), nullptr);
}

TEST(Thread, TakesTheProgramsSignalsOnlyIfItRunsItsCode) {
  EXPECT_TRUE(isBlockedInNewThread(SIGUSR1, {}));
  EXPECT_FALSE(isBlockedInNewThread(SIGSEGV, {}));
  EXPECT_FALSE(isBlockedInNewThread(SIGUSR1, {.runsProgramCode = true}));
}

void countEnd(void *count) { ++*static_cast<int *>(count); }

TEST(Thread, TellsOfItsEndOnce) {
  int ends = 0;
  auto body = [&] {
    EXPECT_FALSE(isFirstThread());
    atThreadEnd<countEnd>(&ends);
    atThreadEnd<countEnd>(&ends);
  };
  llvm::cantFail(Thread::start("ferry-test", body)).join();
  EXPECT_EQ(ends, 1);
}

} // namespace
} // namespace ferry::test

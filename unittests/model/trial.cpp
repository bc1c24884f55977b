#include "unittests/model/trial.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ferry::model {
namespace {

constexpr int kSignalled = 128;

/// Shared with the child.
uint64_t &sharedProgress() {
  static void *const memory =
      mmap(nullptr, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return *static_cast<uint64_t *>(memory);
}

std::string readTail(int file) {
  constexpr off_t kMostKept = 1 << 16;
  off_t size = lseek(file, 0, SEEK_END);
  std::string text(std::min(size, kMostKept), ' ');
  if (pread(file, text.data(), text.size(), size - static_cast<off_t>(text.size())) < 0)
    std::perror("pread");
  return text;
}

} // namespace

Trial runTrial(const std::function<void()> &check) {
  sharedProgress() = 0;
  std::fflush(nullptr);
  int output = memfd_create("output", 0);
  pid_t child = output < 0 ? -1 : fork();
  if (child == 0) {
    rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
    dup2(output, STDERR_FILENO);
    noteProgress(0);
    check();
    std::exit(EXIT_SUCCESS);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    std::perror("cannot run a trial");
    std::exit(EXIT_FAILURE);
  }
  Trial trial{WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status),
              readTail(output), sharedProgress()};
  close(output);
  return trial;
}

void noteProgress(uint64_t value) {
  constexpr unsigned kPatienceInSeconds = 120; // A busy machine must not look like a hang.
  sharedProgress() = value;
  alarm(kPatienceInSeconds);
}

Trial runSeeds(Seeds seeds, const std::function<void(uint64_t)> &check) {
  for (uint64_t seed = seeds.first, last = seeds.first + seeds.count; seed < last;) {
    uint64_t end = std::min(last, (seeds.blockOf(seed) + 1) * seeds.blockSize);
    Trial trial = runTrial([&] {
      chooseSettings(seeds.blockOf(seed));
      for (; seed < end; ++seed) {
        noteProgress(seed);
        check(seed);
      }
    });
    if (!trial.hasPassed())
      return trial;
    seed = end;
  }
  return {};
}

void chooseSettings(uint64_t block) {
  auto setIf = [](bool isWanted, const char *name, const char *value) {
    if (isWanted)
      setenv(name, value, 1);
  };
  setenv("OMP_TARGET_OFFLOAD", "mandatory", 1);
  setenv("KMP_BLOCKTIME", "0", 1);
  // Under ThreadSanitizer libomp would load its own tool, and a listener turns fast paths off.
  setenv("OMP_TOOL", "disabled", 1);
  setIf(block % 3 == 1, "FERRY_FAST_PATHS", "off");
  // Without caching, every free reaches the driver, which poisons the memory.
  setIf(block % 4 >= 2, "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "0");
  setIf(block % 5 == 3, "FAKE_DRIVER_MODE", "threads");
  setIf(block % 7 == 4, "LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS", "on");
  setIf(block % 11 == 5, "LIBOMPTARGET_INFO", "64"); // A listener that seldom prints.
}

void printFailure(const std::string &title, const Trial &trial) {
  std::string ending = "exit status " + std::to_string(trial.status);
  if (trial.status > kSignalled)
    ending = trial.status == kSignalled + SIGALRM ? "a hang" : strsignal(trial.status - kSignalled);
  std::printf("%sFAILED: %s ended with %s\n", trial.output.c_str(), title.c_str(), ending.c_str());
}

} // namespace ferry::model

// Regions when there are more threads than cores: the program's own, or other processes'. Each
// figure is a mean, as the losses come in a few long stalls.
#include "bench.h"

#include <csignal>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace bench;

static double processorNs() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e9 * double(time.tv_sec) + double(time.tv_nsec);
}

// Processor time for each launch, on a shared array and a new one of the thread's own.
static void manyThreads(long threads) {
  const long launches = 64'000 / threads;
  double *shared = newArray(64, 1.0), spent = 0;
#pragma omp target data map(to : shared[0 : 64])
#pragma omp parallel num_threads(threads) reduction(+ : spent)
  {
    double own[8] = {}, start = 0;
    for (long i = -1; i < launches; i++) {
      if (i == 0)
        start = processorNs();
#pragma omp target map(tofrom : own) map(to : shared[0 : 64])
      own[0] += shared[0];
    }
    spent += processorNs() - start;
    CHECK_EQ(own[0], launches + 1);
  }
  report(spent / double(threads * launches));
}

static void loadedLoop(long n) {
  constexpr int kSpinnersPerCore = 3;
  constexpr double kManySlicesNs = 1e9;
  double *y = newArray(n, 0.0), *x = newArray(n, 1.0);
  std::vector<pid_t> spinners(kSpinnersPerCore * omp_get_num_procs());
  for (pid_t &spinner : spinners)
    if ((spinner = fork()) == 0)
      for (prctl(PR_SET_PDEATHSIG, SIGKILL);;)
        asm volatile("");
  long calls = 0;
#pragma omp target data map(tofrom : y[0 : n]) map(to : x[0 : n])
  {
    double start = nowNs();
    for (; nowNs() < start + kManySlicesNs; calls++) {
#pragma omp target teams distribute parallel for
      for (long i = 0; i < n; i++)
        y[i] += 2 * x[i];
    }
    report((nowNs() - start) / double(calls));
  }
  for (pid_t spinner : spinners)
    if (spinner > 0 && kill(spinner, SIGKILL) == 0)
      waitpid(spinner, nullptr, 0);
  CHECK_EQ(std::count(y, y + n, 2.0 * double(calls)), n);
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  return run(argc, argv, {{"many-threads", manyThreads}, {"loaded-loop", loadedLoop}});
}

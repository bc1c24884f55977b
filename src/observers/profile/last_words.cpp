#include "observers/profile/last_words.h"

#include <atomic>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string>
#include <unistd.h>

namespace ferry::profile {
namespace {

constexpr int kMostWaitMilliseconds = 5000;

constinit sem_t wakeWriter{};
void (*writeLastWords)(const char *) = nullptr;
constinit std::atomic<pid_t> processWithWriter{0};
constinit std::atomic<int> caughtSignal{0};
constinit std::atomic<bool> areWordsWritten{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<bool> putsSignalsOff{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<int> signalPutOff{0};

bool isRequestToEnd(int number) {
  return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGXCPU ||
         number == SIGQUIT;
}

void *runWriter(void *) {
  while (sem_wait(&wakeWriter) != 0) {
  }
  if (int number = caughtSignal)
    writeLastWords((std::string("SIG") + sigabbrev_np(number)).c_str());
  areWordsWritten = true;
  return nullptr;
}

void onFatalSignal(int number) {
  // A handler of the program's may pass a request on to the one that it replaced, and go on.
  struct sigaction current{};
  sigaction(number, nullptr, &current);
  if (isRequestToEnd(number) && current.sa_handler != onFatalSignal)
    return;
  if (isRequestToEnd(number) && putsSignalsOff.load(std::memory_order_relaxed) &&
      signalPutOff.exchange(number) == 0)
    return;
  if (processWithWriter == getpid()) {
    caughtSignal = number;
    sem_post(&wakeWriter);
    for (int waited = 0; !areWordsWritten && waited < kMostWaitMilliseconds; ++waited)
      poll(nullptr, 0, 1);
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void startWriter() {
  sem_init(&wakeWriter, 0, 0);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, runWriter, nullptr) == 0) {
    pthread_detach(thread);
    processWithWriter = getpid();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

/// After pthread_exit in main, the process lasts as long as any thread does.
void endWriterWithMainThread() {
  auto endWriter = [](void *) {
    processWithWriter = 0;
    sem_post(&wakeWriter);
  };
  if (pthread_key_t key = 0; gettid() == getpid() && pthread_key_create(&key, endWriter) == 0)
    pthread_setspecific(key, &wakeWriter);
}

} // namespace

void catchFatalSignals(void (*write)(const char *ending)) {
  writeLastWords = write;
  startWriter();
  endWriterWithMainThread();
  for (int number : {SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGFPE,
                     SIGILL, SIGTRAP}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL)
      continue;
    action.sa_handler = onFatalSignal;
    action.sa_flags = SA_ONSTACK | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

void LastWordsLock::lock() FERRY_DYNAMIC_LOCKING {
  putsSignalsOff.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  lock_.lock();
}

void LastWordsLock::unlock() FERRY_DYNAMIC_LOCKING {
  lock_.unlock();
  std::atomic_signal_fence(std::memory_order_seq_cst);
  putsSignalsOff.store(false, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (int number = signalPutOff.load(std::memory_order_relaxed)) [[unlikely]] {
    signalPutOff = 0;
    std::raise(number);
  }
}

} // namespace ferry::profile

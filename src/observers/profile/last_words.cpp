#include "observers/profile/last_words.h"

#include "platform/signals.h"
#include "platform/thread.h"

#include <atomic>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <semaphore.h>
#include <string>

namespace ferry::profile {
namespace {

constexpr int kMostWaitMilliseconds = 5000;

constinit sem_t wakeWriter{};
void (*writeLastWords)(const char *) = nullptr;
constinit std::atomic<pid_t> processWithWriter{0};
constinit std::atomic<const char *> theEnding{nullptr};
constinit std::atomic<bool> areWordsWritten{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<bool> putsSignalsOff{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local std::atomic<int> signalPutOff{0};

void runWriter() {
  while (sem_wait(&wakeWriter) != 0) {
  }
  if (const char *ending = theEnding)
    writeLastWords(ending);
  areWordsWritten = true;
}

bool awaitLastWords(int number, bool isRequest) {
  if (isRequest && putsSignalsOff.load(std::memory_order_relaxed) &&
      signalPutOff.exchange(number) == 0)
    return false;
  if (processWithWriter == getpid()) {
    theEnding = nameOfFatalSignal(number);
    sem_post(&wakeWriter);
    for (int waited = 0; !areWordsWritten && waited < kMostWaitMilliseconds; ++waited)
      poll(nullptr, 0, 1);
  }
  return true;
}

void endWriter(void *) {
  processWithWriter = 0;
  sem_post(&wakeWriter);
}

} // namespace

void arrangeLastWords(void (*write)(const char *ending)) {
  writeLastWords = write;
  areWordsWritten = false;
  sem_init(&wakeWriter, 0, 0);
  if (!llvm::errorToBool(startThread("ferry-profile", [] { runWriter(); })))
    processWithWriter = getpid();
  // After pthread_exit in main, the process lasts as long as any thread does.
  if (isFirstThread())
    atThreadEnd<endWriter>(&wakeWriter);
  catchFatalSignals(awaitLastWords);
}

void sayLastWords(const char *ending) {
  if (processWithWriter != getpid())
    return writeLastWords(ending);
  theEnding = ending;
  sem_post(&wakeWriter);
  for (Backoff backoff; !areWordsWritten;)
    backoff.pause();
}

void LastWordsLock::abandon() {
  if (holder_ == &putsSignalsOff)
    holder_ = nullptr;
}

void LastWordsLock::lock() FERRY_DYNAMIC_LOCKING {
  putsSignalsOff.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  Backoff backoff;
  for (const void *none = nullptr; !holder_.compare_exchange_weak(none, &putsSignalsOff);
       none = nullptr)
    backoff.pause();
}

void LastWordsLock::unlock() FERRY_DYNAMIC_LOCKING {
  holder_.store(nullptr, std::memory_order_release);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  putsSignalsOff.store(false, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (int number = signalPutOff.load(std::memory_order_relaxed)) [[unlikely]] {
    signalPutOff = 0;
    std::raise(number);
  }
}

} // namespace ferry::profile

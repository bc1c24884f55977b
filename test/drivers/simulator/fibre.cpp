#include "test/drivers/simulator/fibre.h"

#include "llvm/Support/ErrorHandling.h"

#include <cstring>
#include <mutex>
#include <sys/mman.h>
#include <utility>

// The C library's contexts make a system call for each switch.
extern "C" void ferrySwitchStack(char **save, char *next);
asm(R"(
  .pushsection .text
ferrySwitchStack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace ferry::simulator {
namespace {

constexpr size_t kGuardBytes = 4096;

struct SlabPool {
  std::mutex mutex;
  std::vector<char *> unused;
};

// Never destroyed, because kernels run during exit.
SlabPool &slabPool() {
  static auto *pool = new SlabPool;
  return *pool;
}

} // namespace

Slab::Slab() {
  SlabPool &pool = slabPool();
  std::lock_guard lock(pool.mutex);
  if (!pool.unused.empty()) {
    begin_ = pool.unused.back();
    pool.unused.pop_back();
    return;
  }
  void *mapping = mmap(nullptr, kGuardBytes + kSize, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED || mprotect(mapping, kGuardBytes, PROT_NONE) != 0)
    llvm::reportFatalInternalError("no room for a simulated kernel");
  begin_ = static_cast<char *>(mapping) + kGuardBytes;
}

Slab::~Slab() {
  std::lock_guard lock(slabPool().mutex);
  slabPool().unused.push_back(begin_);
}

void Fibre::start(SharedStack &stack, void (*body)()) {
  struct FirstFrame {
    void *registers[6];
    void (*body)();
    void *caller;
  } frame{.body = body};
  stack_ = &stack;
  own_ = stack.memory.end() - sizeof frame;
  saved_.resize(sizeof frame);
  memcpy(saved_.data(), &frame, sizeof frame);
}

void Fibre::resume() {
  if (Fibre *last = std::exchange(stack_->occupant, this); last != this) {
    if (last)
      last->saved_.assign(last->own_, stack_->memory.end());
    memcpy(own_, saved_.data(), saved_.size());
  }
  ferrySwitchStack(&resumer_, own_);
}

void Fibre::suspend() { ferrySwitchStack(&own_, resumer_); }

void Fibre::finish() {
  stack_->occupant = nullptr;
  suspend();
  std::unreachable();
}

} // namespace ferry::simulator

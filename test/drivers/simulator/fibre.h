// Fibres that take turns on one stack. Each keeps a copy of its part while another runs, so as on a
// GPU, the address of a local variable means something else in each thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ferry::simulator {

// Memory above a guard page, from a pool that all threads share.
class Slab {
public:
  static constexpr size_t kSize = 8 << 20;

  Slab();
  ~Slab();
  Slab(const Slab &) = delete;

  char *begin() const { return begin_; }
  char *end() const { return begin_ + kSize; }
  bool holds(const void *address) const { return uintptr_t(address) - uintptr_t(begin_) < kSize; }

private:
  char *begin_;
};

class Fibre;

struct SharedStack {
  Slab memory;
  Fibre *occupant = nullptr;
};

class Fibre {
public:
  // Makes the next resume() call `body`. Its frame ends the chain of frames.
  void start(SharedStack &stack, void (*body)());
  void resume();
  // These return to the caller of resume(). `body` must end with finish().
  void suspend();
  [[noreturn]] void finish();

private:
  SharedStack *stack_ = nullptr;
  char *own_ = nullptr, *resumer_ = nullptr; // Stack pointers.
  std::vector<char> saved_;
};

} // namespace ferry::simulator

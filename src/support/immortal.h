// Global state is made on first use and never destroyed: calls arrive from destructors, and from
// threads that are still running at exit.
#pragma once

#include <cstddef>
#include <new>

namespace ferry {

/// The process's one T.
template <typename T> T &immortal() {
  alignas(T) static std::byte storage[sizeof(T)];
  static T *const instance = new (storage) T();
  return *instance;
}

} // namespace ferry

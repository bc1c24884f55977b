// Copies and fills as queued work. The caller holds the driver's lock.
#pragma once

#include "test/drivers/common/scheduler.h"

namespace ferry::fake {

// `rows` runs of `width` bytes, a pitch apart.
struct Rows {
  size_t width;
  size_t rows = 1;
  size_t toPitch = 0;
  size_t fromPitch = 0;

  size_t toExtent() const { return rows ? (rows - 1) * toPitch + width : 0; }
  size_t fromExtent() const { return rows ? (rows - 1) * fromPitch + width : 0; }
};

// Both read their source only when they run.
std::function<void()> copyAction(char *to, const char *from, Rows shape);
std::function<void()> fillAction(char *to, uint32_t value, size_t valueSize, size_t count);

} // namespace ferry::fake

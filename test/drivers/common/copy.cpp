#include "test/drivers/common/copy.h"

namespace ferry::fake {

std::function<void()> copyAction(char *to, const char *from, Rows shape) {
  return [=] {
    Unlocked unlocked;
    for (size_t row = 0; row < shape.rows; ++row)
      memmove(to + row * shape.toPitch, from + row * shape.fromPitch, shape.width);
  };
}

std::function<void()> fillAction(char *to, uint32_t value, size_t valueSize, size_t count) {
  return [=] {
    Unlocked unlocked;
    if (valueSize == 1)
      memset(to, int(value), count);
    else
      for (size_t i = 0; i < count; ++i)
        memcpy(to + i * valueSize, &value, valueSize);
  };
}

} // namespace ferry::fake

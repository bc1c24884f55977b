// The ol* functions that move bytes.
#pragma once

#include "api/offload/ordered_queue.h"

namespace ferry::ol {

Error olMemcpy(Optional<OrderedQueue> queue, Required<void *> destination,
               ListedDevice &destinationDevice, Required<const void *> source,
               ListedDevice &sourceDevice, size_t size);
Error olMemFill(Optional<OrderedQueue> queue, Required<void *> destination, Positive patternSize,
                Required<const void *> pattern, size_t size);

} // namespace ferry::ol

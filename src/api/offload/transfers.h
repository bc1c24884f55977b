// The ol* functions that move bytes.
#pragma once

#include "api/offload/ordered_queue.h"

namespace ferry::ol {

Error olMemcpy(Optional<OrderedQueue> queue, Required<void *> destination,
               ListedDevice &destinationDevice, Required<const void *> source,
               ListedDevice &sourceDevice, size_t size);
Error olMemFill(Optional<OrderedQueue> queue, Required<void *> destination, Positive patternSize,
                Required<const void *> pattern, size_t size);
Error olMemPrefetch(OrderedQueue &queue, size_t count, const void **pointers, const size_t *sizes,
                    ol_mem_migration_flags_t flags);

} // namespace ferry::ol

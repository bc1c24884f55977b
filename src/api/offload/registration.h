// The ol* functions that page-lock host memory. They use the devices' pinned maps, so OpenMP's
// copies gain from these locks, and these calls see OpenMP's. Thread-safe.
#pragma once

#include "api/offload/devices.h"

namespace ferry::ol {

/// Removes the users that this API added, and no others.
void unregisterAll();

Error olMemRegister(ListedDevice &listed, Required<void *> pointer, Positive size,
                    ol_memory_register_flags_t flags, Required<void **> out);
Error olMemUnregister(ListedDevice &listed, Required<void *> pointer,
                      ol_memory_register_flags_t flags);

} // namespace ferry::ol

// The ol* functions that launch kernels, and that say what a launch can have. Thread-safe.
#pragma once

#include "api/offload/programs.h"

namespace ferry::ol {

using LaunchSizes = Required<const ol_kernel_launch_size_args_t *>;

Error olLaunchKernel(Optional<OrderedQueue> queue, ListedDevice &listed, Symbol &symbol,
                     const void *arguments, size_t argumentsSize, LaunchSizes sizes);
Error olLaunchKernelWithArgs(Optional<OrderedQueue> queue, ListedDevice &listed, Symbol &symbol,
                             LaunchSizes sizes, const ol_kernel_launch_prop_t *properties,
                             size_t count, void **arguments, const size_t *argumentSizes);

Error olCalculateOptimalOccupancy(ListedDevice &listed, Symbol &symbol, size_t groupMemory,
                                  Required<size_t *> out);
Error olGetKernelMaxCooperativeGroupCount(ListedDevice &listed, Symbol &symbol, LaunchSizes sizes,
                                          Required<uint32_t *> out);

} // namespace ferry::ol

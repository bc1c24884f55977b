// Where errors end: each is reported once, here, by the entry point that the program called.
#pragma once

#include "activity/construct.h"
#include "runtime/device_list.h"

namespace ferry {

/// Prints the failure of a construct or routine, and aborts. A construct that has begun on a
/// device never falls back to the host, which would compute with stale data.
[[noreturn, gnu::cold]] void fail(Error error, const Construct &construct);

inline void failIf(Error error, const Construct &construct) {
  if (error) [[unlikely]]
    fail(std::move(error), construct);
}

template <typename T> T valueOrFail(Expected<T> result, const Construct &construct) {
  if (!result) [[unlikely]]
    fail(result.takeError(), construct);
  return std::move(*result);
}

/// For routines that can tell their caller: prints the failure, and returns -1 for it, or 0.
int reportStatus(Error error, const char *routine, const Construct &call);

/// The device that a routine names, or null for the host. A bad number is fatal.
inline OffloadDevice *routineDevice(int64_t number, Construct &call) {
  call.device = static_cast<int32_t>(number);
  OffloadDevice *device = valueOrFail(DeviceList::get(number), call);
  if (!device)
    call.device = kHostDevice;
  return device;
}

} // namespace ferry

/// The Construct of the routine in which this stands.
#define FERRY_THIS_CALL                                                                            \
  ::ferry::Construct { .returnAddress = __builtin_return_address(0) }

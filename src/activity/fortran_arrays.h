// flang maps an allocatable array as a descriptor, which has the array's name, and data, which has
// none. Users know only the array.
#pragma once

#include "activity/construct.h"
#include "support/address.h"

namespace ferry {

/// The name of the array whose data the construct maps from `begin`. Otherwise, `given`.
const char *nameForUser(const Construct &construct, HostAddress begin, const char *given);

/// Whether `begin` lies in a descriptor that the construct maps.
bool isInDescriptor(const Construct &construct, HostAddress begin);

} // namespace ferry

// Keeps a holding's Contents up to date, as far as the allowance goes.
#pragma once

#include "observers/check/ledger.h"

namespace ferry::check {

/// Of looking at so many bytes.
inline Cost costOfLooking(size_t bytes) { return Cost(2 + bytes / 1000); }

/// Whether to look at so many bytes at this run of the site.
bool isWorthLooking(Ledger &ledger, const Site &site, const void *subject, size_t bytes);
/// The same for a new holding, with all that its first copies cost.
bool isWorthMaking(Ledger &ledger, const Holding &holding);

/// Starts to follow the holding, unless it is too large. Returns whether it is followed.
bool follow(Holding &holding);
void stopFollowing(Ledger &ledger, Holding &holding);

// These do nothing for a holding that is not followed.
Contents::Change lookAtHost(Holding &holding, HostRange part);
Contents::Change lookAtDevice(Ledger &ledger, Holding &holding, HostRange part);
/// Takes in all that has happened to `part` unseen.
void catchUp(Ledger &ledger, Holding &holding, HostRange part);

} // namespace ferry::check

// Checks on the life of memory: how it is left and freed, and what is still there at exit.
#pragma once

#include "observers/check/ledger.h"

namespace ferry::check {

/// Checks a holding whose storage is about to go. Returns whether the device's changes are dropped
/// in a way that may be meant.
bool checkRelease(Ledger &ledger, Holding &holding);
void checkHostFree(Ledger &ledger, HostRange memory, const void *returnAddress);
void reportBadFree(Ledger &ledger, const Site &site, DeviceAddress address, llvm::StringRef why);
void reportLeaks(Ledger &ledger);

/// Reports and forgets its skippedUpload, unless the two copies agree by now.
void reportSkippedUpload(Holding &holding);
void reportOutside(const KernelSite &kernel, const Holding &holding, DeviceAddress address,
                   bool writes);
void reportUseAfterFree(const char *who, const Site &site, const char *verb, const Holding &freed,
                        DeviceAddress address);

} // namespace ferry::check

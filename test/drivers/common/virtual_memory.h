// Device memory at addresses that the caller chooses, in the four steps that both vendors have.
// A mapping fills a whole reservation, and is never undone. The caller holds the driver's lock.
#pragma once

#include "test/drivers/common/memory.h"

namespace ferry::fake {

// Elsewhere if `wanted` is taken. Null: out of addresses.
char *reserveAddresses(uintptr_t wanted, size_t size);
// 0: out of memory.
uint64_t createBacking(int device, size_t size);

// These return false for arguments that do not match the earlier steps.
bool mapBacking(const char *address, size_t size, uint64_t backing);
bool openMapping(char *address, size_t size, int device);
bool releaseBacking(uint64_t backing);
bool freeAddresses(char *address, size_t size);

} // namespace ferry::fake

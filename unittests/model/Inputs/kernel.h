// The one kernel of the generated programs. It carries out a list of accesses, and reports the
// bytes that it found. It is C, so that every kind of device can run it.
#pragma once

#include <stdint.h>

enum { kParameters = 4, kMostAccesses = 4, kMostAccessBytes = 32, kGlobalBytes = 32 };
enum { kThroughGlobal = -1, kNoPointer = -1 };

struct KernelAccess {
  int64_t parameter;     // Or kThroughGlobal.
  int64_t pointerOffset; // Of a pointer to follow first, or kNoPointer.
  int64_t offset;
  int64_t size;
  // Each byte becomes byte * keep + add.
  uint8_t keep, add, writes;
};

struct KernelPlan {
  int64_t count;
  struct KernelAccess accesses[kMostAccesses];
  uint8_t seen[kMostAccesses * kMostAccessBytes];
};

static inline void carryOut(struct KernelPlan *plan, const uint64_t *parameters, uint8_t *global) {
  uint8_t *seen = plan->seen;
  for (int64_t number = 0; number < plan->count; number++) {
    const struct KernelAccess *access = &plan->accesses[number];
    uint64_t base =
        access->parameter == kThroughGlobal ? (uint64_t)global : parameters[access->parameter];
    if (access->pointerOffset != kNoPointer)
      __builtin_memcpy(&base, (const void *)(base + access->pointerOffset), sizeof base);
    uint8_t *bytes = (uint8_t *)(base + access->offset);
    for (int64_t at = 0; at < access->size; at++) {
      *seen++ = bytes[at];
      if (access->writes)
        bytes[at] = (uint8_t)(bytes[at] * access->keep + access->add);
    }
  }
}

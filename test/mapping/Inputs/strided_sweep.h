// Runs the sections that strided_sweep.py generates, each in a process of its own, and prints for
// each whether the right bytes were copied, the update was refused, or it was wrong.
#pragma once

#include "../../bad_input/Inputs/refusals.h"

enum { kMostRanks = 4, kOnDevice = 1, kOnHost = 2, kWrongBytes = 3 };

struct Section {
  void (*update)(void);
  int isFrom, elementSize, rank;
  struct {
    int first, count, step, pitch;
  } dimensions[kMostRanks];
};

static char *object, *elements;
static size_t objectSize;

// `whole` is all that gets mapped, and `array` is the part of it that the section counts from.
__attribute__((noinline)) static void beforeMapping(void *whole, size_t size, void *array) {
  object = whole, objectSize = size, elements = array;
  memset(object, kOnDevice, objectSize);
}

__attribute__((noinline)) static void beforeUpdate(void) { memset(object, kOnHost, objectSize); }

static void markNamed(const struct Section *section, int rank, char *at, char value) {
  if (rank == section->rank) {
    memset(at, value, section->elementSize);
    return;
  }
  __auto_type dimension = section->dimensions[rank];
  for (int i = 0; i < dimension.count; i++)
    markNamed(section, rank + 1,
              at + (ptrdiff_t)(dimension.first + i * dimension.step) * dimension.pitch, value);
}

static const struct Section *current;
static char *before;

// An update to the device is seen by copying everything back, after this has been called.
__attribute__((noinline)) static void beforeUnmapping(void) {
  before = memcpy(malloc(objectSize), object, objectSize);
  memset(object, kOnDevice, objectSize);
}

__attribute__((noinline)) static void judge(void) {
  char *onHost = malloc(objectSize), *onDevice = malloc(objectSize);
  memset(onHost, kOnHost, objectSize);
  memset(onDevice, kOnDevice, objectSize);
  if (current->isFrom)
    markNamed(current, 0, onHost + (elements - object), kOnDevice);
  else
    markNamed(current, 0, onDevice + (elements - object), kOnHost);
  int isRight =
      memcmp(before, onHost, objectSize) == 0 && memcmp(object, onDevice, objectSize) == 0;
  _Exit(isRight ? 0 : kWrongBytes);
}

static const char *outcomeOf(const struct Section *section) {
  startCapture();
  pid_t child = fork();
  if (child == 0) {
    current = section;
    section->update();
  }
  int status = 0;
  waitpid(child, &status, 0);
  const char *said = endCapture();
  if (WIFEXITED(status))
    return WEXITSTATUS(status) == 0             ? "right"
           : WEXITSTATUS(status) == kWrongBytes ? "wrong"
                                                : "failed";
  return WTERMSIG(status) == SIGABRT && strstr(said, "cannot update the strided section")
             ? "refused"
             : "failed";
}

static void runSections(const struct Section *sections, size_t count) {
  for (size_t i = 0; i < count; i++) {
    puts(outcomeOf(&sections[i]));
    fflush(stdout);
  }
}

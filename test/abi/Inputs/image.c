// A CPU device image, with kernels in the forms of argument versions 3 and 5.
#include <stdint.h>
#include <string.h>

long counter = 100;

void addVersion3(void *environment, long *out, long addend) { *out = counter += addend; }

// In version 5, each element of `word` is the address of one argument, and the environment is last.
void addVersion5(void **word) { **(long **)word[0] = counter += *(long *)word[1]; }

void weighVersion5(void **word) {
  long *out = *(long **)word[0];
  for (int i = 1; i <= 20; i++)
    *out += i * *(long *)word[i];
}

// Copies out the private pointer or descriptor that it was given.
void revealVersion5(void **word) {
  memcpy(*(void **)word[0], *(void **)word[1], *(size_t *)word[2]);
}

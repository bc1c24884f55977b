// A CPU device image. In version 5 of the kernel arguments, each element of `word` is the address
// of one argument.
#include <string.h>

// Copies out the private pointer or descriptor that it was given.
void reveal(void **word) { memcpy(*(void **)word[0], *(void **)word[1], *(size_t *)word[2]); }

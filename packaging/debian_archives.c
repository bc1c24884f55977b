// The AArch64 tarball links Debian's build of LLVM, which names these two from a glibc after 2.28.
#include <stdint.h>
#include <sys/random.h>

#pragma GCC visibility push(hidden)

// "There may be several threads", which is always safe to assume.
char __libc_single_threaded = 0;

// For the names of temporary files.
uint32_t arc4random(void) {
  uint32_t number = 0;
  getentropy(&number, sizeof number);
  return number;
}

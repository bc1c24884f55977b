// Stands for the offload runtime of AMD's compilers, or for a program that they have built.
#include <stdio.h>

int ompx_get_team_procs(int device);
void __tgt_rtl_init(void);

#ifdef LIBRARY
int ompx_get_team_procs(int device) { return device; }
void __tgt_rtl_init(void) { puts("on AMD's runtime"); }
#else

#ifdef NAMES_AMD
__asm__(".ident \"AMD clang version 19.0.0git\"");
#endif

int main(void) {
  __tgt_rtl_init();
#ifdef CALLS_AMD
  return ompx_get_team_procs(0);
#endif
}
#endif

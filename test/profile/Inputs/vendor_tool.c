// Stands for the library of Nsight Systems, and for ROCTx.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

int roctxRangePushA(const char *name) { return printf("push %s\n", name); }
int roctxRangePop(void) { return puts("pop"); }

typedef void (*Slot)(void);

int InitializeInjectionNvtx2(const void *(*exportTable)(uint32_t)) {
  const struct {
    size_t size;
    int (*moduleTable)(int, Slot ***, unsigned *);
  } *callbacks = exportTable(1);
  Slot **core;
  unsigned size;
  if (callbacks->size < sizeof *callbacks || !callbacks->moduleTable(1, &core, &size) || size < 12)
    return 0;
  *core[9] = (Slot)roctxRangePushA;
  *core[11] = (Slot)roctxRangePop;
  return 1;
}

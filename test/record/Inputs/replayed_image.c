// One kernel, as clang 22 and clang 23 would give it to a CPU device.
long factor = 2, unused;

static void follow(long **memory) { *memory[0] *= factor; }

void followOf22(void *environment, long **memory) { follow(memory); }
void followOf23(long ***arguments[]) { follow(*arguments[0]); }

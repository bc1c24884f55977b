// A kernel whose arguments need padding, and a program that launches it.

extern "C" __global__ void combine(int *out, char hundreds, short tens, long ones) {
  *out = 100 * hundreds + 10 * tens + ones;
}

extern "C" void *llvm_omp_target_alloc_shared(unsigned long, int);
extern "C" int printf(const char *, ...);

int main() {
  auto *out = static_cast<int *>(llvm_omp_target_alloc_shared(sizeof(int), 0));
  combine<<<7, 64, 128>>>(out, 1, 2, 3);
  printf("result %d\n", *out);
}

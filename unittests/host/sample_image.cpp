// Kernels and variables for the CPU plugin's tests, linked with no special flags.
#include <cstdarg>
#include <cstdint>
#include <thread>

extern "C" int omp_get_device_num();
extern "C" int omp_get_initial_device_();
extern "C" void *__llvm_omp_indirect_call_lookup(void *);

/// g++ makes this a unique symbol, which the loader would share among all copies and never unload.
inline int launches = 0;

extern "C" {

/// The C library has one too.
int opterr = 41;
extern const int constant;
const int constant = 7;
int numberInConstructor = omp_get_device_num();

void count(int *result) { *result = ++launches + opterr; }

void identify(int *numbers) {
  std::thread([=] { numbers[0] = omp_get_device_num(); }).join();
  numbers[1] = omp_get_initial_device_();
}

void weigh(void *, uint64_t *sum, uint64_t count, ...) {
  va_list words;
  va_start(words, count);
  for (uint64_t position = 1; position <= count; ++position)
    *sum += position * va_arg(words, uint64_t);
  va_end(words);
}

void storeThroughAddresses(void **arguments) {
  **static_cast<int **>(arguments[0]) = *static_cast<int *>(arguments[1]);
}

void translate(void **function) { *function = __llvm_omp_indirect_call_lookup(*function); }
}

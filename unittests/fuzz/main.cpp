// usage: fuzz --NAME [LIBFUZZER_ARGUMENT...]
#include "fuzzers.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

namespace ferry::fuzz {
namespace {

constexpr size_t kLongestInput = size_t{1} << 20;
constexpr size_t kGuardSize = size_t{1} << 30;
void (*chosen)(llvm::StringRef) = nullptr;

char *reserveBeforeGuard() {
  void *memory = mmap(nullptr, kLongestInput + kGuardSize, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  FUZZ_CHECK(memory != MAP_FAILED && mprotect(memory, kLongestInput, PROT_READ | PROT_WRITE) == 0);
  ASAN_POISON_MEMORY_REGION(memory, kLongestInput);
  return static_cast<char *>(memory) + kLongestInput;
}

} // namespace

llvm::StringRef copyToPageEnd(llvm::StringRef bytes, size_t alignment) {
  static char *const end = reserveBeforeGuard();
  static char *begin = end;
  ASAN_POISON_MEMORY_REGION(begin, end - begin);
  FUZZ_CHECK(bytes.size() <= kLongestInput);
  begin = end - llvm::alignTo(bytes.size(), alignment);
  ASAN_UNPOISON_MEMORY_REGION(begin, bytes.size());
  std::ranges::copy(bytes, begin);
  return {begin, bytes.size()};
}

} // namespace ferry::fuzz

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(int *count, char ***arguments) {
  using namespace ferry::fuzz;
  chosen = llvm::StringSwitch<decltype(chosen)>(*count > 1 ? (*arguments)[1] : "")
               .Case("--images", images)
               .Case("--entries", entries)
               .Case("--text", text)
               .Case("--strided", strided)
               .Case("--profiles", profiles)
               .Case("--records", records)
               .Default(nullptr);
  if (!chosen) {
    std::fputs(
        "The first argument is --images, --entries, --text, --strided, --profiles or --records.\n",
        stderr);
    std::_Exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  ferry::fuzz::chosen({reinterpret_cast<const char *>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)

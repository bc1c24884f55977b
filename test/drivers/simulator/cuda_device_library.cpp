// printf, assert and malloc, which the CUDA driver supplies. Its free is the host's here.
#include "test/drivers/simulator/instructions.h"

#include <cstdio>
#include <cstring>

namespace ferry::simulator {
namespace {

// The arguments lie one after another, each at its own alignment.
struct PackedArguments {
  template <class T> T next() {
    offset = (offset + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    T value;
    memcpy(&value, bytes + std::exchange(offset, offset + sizeof(T)), sizeof(T));
    ++count;
    return value;
  }

  const char *bytes;
  size_t offset = 0;
  int count = 0;
};

void printConversion(std::string_view written, PackedArguments &arguments) {
  std::string conversion;
  for (char each : written)
    conversion += each == '*' ? std::to_string(arguments.next<int>()) : std::string(1, each);
  if (strchr("fFeEgGaA", conversion.back()))
    printf(conversion.c_str(), arguments.next<double>());
  else if (conversion.find_first_of("lzjtps") != conversion.npos)
    printf(conversion.c_str(), arguments.next<uint64_t>());
  else
    printf(conversion.c_str(), arguments.next<int>());
}

// Returns the number of arguments, as CUDA's does.
int printOnDevice(const char *format, const char *bytes) {
  PackedArguments arguments{bytes};
  flockfile(stdout);
  for (std::string_view rest = format; !rest.empty();) {
    size_t last = rest.front() == '%' ? rest.find_first_of("%diouxXcpsfFeEgGaA", 1) : rest.npos;
    if (last == rest.npos || rest[last] == '%')
      putchar(rest.front());
    else
      printConversion(rest.substr(0, last + 1), arguments);
    rest.remove_prefix(last == rest.npos ? 1 : last + 1);
  }
  funlockfile(stdout);
  return arguments.count;
}

void failAssertion(const char *text, const char *file, uint32_t line, const char *function) {
  self().fail({Failure::Assertion,
               llvm::formatv("{}:{}: {}: Assertion `{}` failed.", file, line, function, text)});
}

// Blocks are not added up, so only one that is larger than the whole heap fails.
void *allocateOnDevice(uint64_t size) {
  return size > ownGrid().heapBytes ? nullptr : malloc(size);
}

} // namespace

void addCudaDeviceLibrary(InstructionSet &set) {
  set.insert(
      {{"vprintf", printOnDevice}, {"__assertfail", failAssertion}, {"malloc", allocateOnDevice}});
}

} // namespace ferry::simulator

// A GPU image's own code, retargeted to x86 by tools/simulated_code.py.
//
// The fake loads it by hand. Unlike the dynamic loader, that gives each device a copy of its own
// whose variables the host cannot touch, and leaves constructors to the image's init kernel.
#pragma once

#include "test/drivers/common/elf_file.h"
#include "test/drivers/common/memory.h"

#include <map>
#include <memory>

namespace ferry::fake {

// The bytes of the code of `image`, or nothing. Needs no lock.
std::string findCode(const ElfFile &image, std::span<const std::string> kernelNames);

class Code {
public:
  // The caller holds the driver's lock, which is released while libraries are searched.
  Code(const std::string &bytes, int device);
  ~Code();
  Code(const Code &) = delete;

  char *symbol(std::string_view name) const;
  Block *memory() const { return memory_; }

private:
  void mapSegments(const ElfFile &file, int device);
  void relocate(const ElfFile &file, const std::vector<void *> &imports);
  void protect(const ElfFile &file);

  Block *memory_ = nullptr;
  std::map<std::string, uint64_t, std::less<>> offsets_;
};

} // namespace ferry::fake

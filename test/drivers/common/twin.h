// The x86 image that a program carries beside its GPU image, and that runs in its place.
//
// The fake loads it by hand. Unlike the dynamic loader, that gives each device a copy of its own
// whose globals the host cannot touch, and leaves constructors to the image's init kernel.
#pragma once

#include "test/drivers/common/elf_file.h"
#include "test/drivers/common/memory.h"

#include <map>
#include <memory>

namespace ferry::fake {

// The bytes of the twin of `image`, or nothing. Call it without the driver's lock.
std::string findTwin(std::string_view image, const std::vector<std::string> &kernelNames);

class Twin {
public:
  // The caller holds the driver's lock, which is released while libraries are searched.
  Twin(const std::string &bytes, int device);
  ~Twin();
  Twin(const Twin &) = delete;

  char *symbol(std::string_view name) const;
  Block *memory() const { return memory_; }

  // These run the twin's code, so they belong inside a kernel.
  void construct();
  void destruct();
  void addDestructor(void (*function)(void *), void *argument);

private:
  std::vector<void *> resolveImports(const ElfFile &file);
  void mapSegments(const ElfFile &file, int device);
  void relocate(const ElfFile &file, const std::vector<void *> &imports);
  void protect(const ElfFile &file);

  using Function = void (*)();
  Block *memory_ = nullptr;
  std::map<std::string, uint64_t, std::less<>> offsets_;
  std::span<Function> constructors_, destructors_;
  std::vector<std::pair<void (*)(void *), void *>> objectDestructors_;
};

} // namespace ferry::fake

#include "observers/check/report/code_places.h"

#include "platform/module_imports.h"
#include "platform/source_lines.h"
#include "support/error.h"
#include "support/immortal.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Path.h"

#include <map>

namespace ferry::check {
namespace {

/// For each instruction: its place, and then those of the calls that were inlined on the way.
struct KnownPlaces : std::map<const void *, std::vector<CodePlace>> {};

bool isNamedAs(llvm::StringRef path, std::initializer_list<const char *> prefixes) {
  llvm::StringRef name = llvm::sys::path::filename(path);
  return llvm::any_of(prefixes, [&](const char *prefix) { return name.starts_with(prefix); });
}

void lookUp(const link_map &module, llvm::ArrayRef<const void *> instructions) {
  const auto offsets = llvm::map_to_vector(instructions, [&](const void *instruction) {
    return uint64_t{HostAddress(instruction).value() - module.l_addr};
  });
  const llvm::StringRef name =
      isCpuImage(module.l_name)
          ? "image"
          : llvm::sys::path::filename(*module.l_name ? module.l_name : program_invocation_name);
  for (auto [instruction, offset, lines] :
       llvm::zip(instructions, offsets, findSourceLines(module.l_name, offsets)))
    for (const SourceLine &line : lines)
      immortal<KnownPlaces>()[instruction].emplace_back(
          line.line != 0 ? line.file : format("{0}+{1:x}", name, offset), line.line, 0,
          line.function);
}

void lookUp(llvm::ArrayRef<const void *> instructions) {
  std::map<const link_map *, std::vector<const void *>> unknown;
  for (const void *instruction : instructions)
    if (immortal<KnownPlaces>().try_emplace(instruction).second)
      unknown[linkMapOf(instruction)].push_back(instruction);
  for (const auto &[module, each] : unknown)
    if (module)
      lookUp(*module, each);
}

} // namespace

std::string CodePlace::describe() const {
  std::string text = llvm::sys::path::filename(file).str();
  for (unsigned number : {line, column})
    text += number == 0 ? "" : format(":{0}", number);
  return text;
}

CodePlace placeOfCode(const void *instruction) {
  lookUp(instruction);
  const std::vector<CodePlace> &places = immortal<KnownPlaces>()[instruction];
  return places.empty() ? CodePlace{hex(HostAddress(instruction))} : places.front();
}

std::vector<CodePlace> placesOf(const CallStack &stack) {
  std::vector<const void *> own;
  for (const CallStack::Frame &frame : stack.frames())
    if (const link_map *module = linkMapOf(frame.code);
        module && !isFerryCode(frame.code) && !isCLibrary(module->l_name) &&
        !isNamedAs(module->l_name, {"libomp.", "ld-linux"}))
      own.push_back(frame.code);
  lookUp(own);
  std::vector<CodePlace> places;
  for (const void *instruction : own)
    llvm::append_range(places, immortal<KnownPlaces>()[instruction]);
  if (!places.empty() && places.back().function == "_start")
    places.pop_back();
  return places;
}

void forgetCodePlaces() { immortal<KnownPlaces>().clear(); }

const void *outsideCLibrary(const CallStack &stack) {
  for (const CallStack::Frame &frame : stack.frames())
    if (const link_map *module = linkMapOf(frame.code); !module || !isCLibrary(module->l_name))
      return frame.code;
  return nullptr;
}

bool isCLibrary(llvm::StringRef path) {
  return isNamedAs(path, {"libc.", "libc-", "libclang_rt.", "libasan.", "libtsan."});
}

bool isFerryCode(const void *instruction) {
  return linkMapOf(instruction) == linkMapOf(reinterpret_cast<const void *>(&isFerryCode));
}

bool isCpuImage(llvm::StringRef path) { return path.starts_with("/proc/"); }

bool isKernelCode(const void *instruction) {
  const link_map *module = linkMapOf(instruction);
  return module && isCpuImage(module->l_name);
}

} // namespace ferry::check

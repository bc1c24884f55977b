#include "observers/check/host_extents.h"

#include "observers/check/host_blocks.h"
#include "platform/elf_variables.h"
#include "platform/module.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/MemoryBuffer.h"

namespace ferry::check {
namespace {

Error forEachVariable(const Module &module,
                      llvm::function_ref<void(HostRange, llvm::StringRef)> visit) {
  FERRY_TRY_ASSIGN(auto bytes,
                   llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(
                       module.isProgram ? "/proc/self/exe" : module.path, false, false)));
  return forEachElfVariable(bytes->getBuffer(), [&](const ElfVariable &variable) {
    visit(HostRange::ofSize(HostAddress(module.loadBias + variable.address), variable.size),
          variable.name);
  });
}

} // namespace

std::optional<HostExtents::Extent> HostExtents::exceededVariable(HostRange section) {
  const Module module = moduleOf(section.begin.pointer());
  if (module.memory.empty())
    return std::nullopt;
  auto [entry, isNew] = variables_.try_emplace(module.memory.begin);
  std::vector<Extent> &variables = entry->second;
  auto beginOf = [](const Extent &extent) { return extent.memory.begin; };
  if (isNew) {
    // A module whose file cannot be read has no variables to go by.
    llvm::consumeError(forEachVariable(module, [&](HostRange memory, llvm::StringRef name) {
      variables.emplace_back(memory, name.str());
    }));
    std::ranges::sort(variables, {}, [](const Extent &extent) {
      return std::pair(extent.memory.begin, extent.memory.end);
    });
  }
  const auto after = std::ranges::upper_bound(variables, section.begin, {}, beginOf);
  if (after == variables.begin() || !after[-1].memory.contains(section.begin) ||
      after[-1].memory.contains(section))
    return std::nullopt;
  return Extent{after[-1].memory,
                format("the variable '{0}' of {1} bytes", llvm::demangle(after[-1].description),
                       after[-1].memory.size())};
}

void HostExtents::check(const Holding &holding) {
  const HostRange section = holding.home;
  std::optional<Extent> exceeded;
  if (std::optional<HostBlock> block = hostBlockOver(section)) {
    if (!block->memory.contains(section) && isNew({Mistake::OutsideHostBlock, holding.key()}))
      exceeded = {block->memory, format("the {0} bytes allocated {1}", block->memory.size(),
                                        Site{nullptr, block->returnAddress}.describe())};
  } else if (allowance_.claim(holding.madeAt.returnAddress, HostAddress(holding.name).value(),
                              Cost(10)) != 0 &&
             !(exceeded = exceededVariable(section))) {
    if (std::optional<CallStack::Frame> caller = presentStack().callerOfHolder(section.begin);
        caller && section.end > caller->bottom)
      exceeded = {{section.begin, caller->bottom}, "its stack frame"};
  }
  if (!exceeded)
    return;
  const bool isBefore = section.begin < exceeded->memory.begin;
  report(
      {Mistake::OutsideHostBlock, holding.key(), holding.madeAt, holding.name},
      format("{0} {1} {2} bytes {3} of {4}", holding.describe(), isBefore ? "begins" : "reaches",
             isBefore ? exceeded->memory.begin - section.begin : section.end - exceeded->memory.end,
             isBefore ? "before the start" : "past the end", exceeded->description),
      {"copies of it read and overwrite other host data; a section is [first:length], in "
       "elements"});
}

} // namespace ferry::check

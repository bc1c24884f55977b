#include "observers/record/snapshot.h"

#include "observers/record/relocation.h"
#include "platform/elf_variables.h"
#include "platform/module.h"
#include "platform/peek.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace ferry::record {
namespace {

/// Whether it is the program's, and can change.
bool isProgramsState(const ElfVariable &variable) {
  const llvm::StringRef name = variable.name, section = variable.section;
  return variable.isInWritableSection && !section.starts_with(".data.rel.ro") &&
         !section.contains("shared") && !name.starts_with("__") && !name.starts_with(".") &&
         !name.starts_with("DW.ref.") && !name.contains("ompx") && !name.contains("__llvm_libc");
}

} // namespace

void Blocks::noteBase(DeviceAddress section, DeviceAddress base) {
  sectionsAndBases_.emplace(section, base);
  basesAndSections_.emplace(base, section);
}

void Blocks::forgetBases(DeviceRange sections) {
  for (auto each = sectionsAndBases_.lower_bound({sections.begin, {}});
       each != sectionsAndBases_.end() && each->first < sections.end;
       each = sectionsAndBases_.erase(each))
    basesAndSections_.erase({each->second, each->first});
}

const Memory *Blocks::around(DeviceAddress pointer) const {
  const auto after = byBegin_.upper_bound(pointer);
  return after != byBegin_.begin() && pointer <= std::prev(after)->second.range.end
             ? &std::prev(after)->second
             : nullptr;
}

llvm::SmallVector<const Memory *, 2> Blocks::ledToBy(DeviceAddress pointer) const {
  llvm::SmallVector<const Memory *, 2> found{around(pointer)};
  for (auto each = basesAndSections_.lower_bound({pointer, {}});
       each != basesAndSections_.end() && each->first == pointer; ++each)
    found.push_back(around(each->second));
  llvm::erase(found, nullptr);
  return found;
}

std::vector<DeviceAddress> Blocks::basesOf(DeviceRange block) const {
  std::vector<DeviceAddress> bases;
  for (auto each = sectionsAndBases_.lower_bound({block.begin, {}});
       each != sectionsAndBases_.end() && each->first < block.end; ++each)
    bases.push_back(each->second);
  return bases;
}

void Snapshot::addVariables(Image &image, llvm::StringRef imageBytes, const Blocks &blocks) {
  auto add = [&](llvm::StringRef name, bool canChange, bool isOwn = true) {
    if (!canChange && !record_.anchor.empty())
      return;
    std::optional<DeviceRange> range = llvm::expectedToOptional(image.findGlobal(name));
    if (!range && canChange && isOwn)
      record_.hiddenVariables.push_back(name.str());
    if (!range || range->empty())
      return;
    if (record_.anchor.empty()) {
      record_.anchor = name;
      record_.anchorAddress = range->begin;
    }
    if (canChange)
      if (auto [entry, isNew] = reached_.try_emplace(range->begin, name.str(), true, *range); isNew)
        unsaved_.push_back(&entry->second);
  };
  // Those that the host cannot name are in no table of Ferry's. PTX and bitcode list none.
  llvm::consumeError(forEachElfVariable(imageBytes, [&](const ElfVariable &variable) {
    add(variable.name, isProgramsState(variable));
  }));
  for (const Memory &block : llvm::make_second_range(blocks.all()))
    if (block.isGlobal)
      add(block.name, true, false);
}

void Snapshot::follow(uint64_t word, const Blocks &blocks, const std::string &holder) {
  constexpr uint64_t kLowestAddress = 0x10000;
  const DeviceAddress pointer(word);
  if (word < kLowestAddress || word >= cpu::kEndOfUserAddresses)
    return;
  const auto found = blocks.ledToBy(pointer);
  auto reach = [&](const Memory &block) {
    if (!block.isGlobal)
      if (auto [entry, isNew] = reached_.try_emplace(block.range.begin, block); isNew)
        unsaved_.push_back(&entry->second);
  };
  for (const Memory *block : found)
    reach(*block);
  // Code that counts from 1 keeps a pointer to just before its block.
  constexpr size_t kElement = 16, kRow = 64UZ << 10;
  if (auto next = blocks.all().upper_bound(pointer);
      next != blocks.all().end() && next->first - pointer <= (found.empty() ? kRow : kElement))
    reach(next->second);
  if (!found.empty() || probesLeft_ == 0 || record_.imageRange.contains(pointer))
    return;
  if (auto after = reached_.upper_bound(pointer);
      after != reached_.begin() && std::prev(after)->second.range.contains(pointer))
    return;
  // The pointer of a `link` variable is left dangling when that is unmapped.
  if (llvm::StringRef(holder).ends_with("_decl_tgt_ref_ptr") &&
      moduleOf(pointer.pointer()).memory.empty())
    return;
  if (!llvm::is_contained(record_.hostMemory, holder)) {
    --probesLeft_;
    if (!peekPrefix(HostRange::ofSize(HostAddress(word), 1)).empty())
      record_.hostMemory.push_back(holder);
  }
}

Expected<Pieces> Snapshot::save(DeviceRange range, llvm::function_ref<void(uint64_t)> visitWord) {
  Pieces pieces;
  std::vector<uint8_t> bytes;
  for (DeviceAddress at = range.begin; at < range.end; at = at + kPieceSize) {
    bytes.resize(std::min(kPieceSize, range.end - at));
    FERRY_TRY(copier_.read(bytes.data(), DeviceRange::ofSize(at, bytes.size())));
    if (visitWord)
      forEachWord(bytes, at, visitWord);
    FERRY_TRY(folder_.addPiece(bytes).moveInto(pieces.emplace_back()));
  }
  return pieces;
}

Error Snapshot::saveBefore(Image &image, llvm::StringRef imageBytes, const Blocks &blocks,
                           llvm::ArrayRef<DeviceAddress> mapped) {
  record_.imageSize = imageBytes.size();
  for (size_t at = 0; at < imageBytes.size(); at += kPieceSize)
    FERRY_TRY(folder_.addPiece(llvm::arrayRefFromStringRef(imageBytes.substr(at, kPieceSize)))
                  .moveInto(record_.image.emplace_back()));
  addVariables(image, imageBytes, blocks);
  // Its functions, virtual tables and strings may be pointed to as well.
  if (const DeviceRange extent = device_.imageAround(record_.anchorAddress);
      record_.anchorAddress && extent.contains(record_.anchorAddress))
    record_.imageRange = extent;

  for (DeviceAddress mapping : mapped)
    follow(mapping.value(), blocks, "a mapping");
  for (auto [index, word] : llvm::enumerate(record_.words))
    follow(word, blocks, format("argument {0}", index + 1));
  while (!unsaved_.empty()) {
    Memory &memory = *unsaved_.back();
    unsaved_.pop_back();
    memory.bases = blocks.basesOf(memory.range);
    const std::string holder = "a pointer in " + memory.name;
    FERRY_TRY_ASSIGN(memory.before,
                     save(memory.range, [&](uint64_t word) { follow(word, blocks, holder); }));
  }
  for (Memory &memory : llvm::make_second_range(reached_)) {
    memory.after = memory.before;
    // Two symbols may name parts of one variable.
    if (record_.memory.empty() || record_.memory.back().range.end <= memory.range.begin)
      record_.memory.push_back(std::move(memory));
  }
  return Error::success();
}

Error Snapshot::saveAfter() {
  for (Memory &memory : record_.memory)
    FERRY_TRY(save(memory.range, nullptr).moveInto(memory.after));
  return Error::success();
}

} // namespace ferry::record

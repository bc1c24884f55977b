#include "observers/record/snapshot.h"

#include "observers/record/relocation.h"
#include "platform/module.h"
#include "platform/peek.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"

namespace ferry::record {
namespace {

/// Visits all of an ELF image's variables, and says which are the program's and can change. Those
/// that the host cannot name are in no table of Ferry's.
Error forEachVariable(llvm::StringRef image,
                      llvm::function_ref<void(llvm::StringRef, bool)> visit) {
  using namespace llvm::ELF;
  FERRY_TRY_ASSIGN(auto file, llvm::object::ELF64LEFile::create(image));
  FERRY_TRY_ASSIGN(auto sections, file.sections());
  for (const auto &table : sections) {
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM)
      continue;
    FERRY_TRY_ASSIGN(auto symbols, file.symbols(&table));
    FERRY_TRY_ASSIGN(llvm::StringRef names, file.getStringTableForSymtab(table, sections));
    for (const auto &symbol : symbols) {
      if (symbol.getType() != STT_OBJECT || symbol.st_size == 0 || symbol.isUndefined() ||
          symbol.st_shndx >= sections.size())
        continue;
      FERRY_TRY_ASSIGN(llvm::StringRef section, file.getSectionName(sections[symbol.st_shndx]));
      const llvm::StringRef name = names.substr(symbol.st_name).split('\0').first;
      visit(name, (sections[symbol.st_shndx].sh_flags & SHF_WRITE) != 0 &&
                      !section.starts_with(".data.rel.ro") && !section.contains("shared") &&
                      !name.starts_with("__") && !name.starts_with(".") && !name.contains("ompx") &&
                      !name.contains("__llvm_libc"));
    }
  }
  return Error::success();
}

} // namespace

void Blocks::add(Memory block) {
  const auto base = baseByBegin_.find(block.range.begin);
  block.base = base == baseByBegin_.end() ? block.range.begin : base->second;
  byBegin_[block.range.begin] = std::move(block);
}

void Blocks::remove(DeviceAddress begin) {
  byBegin_.erase(begin);
  if (auto base = baseByBegin_.extract(begin))
    basesAndBegins_.erase({base.mapped(), begin});
}

void Blocks::noteBase(DeviceAddress begin, DeviceAddress base) {
  if (base >= begin || !baseByBegin_.emplace(begin, base).second)
    return;
  basesAndBegins_.emplace(base, begin);
  if (auto block = byBegin_.find(begin); block != byBegin_.end())
    block->second.base = base;
}

const Memory *Blocks::find(DeviceAddress pointer) const {
  auto after = byBegin_.upper_bound(pointer);
  auto based = basesAndBegins_.lower_bound({pointer, {}});
  if (based != basesAndBegins_.end() && based->first == pointer && byBegin_.contains(based->second))
    return &byBegin_.at(based->second);
  return after != byBegin_.begin() && pointer <= std::prev(after)->second.range.end
             ? &std::prev(after)->second
             : nullptr;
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
      if (auto [entry, isNew] =
              reached_.try_emplace(range->begin, name.str(), true, *range, range->begin);
          isNew)
        unsaved_.push_back(&entry->second);
  };
  // PTX and bitcode have no such table.
  llvm::consumeError(forEachVariable(imageBytes, add));
  for (const Memory &block : llvm::make_second_range(blocks.all()))
    if (block.isGlobal)
      add(block.name, true, false);
}

void Snapshot::follow(uint64_t word, const Blocks &blocks, const std::string &holder) {
  constexpr uint64_t kLowestAddress = 0x10000;
  const DeviceAddress pointer(word);
  if (word < kLowestAddress || word >= cpu::kEndOfUserAddresses ||
      record_.imageRange.contains(pointer))
    return;
  if (auto after = reached_.upper_bound(pointer); after != reached_.begin() &&
                                                  std::prev(after)->second.isGlobal &&
                                                  std::prev(after)->second.range.contains(pointer))
    return;
  const Memory *block = blocks.find(pointer);
  if (block && !block->isGlobal) {
    if (auto [entry, isNew] = reached_.try_emplace(block->range.begin, *block); isNew)
      unsaved_.push_back(&entry->second);
  } else if (!block && probesLeft_ != 0 && !llvm::is_contained(record_.hostMemory, holder)) {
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
  if (const HostRange module = moduleOf(record_.anchorAddress.pointer()).memory; isInProcess_)
    record_.imageRange = {DeviceAddress(module.begin.value()), DeviceAddress(module.end.value())};

  for (DeviceAddress mapping : mapped)
    follow(mapping.value(), blocks, "a mapping");
  for (auto [index, word] : llvm::enumerate(record_.words))
    follow(word, blocks, format("argument {0}", index + 1));
  while (!unsaved_.empty()) {
    Memory &memory = *unsaved_.back();
    unsaved_.pop_back();
    const std::string holder = "a pointer in " + memory.name;
    FERRY_TRY_ASSIGN(memory.before,
                     save(memory.range, [&](uint64_t word) { follow(word, blocks, holder); }));
  }
  return Error::success();
}

Error Snapshot::saveAfter() {
  for (Memory &memory : llvm::make_second_range(reached_)) {
    FERRY_TRY_ASSIGN(memory.after, save(memory.range, nullptr));
    // Two symbols may name parts of one variable.
    if (record_.memory.empty() || record_.memory.back().range.end <= memory.range.begin)
      record_.memory.push_back(std::move(memory));
  }
  return Error::success();
}

} // namespace ferry::record

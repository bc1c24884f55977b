#include "observers/check/host_pointers.h"

#include "platform/cpu/cpu.h"

#include <cstring>

namespace ferry::check {
namespace {

/// The writable memory of the process, but for files in memory.
std::vector<HostRange> readHostMemoryMap() {
  std::vector<HostRange> regions;
  std::unique_ptr<FILE, int (*)(FILE *)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
  std::array<char, PATH_MAX + 128> text{};
  while (maps && std::fgets(text.data(), text.size(), maps.get())) {
    llvm::StringRef line(text.data());
    uint64_t begin = 0;
    uint64_t end = 0;
    if (line.consumeInteger(16, begin) || !line.consume_front("-") || line.consumeInteger(16, end))
      continue;
    if (line.starts_with(" rw") && !line.contains("/memfd:"))
      regions.push_back({HostAddress(begin), HostAddress(end)});
  }
  return regions;
}

/// Visits the aligned words near the start of `part` that could be pointers on the device, and says
/// whether the host has sent them so.
void forEachPointer(const Holding &holding, HostRange part,
                    llvm::function_ref<void(HostAddress, uint64_t, bool isSent)> visit) {
  constexpr uint64_t kLowest = 0x10000;
  constexpr size_t kMostScanned = 1UZ << 20;
  part = part.intersect(HostRange::ofSize(part.begin, kMostScanned));
  for (HostAddress at = part.begin + -part.begin.value() % kWordSize; at + kWordSize <= part.end;
       at = at + kWordSize) {
    uint64_t word = 0;
    std::memcpy(&word, holding.contents->lastSeen(Side::Device, at), sizeof word);
    if (word >= kLowest && word < cpu::kEndOfUserAddresses)
      visit(at, word,
            std::memcmp(holding.contents->lastSeen(Side::Host, at), &word, sizeof word) == 0);
  }
}

} // namespace

void HostPointers::notePromised(HostRange range) {
  if (!llvm::is_contained(promised_, range))
    promised_.push_back(range);
}

void HostPointers::noteDownload(const Holding &holding, HostRange part) {
  forEachPointer(holding, part, [&](HostAddress, uint64_t word, bool isSent) {
    constexpr size_t kMostRemembered = 1 << 20;
    if (!isSent && devicePointers_.size() < kMostRemembered)
      devicePointers_.insert(word);
  });
}

std::vector<Suspect> HostPointers::findSuspects(const Region &region,
                                                llvm::MutableArrayRef<uint64_t> arguments,
                                                const DeviceMemory &memory,
                                                llvm::ArrayRef<Holding *> used) {
  if (memory.sharesHostMemory || !isNew({Mistake::UnmappedData, region.kernel.site.key()}))
    return {};
  std::optional<std::vector<HostRange>> hostMemory;
  auto isHostData = [&](uint64_t word) {
    HostAddress address(word);
    if (!hostMemory)
      hostMemory = readHostMemoryMap();
    auto found =
        llvm::partition_point(*hostMemory, [&](HostRange each) { return each.end <= address; });
    if (found == hostMemory->end() || !found->contains(address))
      return false;
    // A GPU's C library has streams of these names too.
    return !llvm::is_contained({stdin, stdout, stderr}, address.pointer<FILE>()) &&
           !ledger_.inventory.liveAt(DeviceAddress(word)) &&
           ledger_.guarded.liveBlockAt(DeviceAddress(word)).empty() &&
           !devicePointers_.contains(word) && !isKernelCode(address.pointer()) &&
           llvm::none_of(promised_, [&](HostRange each) { return each.contains(address); }) &&
           !memory.isPinned(address);
  };

  std::vector<Suspect> suspects;
  for (uint64_t &word : arguments)
    if (auto named = region.unmapped.find(word); named != region.unmapped.end() && isHostData(word))
      suspects.push_back({&word, word, nullptr, named->second});
  if (!memory.isInProcess)
    return suspects;

  // Only words that are still as the host sent them: the kernels' own pointers are theirs to use.
  constexpr size_t kMostSuspects = 1 << 16;
  for (const Holding *holding : used)
    if (holding->contents && holding->use != Storage::Use::Global)
      forEachPointer(*holding, holding->home, [&](HostAddress cell, uint64_t word, bool isSent) {
        if (suspects.size() < kMostSuspects && isSent && isHostData(word))
          suspects.push_back(
              {holding->onDevice(cell).pointer<uint64_t>(), word, holding, holding->name});
      });
  return suspects;
}

void HostPointers::reportSuspect(const KernelSite &kernel, const Suspect &suspect,
                                 bool isFollowed) {
  const Holding *holder = suspect.holder;
  std::vector<std::string> notes;
  if (const Holding *mapped = ledger_.inventory.mappingOver(
          {HostAddress(suspect.value), HostAddress(suspect.value + 1)}))
    notes.push_back(
        format("that data is mapped on device {0} as {1}, but this pointer was not translated",
               mapped->deviceNumber, mapped->describe()));
  if (holder)
    notes.emplace_back("mapping a struct or array does not map what its pointers point to; add a "
                       "section such as map(s.p[0:n]), or declare a mapper");
  else
    notes.push_back(format(
        "a pointer brings no data along; add map({0}[0:n]), or map it earlier for this device",
        llvm::StringRef(*suspect.name).starts_with("'") ? llvm::StringRef(*suspect.name).trim('\'')
                                                        : "p"));
  std::string pointer =
      holder ? "the pointer at " + holder->describeRelative(DeviceAddress(suspect.cell))
             : *suspect.name;
  if (isFollowed)
    report({Mistake::UnmappedData, kernel.site.key(), kernel.site, suspect.name},
           format("{0} uses unmapped host data, through {1}", kernel.describe(), pointer), notes);
  else
    report({Mistake::MaybeUnmapped, kernel.site.key() + pointer, kernel.site, suspect.name},
           format("{0} is given {1}, which points to unmapped host data; it must not follow it",
                  kernel.describe(), pointer),
           notes);
}

} // namespace ferry::check

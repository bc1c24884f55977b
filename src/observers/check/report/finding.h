// One mistake, as it is printed, suppressed and saved.
#pragma once

#include "observers/check/report/code_places.h"

namespace ferry::check {

enum class Mistake : uint8_t {
  UnmappedData,
  OutsideSection,
  OutsideHostBlock,
  OutlivedFrame,
  UseAfterFree,
  HostTouchesDevice,
  BadFree,
  KernelCrash,
  // The rest are warnings.
  MaybeUnmapped,
  StaleDeviceCopy,
  StaleHostCopy,
  Overwritten,
  DroppedResults,
  Race,
  UnwrittenRead,
  UnwrittenCopied,
  FreedWhileMapped,
  Leak,
  NothingChecked,
};

struct MistakeName {
  llvm::StringLiteral name;
  llvm::StringLiteral meaning;
};
/// In the order of the enum.
inline constexpr MistakeName kMistakeNames[] = {
    {"unmapped-data", "A kernel follows a pointer to unmapped host data."},
    {"outside-section", "A kernel or a copy goes outside a mapped section or an allocation."},
    {"outside-host-block", "A section reaches past its host allocation."},
    {"outlived-frame", "A deferred construct outlives the stack frame that it maps."},
    {"use-after-free", "A kernel or a copy uses freed device memory."},
    {"host-touches-device", "The host reads or writes device memory."},
    {"bad-free", "Device memory is freed twice, or was not allocated there."},
    {"kernel-crash", "A kernel crashes."},
    {"maybe-unmapped", "A kernel is given a pointer to unmapped host data."},
    {"stale-device", "The device uses data that the host has since changed."},
    {"stale-host", "The host reads data that a kernel has since changed."},
    {"overwritten", "A copy overwrites newer data."},
    {"dropped-results", "The device's changes are dropped."},
    {"race", "Data is touched twice with no dependence between."},
    {"unwritten-read", "A kernel reads device memory that was never written."},
    {"unwritten-copied", "Memory that was never written is copied over host data."},
    {"freed-while-mapped", "Host memory is freed while it is mapped."},
    {"leak", "Mappings or allocations are left at exit."},
    {"nothing-checked", "Nothing ran on a device."}};

inline llvm::StringRef nameOf(Mistake kind) { return kMistakeNames[std::to_underlying(kind)].name; }
inline bool isError(Mistake kind) { return kind < Mistake::MaybeUnmapped; }

struct Finding {
  Mistake kind;
  std::string message;
  std::vector<std::string> notes;
  /// As the program's text has it, such as "a[0:n]"; empty if there is none.
  std::string variable;
  CodePlace place;
  std::vector<CodePlace> stack;
};

} // namespace ferry::check

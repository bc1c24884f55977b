#include "runtime/tuning.h"

#include "support/message.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace ferry {
namespace {

/// By the kind of device and the kernel's name.
using Tunings = llvm::StringMap<TunedGeometry>;

std::string keyOf(llvm::StringRef kind, llvm::StringRef kernel) {
  return kind.upper() + " " + kernel.str();
}

Error addLine(llvm::StringRef line, Tunings &all) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(line, words);
  if (words.size() == 2 && words[0].equals_insensitive(kTuningHeading.split(' ').first))
    return words[1] == kTuningHeading.split(' ').second
               ? Error::success()
               : makeError(ErrorCode::Unsupported, "this Ferry reads only version 1");
  const bool isKind =
      llvm::any_of(std::array{DeviceKind::Cuda, DeviceKind::Amdgpu, DeviceKind::Host},
                   [&](DeviceKind each) { return words[0].equals_insensitive(kindName(each)); });
  TunedGeometry tuned;
  if (words.size() != 4 || !isKind || words[2].getAsInteger(0, tuned.teams) ||
      words[3].getAsInteger(0, tuned.threads) || std::max(tuned.teams, tuned.threads) > INT32_MAX)
    return makeError(ErrorCode::InvalidArgument,
                     "expected CPU, CUDA or AMDGPU, a kernel's name, its teams and its threads");
  if (words[1].contains(':'))
    return makeError(ErrorCode::InvalidArgument,
                     "'{0}' is a place; a kernel is named as in the file of 'ferry tune'",
                     printable(words[1]));
  all[keyOf(words[0], words[1])] = tuned;
  return Error::success();
}

} // namespace

std::string tuningLine(DeviceKind kind, llvm::StringRef kernel, TunedGeometry geometry) {
  return format("{0} {1} {2} {3}", kindName(kind), printable(kernel), geometry.teams,
                geometry.threads);
}

TunedGeometry findTuning(DeviceKind kind, llvm::StringRef kernel) {
  if (settings().tuning.empty())
    return {};
  static const Tunings &all = *[] {
    auto *read = new Tunings;
    if (Error error = forEachTypedLine(
            settings().tuning, [&](llvm::StringRef line) { return addLine(line, *read); })) {
      warn(format("FERRY_TUNING is not used: {0}", takeFailure(std::move(error)).message));
      read->clear();
    }
    return read;
  }();
  return all.lookup(keyOf(kindName(kind), kernel));
}

} // namespace ferry

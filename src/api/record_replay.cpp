// LLVM's entry points for recording and replaying, which only tools call. LLVM 22 and 23 give them
// different parameters, and the first call shows which the tool was built for.
#include "api/constructs.h"
#include "api/descriptor.h"
#include "api/export.h"
#include "api/report.h"
#include "api/start.h"
#include "observers/observers.h"
#include "observers/record/placement.h"
#include "observers/record/relocation.h"
#include "plugins/common/blocking_copier.h"
#include "runtime/registry.h"
#include "support/settings.h"

#include "llvm/ADT/SmallString.h"

#include <chrono>
#include <cstdarg>

namespace ferry {
namespace {

/// What LLVM 23 reports of a replay.
struct ReplayOutcome {
  llvm::SmallString<128> outputPath;
  uint64_t nanoseconds;
  void *deviceMemory;
};

/// What __tgt_activate_record_replay was told, and the room that replays have been given since.
struct Activation {
  bool isLlvm23 = false;
  bool savesOutput = false;
  std::string folder;
  DeviceAddress recorded;
  const OffloadDevice *device = nullptr;
  DeviceRange room;
};

struct Replays {
  /// Replays share their room, so they take turns.
  std::mutex mutex;
  Activation activation;
};

Expected<OffloadDevice *> replayDevice(int64_t number) {
  Construct call;
  if (OffloadDevice *device = constructDevice(number, call))
    return device;
  return makeError(ErrorCode::NotFound, "{0} is not the number of an offload device", number);
}

class Replay {
public:
  Replay(Activation &activation, const Ident *ident, const void *region, const uint8_t *memory)
      : activation_(activation), ident_(ident), region_(region), memory_(memory) {}

  // NOLINTBEGIN(clang-analyzer-security.VAList): the caller has started the list.
  Error readParameters(va_list rest) {
    const bool isNewer = activation_.isLlvm23;
    if (isNewer)
      va_arg(rest, void *); // The room to use again, as every replay does.
    const auto size = va_arg(rest, int64_t);
    const auto *globals = isNewer ? va_arg(rest, const OffloadEntry *) : nullptr;
    const int32_t globalCount = isNewer ? va_arg(rest, int32_t) : 0;
    const auto *values = va_arg(rest, const uint64_t *);
    const auto *offsets = va_arg(rest, const uint64_t *);
    const auto count = va_arg(rest, int32_t);
    arguments_.teams = {va_arg(rest, uint32_t)};
    arguments_.threads = {va_arg(rest, uint32_t)};
    arguments_.groupMemory = isNewer ? va_arg(rest, uint32_t) : 0;
    arguments_.tripCount = va_arg(rest, uint64_t);
    outcome_ = isNewer ? va_arg(rest, ReplayOutcome *) : nullptr;
    auto isArray = [](const void *items, int64_t length) {
      return length == 0 || (length > 0 && items);
    };
    if (!isArray(memory_, size) || !isArray(globals, globalCount) || !isArray(values, count))
      return makeError(ErrorCode::InvalidArgument, "its arguments are not those of LLVM {0}",
                       isNewer ? 23 : 22);
    size_ = size;
    globals_ = {globals, static_cast<size_t>(globalCount)};
    for (int32_t index = 0; index < count; ++index)
      words_.push_back(values[index] + (offsets ? offsets[index] : 0));
    return Error::success();
  }
  // NOLINTEND(clang-analyzer-security.VAList)

  Error run(int64_t deviceNumber, const void *returnAddress) {
    FERRY_TRY_ASSIGN(device_, replayDevice(deviceNumber));
    FERRY_TRY_ASSIGN(const Kernel *kernel, Registry::instance().findKernel(region_, *device_));
    if (!kernel)
      return makeError(ErrorCode::NotFound, "no registered library has this kernel");
    FERRY_TRY(findRoom());
    const DeviceRange room = DeviceRange::ofSize(activation_.room.begin, size_);
    if (activation_.recorded)
      relocation_.add(DeviceRange::ofSize(activation_.recorded, size_), room.begin);
    FERRY_TRY(restore(room, memory_));
    for (const OffloadEntry &global : globals_)
      FERRY_TRY(restore(global, const_cast<Image &>(*kernel->image)));
    const auto began = std::chrono::steady_clock::now();
    launch(returnAddress);
    if (!outcome_)
      return Error::success();
    outcome_->nanoseconds =
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - began).count();
    outcome_->deviceMemory = room.begin.pointer();
    return activation_.savesOutput ? saveOutput(room, *kernel) : Error::success();
  }

private:
  Error findRoom() {
    if (activation_.device == device_ && activation_.room.size() >= size_)
      return Error::success();
    const record::Memory block{.range = DeviceRange::ofSize(activation_.recorded, size_)};
    if (block.range.isImpossible())
      return makeError(ErrorCode::InvalidArgument, "its {0} bytes pass the end of memory", size_);
    record::Placement placement(block);
    FERRY_TRY(placement.settleOn(device_->driver));
    activation_.device = device_;
    activation_.room = DeviceRange::ofSize(placement.placeOf(activation_.recorded), size_);
    return Error::success();
  }

  Error restore(DeviceRange range, const uint8_t *bytes) {
    std::vector<uint8_t> moved(bytes, bytes + range.size());
    relocation_.apply(moved, range.begin);
    return BlockingCopier(device_->driver).write(range, moved.data());
  }

  Error restore(const OffloadEntry &global, Image &image) {
    FERRY_TRY_ASSIGN(const DeviceRange variable, image.findGlobal(global.name));
    if (global.size > variable.size())
      return makeError(ErrorCode::InvalidArgument, "'{0}' has {1} bytes, and not {2}", global.name,
                       variable.size(), global.size);
    return restore(DeviceRange::ofSize(variable.begin, global.size),
                   static_cast<const uint8_t *>(global.auxiliary));
  }

  void launch(const void *returnAddress) {
    std::vector<void *> values;
    for (uint64_t word : words_) {
      relocation_.apply(word);
      values.push_back(HostAddress(word).pointer());
    }
    const std::vector<int64_t> sizes(values.size(), sizeof(void *));
    const std::vector<int64_t> types(values.size(), MapType::Literal | MapType::Parameter);
    KernelArguments arguments = arguments_;
    arguments.version =
        activation_.isLlvm23 ? kNewestArgumentVersion : kFirstCurrentArgumentVersion;
    arguments.count = values.size();
    arguments.begins = arguments.bases = values.data();
    arguments.sizes = sizes.data();
    arguments.types = types.data();
    runTargetRegion(ident_, device_->number, region_, arguments, returnAddress);
  }

  /// The tool compares it with what was recorded, so its pointers are moved back.
  Error saveOutput(DeviceRange room, const Kernel &kernel) {
    std::vector<uint8_t> bytes(room.size());
    FERRY_TRY(BlockingCopier(device_->driver).read(bytes.data(), room));
    record::Relocation back;
    if (activation_.recorded)
      back.add(room, activation_.recorded);
    back.apply(bytes, room.begin);
    outcome_->outputPath = format("{0}/{1}.replay_output", activation_.folder, kernel.name());
    return llvm::writeToOutput(outcome_->outputPath, [&](llvm::raw_ostream &out) {
      out << llvm::toStringRef(bytes);
      return Error::success();
    });
  }

  Activation &activation_;
  const Ident *const ident_;
  const void *const region_;
  const uint8_t *const memory_;
  size_t size_ = 0;
  llvm::ArrayRef<OffloadEntry> globals_;
  std::vector<uint64_t> words_;
  KernelArguments arguments_{};
  ReplayOutcome *outcome_ = nullptr;
  OffloadDevice *device_ = nullptr;
  record::Relocation relocation_;
};

} // namespace
} // namespace ferry

using namespace ferry;

/// The sixth parameter is where LLVM 22 returns an offset, and LLVM 23's request for a report.
FERRY_EXPORT int __tgt_activate_record_replay(int64_t device, uint64_t, void *address, bool records,
                                              bool savesOutput, uint64_t *offset,
                                              const char *folder) {
  startRuntime();
  const auto sixth = static_cast<uint32_t>(HostAddress(offset).value());
  const bool isNewer = sixth <= 1;
  if (!isNewer)
    *offset = 0;
  const Activation activation{isNewer, savesOutput,
                              isNewer && folder && *folder ? folder
                              : records                    ? settings().llvmRecordFolder
                                                           : ".",
                              DeviceAddress(address)};
  auto activate = [&] -> Error {
    FERRY_TRY_ASSIGN(OffloadDevice * chosen, replayDevice(device));
    if (records)
      return startRecorder({activation.folder, chosen->number, isNewer && sixth != 0});
    const std::lock_guard locked(immortal<Replays>().mutex);
    immortal<Replays>().activation = activation;
    return Error::success();
  };
  return reportStatus(activate(), __func__, {});
}

/// On our processors, integers and pointers are passed to `...` as they are to named parameters.
FERRY_EXPORT int __tgt_target_kernel_replay(const Ident *ident, int64_t device, const void *region,
                                            const uint8_t *memory, ...) {
  startRuntime();
  const std::lock_guard locked(immortal<Replays>().mutex);
  Replay replay(immortal<Replays>().activation, ident, region, memory);
  va_list rest;
  va_start(rest, memory);
  Error error = replay.readParameters(rest);
  va_end(rest);
  return reportStatus(error ? std::move(error) : replay.run(device, __builtin_return_address(0)),
                      __func__, {});
}

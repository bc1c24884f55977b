// LLVM's entry points for recording and replaying, which only tools call.
#include "api/constructs.h"
#include "api/export.h"
#include "api/report.h"
#include "api/start.h"
#include "observers/observers.h"
#include "observers/record/relocation.h"
#include "plugins/common/blocking_copier.h"
#include "support/settings.h"

#include "llvm/ADT/ScopeExit.h"

namespace ferry {
namespace {

/// Where the memory that is to be replayed lay when it was recorded.
constinit std::atomic<DeviceAddress> recordedAddress{};
constinit std::atomic<bool> isCallerLlvm23{false};

Expected<OffloadDevice *> deviceFor(int64_t number) {
  Construct call;
  if (OffloadDevice *device = constructDevice(number, call))
    return device;
  return makeError(ErrorCode::NotFound, "{0} is not the number of an offload device", number);
}

struct Replay {
  const Ident *ident;
  int64_t deviceNumber;
  const void *region;
  llvm::ArrayRef<uint8_t> memory;
  std::vector<uint64_t> words;
  KernelArguments arguments;

  Error run(const void *returnAddress) {
    FERRY_TRY_ASSIGN(OffloadDevice * device, deviceFor(deviceNumber));
    Allocator &allocator = device->driver.allocator();
    FERRY_TRY_ASSIGN(Allocation block, allocator.allocate(memory.size() + 1, kSmallPageSize));
    const llvm::scope_exit release([&] { allocator.release(block.block); });
    record::Relocation relocation;
    if (const DeviceAddress old = recordedAddress)
      relocation.add(DeviceRange::ofSize(old, memory.size()), old, block.address);
    std::vector<uint8_t> moved = memory;
    relocation.apply(moved, block.address);
    FERRY_TRY(BlockingCopier(device->driver)
                  .write(DeviceRange::ofSize(block.address, moved.size()), moved.data()));

    std::vector<void *> values;
    for (uint64_t word : words) {
      relocation.apply(word);
      values.push_back(HostAddress(word).pointer());
    }
    const std::vector<int64_t> sizes(values.size(), sizeof(void *));
    const std::vector<int64_t> types(values.size(), MapType::Literal | MapType::Parameter);
    arguments.count = values.size();
    arguments.begins = arguments.bases = values.data();
    arguments.sizes = sizes.data();
    arguments.types = types.data();
    if (runTargetRegion(ident, device->number, region, arguments, returnAddress) == kRunOnHost)
      return makeError(ErrorCode::NotFound, "no registered library has this kernel");
    return Error::success();
  }
};

} // namespace
} // namespace ferry

using namespace ferry;

/// The sixth parameter is where LLVM 22 returns an offset, and LLVM 23's request for a report.
FERRY_EXPORT int __tgt_activate_record_replay(int64_t device, uint64_t, void *address, bool records,
                                              bool, uint64_t *offset, const char *folder) {
  startRuntime();
  const auto sixth = static_cast<uint32_t>(HostAddress(offset).value());
  const bool isNewer = offset && sixth <= 1;
  isCallerLlvm23 = isNewer;
  if (offset && !isNewer)
    *offset = 0;
  recordedAddress = DeviceAddress(address);
  auto activate = [&] -> Error {
    FERRY_TRY_ASSIGN(OffloadDevice * chosen, deviceFor(device));
    if (!records)
      return Error::success();
    return startRecorder({isNewer && folder && *folder ? folder : settings().llvmRecordFolder,
                          chosen->number, isNewer && sixth != 0});
  };
  return reportStatus(activate(), __func__, {});
}

/// With LLVM 22's parameters.
FERRY_EXPORT int __tgt_target_kernel_replay(const Ident *ident, int64_t device, const void *region,
                                            const uint8_t *memory, int64_t size, void **arguments,
                                            const ptrdiff_t *offsets, int32_t count, uint32_t teams,
                                            uint32_t threads, uint64_t tripCount) {
  startRuntime();
  if (isCallerLlvm23 || size < 0 || count < 0 || (size != 0 && !memory) ||
      (count != 0 && !arguments))
    return reportStatus(makeError({ErrorCode::Unsupported,
                                   "its arguments are not those of LLVM 22's replay tool",
                                   {"'ferry replay' runs what Ferry has recorded"}}),
                        __func__, {});
  Replay replay{ident,
                device,
                region,
                {memory, static_cast<size_t>(size)},
                {},
                {.version = kFirstCurrentArgumentVersion,
                 .tripCount = tripCount,
                 .teams = {teams},
                 .threads = {threads}}};
  for (int32_t index = 0; index < count; ++index)
    replay.words.push_back(HostAddress(arguments[index]).value() + (offsets ? offsets[index] : 0));
  return reportStatus(replay.run(__builtin_return_address(0)), __func__, {});
}

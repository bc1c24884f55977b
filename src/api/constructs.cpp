// The entry points for `target`, `target data` and `target update`.
#include "api/constructs.h"

#include "api/carry_out.h"
#include "api/export.h"
#include "api/target_task.h"
#include "runtime/process.h"
#include "runtime/tuning.h"

namespace ferry {
namespace {

OffloadDevice *prepareConstructDevice(int64_t number, const Construct &construct) {
  if (DeviceList::count() != 0)
    return valueOrFail(DeviceList::get(number), construct);
  failIf(libomp::bind(), construct);
  if (libomp::offloadPolicy() != OffloadPolicy::Mandatory)
    return nullptr;
  fail(makeError({ErrorCode::NotFound,
                  "No images found compatible with the installed hardware.",
                  {"OMP_TARGET_OFFLOAD is 'mandatory', so the host may not stand in",
                   "'ferry devices PROGRAM' says why each image does not fit"}}),
       construct);
}

inline Error checkArguments(const MapArguments &arguments) {
  if (arguments.count == 0 || (arguments.count <= INT32_MAX && arguments.bases &&
                               arguments.begins && arguments.sizes && arguments.types)) [[likely]]
    return Error::success();
  return makeError(ErrorCode::InvalidArgument, "the construct's list of {0} map entries is damaged",
                   static_cast<int32_t>(arguments.count));
}

Launch decodeLaunch(const KernelArguments &arguments, const Construct &construct) {
  Launch launch{.abi = arguments.version >= 4 ? KernelAbi::EnvironmentLast
                                              : KernelAbi::EnvironmentFirst,
                .teams = withOnes(arguments.teams),
                .threads = withOnes(arguments.threads),
                .exactGeometry = (arguments.flags & kExactGeometryFlag) != 0,
                .isNowait = (arguments.flags & kNowaitFlag) != 0,
                .deviceNumber = construct.device,
                .tripCount = arguments.tripCount,
                .groupMemory = arguments.groupMemory,
                .groupMemoryFallback = static_cast<GroupMemoryFallback>(
                    std::min<uint64_t>((arguments.flags & kFallbackFlags) >> 2, 2)),
                .location = construct.location};
  if (arguments.version < kFirstCurrentArgumentVersion) [[unlikely]]
    launch.abi = KernelAbi::NoEnvironment;
  if (launch.teams[0] == UINT32_MAX) // No `teams` construct.
    launch.teams[0] = 1;
  if (launch.threads[0] > INT32_MAX)
    launch.threads[0] = 0;
  return launch;
}

int32_t defaultDeviceOfData(OpenRegions &regions, const Construct &construct) {
  const int32_t device = defaultDevice();
  if (construct.arguments.count == 0 || llvm::errorToBool(checkArguments(construct.arguments)))
    return device;
  if (construct.kind == ConstructKind::ExitData)
    return regions.deviceForEnd(construct.arguments, device);
  regions.noteStart(construct.arguments, device);
  return device;
}

/// For a construct that is left to the host.
int runOnHost(const Construct &construct) {
  if (construct.isNowait)
    TargetTask::decline();
  return kRunOnHost;
}

} // namespace

OffloadDevice *constructDevice(int64_t number, Construct &construct) {
  if (number == kDefaultDevice)
    number = defaultDevice();
  construct.device = static_cast<int32_t>(number);
  OffloadDevice *device = DeviceList::ifReady(number);
  return device ? device : prepareConstructDevice(number, construct);
}

KernelArguments completeArguments(const Ident *ident, const KernelArguments *given, int32_t teams,
                                  int32_t threads) {
  if (!given)
    fail(makeError(ErrorCode::InvalidArgument, "the kernel has no argument block"),
         {.kind = ConstructKind::Target, .location = locationOf(ident)});
  KernelArguments whole{};
  std::memcpy(&whole, given, given->version < 2 ? offsetof(KernelArguments, flags) : sizeof whole);
  if (whole.version < kFirstCurrentArgumentVersion) {
    whole.teams = {static_cast<uint32_t>(teams)};
    whole.threads = {static_cast<uint32_t>(threads)};
  }
  return whole;
}

int runTargetRegion(const Ident *ident, int64_t deviceNumber, const void *region,
                    const KernelArguments &arguments, const void *returnAddress) {
  Construct construct{ConstructKind::Target,
                      (arguments.flags & kNowaitFlag) != 0,
                      kHostDevice,
                      locationOf(ident),
                      returnAddress,
                      {arguments.count, arguments.bases, arguments.begins, arguments.sizes,
                       arguments.types, arguments.names, arguments.mappers}};
  OffloadDevice *device = constructDevice(deviceNumber, construct);
  if (!device)
    return runOnHost(construct);
  if (arguments.version > kNewestArgumentVersion) [[unlikely]]
    fail(makeError(ErrorCode::Unsupported,
                   "the kernel's arguments have version {0}; Ferry knows those of clang 19 to 23",
                   arguments.version),
         construct);
  failIf(checkArguments(construct.arguments), construct);
  // clang 23 lists the launch environment itself, as the last entry. The plugin supplies it.
  if (arguments.version >= 4 && arguments.count != 0)
    --construct.arguments.count;
  std::unique_ptr<void *[]> starts;
  if (mayMisplaceSections(construct.arguments)) [[unlikely]]
    starts = valueOrFail(correctStarts(construct.arguments), construct);

  Caller::Scope caller;
  Caller::Lane &lane = *valueOrFail(caller->lane(*device), construct);
  Kernel *kernel = valueOrFail(lane.kernel(region), construct);
  if (!kernel) [[unlikely]] {
    if (libomp::offloadPolicy() == OffloadPolicy::Mandatory)
      fail(makeError(ErrorCode::NotFound, "no registered library has this target region"),
           construct);
    return runOnHost(construct);
  }
  Launch launch = decodeLaunch(arguments, construct);
  if ((kernel->tuned.teams | kernel->tuned.threads) != 0) [[unlikely]]
    applyTuning(kernel->tuned, launch);
  if (!construct.isNowait || !TargetTask::capture(*device, construct, kernel, launch)) [[likely]]
    carryOutRegion(*caller, lane, construct, *kernel, launch);
  return 0;
}

void runDataConstruct(int64_t deviceNumber, Construct &&construct) {
  Caller::Scope caller;
  if (deviceNumber == kDefaultDevice && construct.kind != ConstructKind::Update &&
      !construct.isNowait)
    deviceNumber = defaultDeviceOfData(caller->openRegions, construct);
  OffloadDevice *device = constructDevice(deviceNumber, construct);
  if (!device)
    return;
  failIf(checkArguments(construct.arguments), construct);
  std::unique_ptr<void *[]> starts;
  if (construct.kind != ConstructKind::Update && mayMisplaceSections(construct.arguments))
      [[unlikely]]
    starts = valueOrFail(correctStarts(construct.arguments), construct);
  if (!construct.isNowait || !TargetTask::capture(*device, construct, nullptr, {})) [[likely]]
    carryOutData(*caller, *valueOrFail(caller->lane(*device), construct), construct);
}

} // namespace ferry

using namespace ferry;

FERRY_EXPORT int __tgt_target_kernel(const Ident *ident, int64_t device, int32_t teams,
                                     int32_t threads, const void *region,
                                     const KernelArguments *arguments) {
  if (!arguments || arguments->version < kFirstCurrentArgumentVersion) [[unlikely]]
    return runTargetRegion(ident, device, region,
                           completeArguments(ident, arguments, teams, threads),
                           __builtin_return_address(0));
  return runTargetRegion(ident, device, region, *arguments, __builtin_return_address(0));
}

// The compiler has already put a `nowait` construct in a task with its dependences, so the lists
// that follow the mappers in those calls are empty, and are not declared here.
#define FERRY_DATA_ENTRY_POINT(symbol, kind, isNowait)                                             \
  FERRY_EXPORT void symbol(const Ident *ident, int64_t device, int32_t count, void **bases,        \
                           void **begins, int64_t *sizes, int64_t *types, const char **names,      \
                           void **mappers) {                                                       \
    runDataConstruct(                                                                              \
        device, {ConstructKind::kind,                                                              \
                 isNowait,                                                                         \
                 kHostDevice,                                                                      \
                 locationOf(ident),                                                                \
                 __builtin_return_address(0),                                                      \
                 {static_cast<uint32_t>(count), bases, begins, sizes, types, names, mappers}});    \
  }
FERRY_DATA_ENTRY_POINT(__tgt_target_data_begin_mapper, EnterData, false)
FERRY_DATA_ENTRY_POINT(__tgt_target_data_begin_nowait_mapper, EnterData, true)
FERRY_DATA_ENTRY_POINT(__tgt_target_data_end_mapper, ExitData, false)
FERRY_DATA_ENTRY_POINT(__tgt_target_data_end_nowait_mapper, ExitData, true)
FERRY_DATA_ENTRY_POINT(__tgt_target_data_update_mapper, Update, false)
FERRY_DATA_ENTRY_POINT(__tgt_target_data_update_nowait_mapper, Update, true)

/// libomp polls a task through this if the runtime has left a handle in it. Ferry leaves none.
FERRY_EXPORT void __tgt_target_nowait_query(void **handle) {
  if (handle)
    *handle = nullptr;
}

// Entry points that LLVM still exports, but that no compiler from clang 19 on calls. Each passes
// its arguments to the current form, if there is one.
//
// A `nowait` form is called from a task that has the construct's dependences already, so the lists
// at the end of its parameters are not declared.
#include "api/constructs.h"
#include "api/descriptor.h"
#include "api/export.h"
#include "api/report.h"

namespace ferry {
namespace {

/// Set by __kmpc_push_target_tripcount, for the thread's next launch.
constinit thread_local uint64_t pushedTripCount = 0;

int launchOlderForm(const Ident *ident, int64_t device, const void *region,
                    const MapArguments &maps, int32_t teams, int32_t threads, bool isNowait,
                    const void *returnAddress) {
  KernelArguments arguments{.version = 1,
                            .count = maps.count,
                            .bases = maps.bases,
                            .begins = maps.begins,
                            .sizes = maps.sizes,
                            .types = maps.types,
                            .names = maps.names,
                            .mappers = maps.mappers,
                            .tripCount = std::exchange(pushedTripCount, 0)};
  arguments = completeArguments(ident, &arguments, teams, threads);
  arguments.flags = isNowait ? kNowaitFlag : 0;
  return runTargetRegion(ident, device, region, arguments, returnAddress);
}

} // namespace
} // namespace ferry

using namespace ferry;

#define FERRY_MAP_PARAMETERS                                                                       \
  uint32_t count, void **bases, void **begins, int64_t *sizes, int64_t *types

#define FERRY_OLDER_DATA(symbol, kind, isNowait)                                                   \
  FERRY_EXPORT void symbol(int64_t device, FERRY_MAP_PARAMETERS) {                                 \
    MapArguments maps{count, bases, begins, sizes, types};                                         \
    runDataConstruct(device, {ConstructKind::kind, isNowait, kHostDevice, nullptr,                 \
                              __builtin_return_address(0), maps});                                 \
  }
FERRY_OLDER_DATA(__tgt_target_data_begin, EnterData, false)
FERRY_OLDER_DATA(__tgt_target_data_begin_nowait, EnterData, true)
FERRY_OLDER_DATA(__tgt_target_data_end, ExitData, false)
FERRY_OLDER_DATA(__tgt_target_data_end_nowait, ExitData, true)
FERRY_OLDER_DATA(__tgt_target_data_update, Update, false)
FERRY_OLDER_DATA(__tgt_target_data_update_nowait, Update, true)

#define FERRY_OLDER_LAUNCH(ident, teams, threads, isNowait, ...)                                   \
  launchOlderForm(ident, device, region, {count, bases, begins, sizes, types, __VA_ARGS__}, teams, \
                  threads, isNowait, __builtin_return_address(0))
#define FERRY_OLDER_LAUNCHES(plain, teamed, mapper, teamedMapper, isNowait)                        \
  FERRY_EXPORT int plain(int64_t device, const void *region, FERRY_MAP_PARAMETERS) {               \
    return FERRY_OLDER_LAUNCH(nullptr, -1, 0, isNowait);                                           \
  }                                                                                                \
  FERRY_EXPORT int teamed(int64_t device, const void *region, FERRY_MAP_PARAMETERS, int32_t teams, \
                          int32_t threads) {                                                       \
    return FERRY_OLDER_LAUNCH(nullptr, teams, threads, isNowait);                                  \
  }                                                                                                \
  FERRY_EXPORT int mapper(const Ident *ident, int64_t device, const void *region,                  \
                          FERRY_MAP_PARAMETERS, const char **names, void **mappers) {              \
    return FERRY_OLDER_LAUNCH(ident, -1, 0, isNowait, names, mappers);                             \
  }                                                                                                \
  FERRY_EXPORT int teamedMapper(const Ident *ident, int64_t device, const void *region,            \
                                FERRY_MAP_PARAMETERS, const char **names, void **mappers,          \
                                int32_t teams, int32_t threads) {                                  \
    return FERRY_OLDER_LAUNCH(ident, teams, threads, isNowait, names, mappers);                    \
  }
FERRY_OLDER_LAUNCHES(__tgt_target, __tgt_target_teams, __tgt_target_mapper,
                     __tgt_target_teams_mapper, false)
FERRY_OLDER_LAUNCHES(__tgt_target_nowait, __tgt_target_teams_nowait, __tgt_target_nowait_mapper,
                     __tgt_target_teams_nowait_mapper, true)

FERRY_EXPORT int __tgt_target_kernel_nowait(const Ident *ident, int64_t device, int32_t teams,
                                            int32_t threads, const void *region,
                                            const KernelArguments *given) {
  KernelArguments arguments = completeArguments(ident, given, teams, threads);
  arguments.flags |= kNowaitFlag;
  return runTargetRegion(ident, device, region, arguments, __builtin_return_address(0));
}

FERRY_EXPORT void __kmpc_push_target_tripcount(int64_t /*device*/, uint64_t tripCount) {
  pushedTripCount = tripCount;
}

FERRY_EXPORT void __kmpc_push_target_tripcount_mapper(const Ident *, int64_t /*device*/,
                                                      uint64_t tripCount) {
  pushedTripCount = tripCount;
}

/// Up to clang 18, a constructor passed the `requires` bits this way.
FERRY_EXPORT void __tgt_register_requires(uint64_t requirements) {
  if ((requirements & kRequiresSharedMemory) == 0)
    return;
  static constinit char libraryWithoutImages = 0;
  Registry::instance().add({.key = &libraryWithoutImages, .requiresSharedMemory = true});
}

// The entry points for the `interop` directive: those that clang 19 to 23 call, and the 6.0 ones.
//
// Each waits for its dependences and for the object's queue before it returns, also with `nowait`.
// The program may add to the queue as soon as it goes on, and that work has to come after both.
#include "api/constructs.h"
#include "api/export.h"
#include "api/interop_object.h"
#include "api/report.h"
#include "api/task_hooks.h"

namespace ferry {
namespace {

struct InteropPreference {
  ForeignRuntime runtime;
  uint32_t attributes; ///< Only "in order" is defined, which all our queues are.
  int64_t vendorBits;
};

struct InteropContext {
  static constexpr uint32_t kImplicit = 0x1;

  uint32_t version;
  uint32_t flags;
  int32_t thread;
};

struct InteropDependences {
  int32_t count;
  int32_t noAliasCount;
  Dependence *list;
  Dependence *noAliasList;
};

[[noreturn]] void refuseInterop(const Ident *ident, const char *why) {
  fail(makeError(ErrorCode::InvalidArgument, "{0}", why), {.location = locationOf(ident)});
}

InteropObject *&interopVariable(const Ident *ident, InteropObject **address) {
  if (!address)
    refuseInterop(ident, "the interop variable has a null address");
  return *address;
}

void awaitDependences(const Ident *ident, const InteropDependences *dependences) {
  if (!dependences || (dependences->count <= 0 && dependences->noAliasCount <= 0))
    return;
  if ((dependences->count > 0 && !dependences->list) ||
      (dependences->noAliasCount > 0 && !dependences->noAliasList))
    refuseInterop(ident, "the list of dependences is null");
  awaitPredecessors(ident, libomp::globalThreadNumber(ident), dependences->count, dependences->list,
                    dependences->noAliasCount, dependences->noAliasList);
}

/// A preference that the device cannot meet is passed over, as the specification allows.
ForeignRuntime chooseRuntime(const Device &device, llvm::ArrayRef<InteropPreference> preferences) {
  const auto &offered = device.properties().family.interop.runtimes;
  for (const InteropPreference &preference : preferences)
    if (preference.runtime != ForeignRuntime::None &&
        llvm::is_contained(offered, preference.runtime))
      return preference.runtime;
  return offered.front();
}

/// Null, which is omp_interop_none, for the host.
InteropObject *makeInterop(const Ident *ident, int64_t number, bool mayHaveQueue,
                           llvm::ArrayRef<InteropPreference> preferences = {},
                           const InteropContext *context = nullptr) {
  Construct directive{.location = locationOf(ident)};
  OffloadDevice *device = constructDevice(number, directive);
  if (!device)
    return nullptr;
  ForeignRuntime runtime = chooseRuntime(device->driver, preferences);
  if (!context || (context->flags & InteropContext::kImplicit) == 0)
    return new InteropObject(*device, runtime, mayHaveQueue, std::nullopt);
  for (InteropObject *kept : InteropObject::keptBy(context->thread))
    if (&kept->device == device && kept->runtime == runtime && kept->mayHaveQueue == mayHaveQueue)
      return kept;
  return new InteropObject(*device, runtime, mayHaveQueue, context->thread);
}

void useInterop(const Ident *ident, InteropObject *object, const InteropDependences *dependences) {
  awaitDependences(ident, dependences);
  if (!object)
    return;
  if (!InteropObject::isLive(object))
    refuseInterop(ident, "this is not an interop object: it was never initialised, or it has been "
                         "destroyed through a copy");
  failIf(object->synchronize(), {.device = object->device.number, .location = locationOf(ident)});
}

void destroyInterop(const Ident *ident, InteropObject *object,
                    const InteropDependences *dependences) {
  useInterop(ident, object, dependences);
  delete object;
}

} // namespace
} // namespace ferry

using namespace ferry;

/// clang passes `init(target, targetsync: ...)` as plain `target`, so the type tells nothing.
FERRY_EXPORT void __tgt_interop_init(const Ident *ident, int32_t /*thread*/, InteropObject **object,
                                     int32_t /*type*/, int32_t device, int32_t count,
                                     Dependence *list, int32_t /*nowait*/) {
  InteropDependences dependences{.count = count, .list = list};
  awaitDependences(ident, &dependences);
  interopVariable(ident, object) = makeInterop(ident, device, /*mayHaveQueue=*/true);
}

FERRY_EXPORT void __tgt_interop_use(const Ident *ident, int32_t /*thread*/, InteropObject **object,
                                    int32_t /*device*/, int32_t count, Dependence *list,
                                    int32_t /*nowait*/) {
  InteropDependences dependences{.count = count, .list = list};
  useInterop(ident, interopVariable(ident, object), &dependences);
}

FERRY_EXPORT void __tgt_interop_destroy(const Ident *ident, int32_t /*thread*/,
                                        InteropObject **object, int32_t /*device*/, int32_t count,
                                        Dependence *list, int32_t /*nowait*/) {
  InteropDependences dependences{.count = count, .list = list};
  destroyInterop(ident, interopVariable(ident, object), &dependences);
  *object = nullptr;
}

FERRY_EXPORT InteropObject *__tgt_interop_get(const Ident *ident, int32_t type, int64_t device,
                                              int32_t count, const InteropPreference *preferences,
                                              const InteropContext *context,
                                              const InteropDependences *dependences) {
  constexpr int32_t kTargetSync = 1;
  awaitDependences(ident, dependences);
  size_t preferenceCount = preferences ? std::max(count, 0) : 0;
  return makeInterop(ident, device, type == kTargetSync, {preferences, preferenceCount}, context);
}

FERRY_EXPORT int __tgt_interop_use60(const Ident *ident, InteropObject *object,
                                     const InteropContext *,
                                     const InteropDependences *dependences) {
  useInterop(ident, object, dependences);
  return 0;
}

FERRY_EXPORT int __tgt_interop_release(const Ident *ident, InteropObject *object,
                                       const InteropContext *,
                                       const InteropDependences *dependences) {
  destroyInterop(ident, object, dependences);
  return 0;
}

FERRY_EXPORT int ompx_interop_add_completion_callback(InteropObject *object,
                                                      InteropObject::Callback callback,
                                                      void *argument) {
  if (!InteropObject::isLive(object) || !callback)
    return -1;
  object->addCallback(callback, argument);
  return 0;
}

/// libomp calls this at every barrier and taskwait.
FERRY_EXPORT void __tgt_target_sync(const Ident *ident, int32_t thread, void * /*task*/,
                                    void * /*event*/) {
  if (InteropObject::areAnyKept()) [[unlikely]]
    for (InteropObject *object : InteropObject::keptBy(thread))
      useInterop(ident, object, nullptr);
}

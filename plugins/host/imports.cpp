#include "plugins/host/imports.h"

#include "platform/libomp.h"
#include "plugins/host/context.h"
#include "plugins/host/group_memory.h"
#include "plugins/host/indirect_table.h"
#include "plugins/host/plugin.h"
#include "plugins/host/threads/leader.h"

#include "llvm/ADT/StringSwitch.h"

namespace ferry::host {
namespace {

// The answers about the device depend on no thread's state, so they hold on every thread.
template <size_t Value> int constant() { return Value; }

template <size_t... Value> AnyFunction returning(size_t value, std::index_sequence<Value...>) {
  AnyFunction found = nullptr;
  ((found = value == Value ? anyFunction(constant<Value>) : found), ...);
  return found;
}

AnyFunction returning(int32_t value) {
  return returning(value, std::make_index_sequence<kMostDevices + 1>());
}

template <size_t Device> void *translateOn(void *function) {
  return indirectTable(Device).translate(function);
}

template <size_t... Device>
AnyFunction translatorOf(size_t device, std::index_sequence<Device...>) {
  return std::array{anyFunction(translateOn<Device>)...}[device];
}

/// libomp's own routine, called in the kernel's context.
template <auto Routine> struct InContext;
template <typename Result, typename... Values, Result (*Routine)(Values...)>
struct InContext<Routine> {
  static Result call(Values... values) {
    openedContext().leftTraces = true;
    return Routine(values...);
  }
};

bool isOutside() { return threadContext.state == Context::State::Outside; }

int getThreadNumber() { return threadContext.isAlone() ? 0 : libomp::threadNumber(); }
int getThreadCount() { return threadContext.isAlone() ? 1 : libomp::threadCount(); }
int getTeamNumber() { return threadContext.teamNumber; }
int getTeamCount() { return threadContext.teamCount; }
int getLevel() { return isOutside() ? libomp::level() : threadContext.level; }
int getActiveLevel() { return isOutside() ? libomp::activeLevel() : threadContext.activeLevel; }
int getInParallel() { return getActiveLevel() > 0 ? 1 : 0; }
int getProcessorCount() { return threadContext.controls().processors; }

int getThreadLimit() {
  const Context &context = openedContext();
  return std::min(context.threadLimit, context.controls().threadLimit());
}

size_t getGroupSize() { return threadContext.groupMemory ? threadContext.groupMemory->size : 0; }
void *getGroupPointer(size_t offset) {
  return getGroupSize() == 0 ? nullptr : threadContext.groupMemory->bytes.get() + offset;
}
void *getGroupPointerUnlessFallback(size_t offset) {
  return getGroupSize() == 0 || threadContext.groupMemory->isFallback ? nullptr
                                                                      : getGroupPointer(offset);
}
uintptr_t getGroupSpace() {
  constexpr uintptr_t kNoSpace = 0, kGroupSpace = 5, kDefaultSpace = 99; // As in libomp 23's omp.h.
  if (getGroupSize() == 0)
    return kNoSpace;
  return threadContext.groupMemory->isFallback ? kDefaultSpace : kGroupSpace;
}

/// An ICV of which each device has one.
template <std::atomic<int32_t> DeviceControls::*Control> struct OfDevice {
  static int get() { return threadContext.controls().*Control; }
  static void set(int value) {
    if (value > 0)
      threadContext.controls().*Control = value;
  }
};
using MaxTeams = OfDevice<&DeviceControls::teams>;
using TeamsThreadLimit = OfDevice<&DeviceControls::teamsThreadLimit>;

int getMaxThreads() {
  int threads = openedContext().threads;
  return threads != 0 ? threads : InContext<libomp::maxThreads>::call();
}

void setMaxThreads(int count) {
  InContext<libomp::setMaxThreads>::call(count);
  threadContext.threads = 0;
}

/// libomp counts from another starting point. The levels that it does not know, above a deputy,
/// each have a team of one.
template <int (*Ask)(int), int WhenAlone> int askAboutLevel(int level) {
  if (level < 0 || level > getLevel())
    return -1;
  if (level == 0 || getActiveLevel() == 0)
    return WhenAlone;
  int known = libomp::level() - (getLevel() - level);
  return known <= 0 ? WhenAlone : Ask(known);
}

/// Fortran's own names take their arguments by reference.
template <auto Routine> struct ByReference;
template <typename Result, typename... Values, Result (*Routine)(Values...)>
struct ByReference<Routine> {
  static Result call(const Values *...values) { return Routine(*values...); }
};

template <auto Routine> AnyFunction takingValues(bool isFortran) {
  return isFortran ? anyFunction(ByReference<Routine>::call) : anyFunction(Routine);
}

AnyFunction findUserRoutine(llvm::StringRef name, const ImageOptions &options) {
  const bool isFortran = name.consume_back("_");
  return llvm::StringSwitch<AnyFunction>(name)
      .Case("is_initial_device", returning(0))
      .Case("get_device_num", returning(options.deviceNumber))
      .Case("get_num_devices", returning(options.deviceCount))
      .Case("get_initial_device", returning(options.deviceCount))
      .Case("get_thread_num", anyFunction(getThreadNumber))
      .Case("get_num_threads", anyFunction(getThreadCount))
      .Case("get_team_num", anyFunction(getTeamNumber))
      .Case("get_num_teams", anyFunction(getTeamCount))
      .Case("get_level", anyFunction(getLevel))
      .Case("get_active_level", anyFunction(getActiveLevel))
      .Case("in_parallel", anyFunction(getInParallel))
      .Case("get_thread_limit", anyFunction(getThreadLimit))
      .Case("get_max_teams", anyFunction(MaxTeams::get))
      .Case("get_teams_thread_limit", anyFunction(TeamsThreadLimit::get))
      .Case("get_max_threads", anyFunction(getMaxThreads))
      .Case("get_num_procs", anyFunction(getProcessorCount))
      .Case("get_dyn_gprivate_ptr", takingValues<getGroupPointer>(isFortran))
      .Case("get_dyn_gprivate_nofb_ptr", takingValues<getGroupPointerUnlessFallback>(isFortran))
      .Case("get_dyn_gprivate_size", anyFunction(getGroupSize))
      .Case("get_dyn_gprivate_memspace", anyFunction(getGroupSpace))
      .Case("in_final", anyFunction(InContext<libomp::inFinal>::call))
      .Case("in_explicit_task", anyFunction(InContext<libomp::inExplicitTask>::call))
      .Case("get_dynamic", anyFunction(InContext<libomp::dynamic>::call))
      .Case("get_nested", anyFunction(InContext<libomp::nested>::call))
      .Case("get_max_active_levels", anyFunction(InContext<libomp::maxActiveLevels>::call))
      .Case("get_schedule", anyFunction(InContext<libomp::schedule>::call))
      .Case("get_default_allocator", anyFunction(InContext<libomp::defaultAllocator>::call))
      .Case("get_ancestor_thread_num",
            takingValues<askAboutLevel<libomp::ancestorThreadNumber, 0>>(isFortran))
      .Case("get_team_size", takingValues<askAboutLevel<libomp::teamSize, 1>>(isFortran))
      .Case("set_num_threads", takingValues<setMaxThreads>(isFortran))
      .Case("set_num_teams", takingValues<MaxTeams::set>(isFortran))
      .Case("set_teams_thread_limit", takingValues<TeamsThreadLimit::set>(isFortran))
      .Case("set_dynamic", takingValues<InContext<libomp::setDynamic>::call>(isFortran))
      .Case("set_nested", takingValues<InContext<libomp::setNested>::call>(isFortran))
      .Case("set_max_active_levels",
            takingValues<InContext<libomp::setMaxActiveLevels>::call>(isFortran))
      .Case("set_schedule", takingValues<InContext<libomp::setSchedule>::call>(isFortran))
      .Case("set_default_allocator",
            takingValues<InContext<libomp::setDefaultAllocator>::call>(isFortran))
      .Default(nullptr);
}

} // namespace

AnyFunction findDeviceRoutine(llvm::StringRef name, uint32_t deviceIndex,
                              const ImageOptions &options) {
  if (name == "__llvm_omp_indirect_call_lookup")
    return translatorOf(deviceIndex, std::make_index_sequence<kDeviceCount>());
  if (name == "__kmpc_omp_task_alloc")
    noteKernelTasks();
  if (name.consume_front("omp_"))
    return findUserRoutine(name, options);
  return name.consume_front("__kmpc_") ? findConstructRoutine(name) : nullptr;
}

} // namespace ferry::host

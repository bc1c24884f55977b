// The core's side of the ol* API: one exported ferry_ol... for each function, which the fronts
// call. Here every call is checked (arguments.h), traced, and has its failure turned into a result.
#include "api/export.h"
#include "api/offload/allocations.h"
#include "api/offload/launches.h"
#include "api/offload/queues.h"
#include "api/offload/registration.h"
#include "api/offload/transfers.h"
#include "runtime/plugins.h"
#include "support/message.h"

namespace ferry::ol {
namespace {

/// Calls of olInit that have had no olShutDown. It changes under the mutex.
std::atomic<uint64_t> userCount{0};
Mutex lifetimeMutex;
std::atomic<bool> isTraced{false};

Error notInitialised() {
  return apiError(OL_ERRC_UNINITIALIZED, "olInit has not been called, or olShutDown has undone it");
}

Error olInitWithArgs(const ol_init_args_t *arguments) {
  isTraced = settings().offloadTrace;
  FERRY_TRY_ASSIGN(const KindSet kinds, kindsAskedFor(arguments));
  // So that a static object whose constructor calls this still has the GPUs in its destructor.
  for (Plugin *plugin : allPlugins())
    if ((kinds & setOf(plugin->kind())) != 0)
      plugin->prepare();
  Locked locked(lifetimeMutex);
  listedKinds = userCount == 0 ? kinds : kinds | listedKinds;
  ++userCount;
  return Error::success();
}

Error olInit() { return olInitWithArgs(nullptr); }

/// What the program had left at the last olShutDown. Destroying it needs the dynamic loader, in
/// which a library's constructor may be calling olInit. So it is only set apart under the mutex,
/// and what the program makes from then on is not touched.
struct Leftovers {
  std::vector<std::shared_ptr<OrderedQueue>> busy = OrderedQueue::busyQueues();
  std::vector<std::shared_ptr<OrderedQueue>> queues = handleTable<OrderedQueue>().removeAll();
  std::vector<std::shared_ptr<Milestone>> events = handleTable<Milestone>().removeAll();
  std::vector<std::shared_ptr<Symbol>> symbols = handleTable<Symbol>().removeAll();
  std::vector<std::shared_ptr<Program>> programs = handleTable<Program>().removeAll();
  std::vector<UserAllocation> blocks = removeAllBlocks();
  RegisteredRanges registrations = takeRegistrations();

  ~Leftovers() {
    for (const std::shared_ptr<OrderedQueue> &queue : busy)
      llvm::consumeError(queue->wait());
    programs.clear(); // First, as their destructors may use memory.
    releaseUnusedBlocks();
    for (const UserAllocation &block : blocks)
      block.release();
    unregister(registrations);
  }
};

Error olShutDown() {
  std::unique_ptr<Leftovers> leftovers;
  {
    Locked locked(lifetimeMutex);
    if (userCount == 0)
      return notInitialised();
    if (--userCount != 0)
      return Error::success();
    leftovers = std::make_unique<Leftovers>();
  }
  leftovers.reset();
  for (Backoff backoff; OrderedQueue::hasAnyWorker() && userCount == 0;)
    backoff.pause();
  releaseIdleResources();
  return Error::success();
}

struct Call {
  const char *function;
  const char *argumentNames; ///< "(Device, Queue)".
  const ol_code_location_t *location;

  llvm::StringRef argumentName(size_t index) const {
    llvm::StringRef names = llvm::StringRef(argumentNames).trim("()");
    for (; index != 0; --index)
      names = names.split(", ").second;
    return names.split(", ").first;
  }
};

template <typename Value> std::string traceText(Value value) {
  if constexpr (std::is_same_v<Value, const char *>)
    return value ? format("\"{0}\"", value) : "nullptr";
  else if constexpr (std::is_pointer_v<Value>)
    return value ? hex(reinterpret_cast<uintptr_t>(value)) : "nullptr";
  else
    return std::to_string(value);
}

[[gnu::cold]] void trace(const Call &call, llvm::ArrayRef<std::string> values, ol_result_t result) {
  std::string line = format("---> {0}(", call.function);
  for (size_t index = 0; index < values.size(); ++index)
    line += format("{0}.{1} = {2}", index ? ", " : "", call.argumentName(index), values[index]);
  line += format(")-> {0}\n", resultName(result));
  if (result)
    line += format("     *Error Details* {0}\n", result->Details);
  printMessage(line);
}

template <typename... Given>
[[gnu::cold]] ol_result_t report(Call call, Error error, Given... given) {
  ol_result_t result = error ? toResult(std::move(error), call.function, call.location) : nullptr;
  if (isTraced)
    trace(call, {traceText(given)...}, result);
  return result;
}

template <typename... Given> ol_result_t finish(const Call &call, Error error, Given... given) {
  if (error || isTraced.load(std::memory_order_relaxed)) [[unlikely]]
    return report(call, std::move(error), given...);
  return OL_SUCCESS;
}

template <typename... Parameters, typename... Given>
inline Error checkAndRun(const Call &call, Error (*implementation)(Parameters...), Given... given) {
  constexpr bool kInitialises = std::is_same_v<decltype(implementation), decltype(&olInitWithArgs)>;
  if (!kInitialises && userCount.load(std::memory_order_relaxed) == 0) [[unlikely]]
    return notInitialised();
  return [&](Argument<Parameters>... arguments) {
    Refusal refusal;
    size_t read = 0;
    if (((++read, refusal = arguments.read(given)) || ...)) [[unlikely]]
      return refusal.toError(call.argumentName(read - 1));
    return implementation(arguments.get()...);
  }(Argument<Parameters>()...);
}

} // namespace

#define OL_LIFETIME_FUNCTION(name)                                                                 \
  FERRY_EXPORT ol_result_t ferry_##name(ol_code_location_t *location) {                            \
    return finish({#name, "()", location}, ol::name());                                            \
  }
#define OL_FUNCTION(name, parameters, arguments)                                                   \
  FERRY_EXPORT ol_result_t ferry_##name(OL_UNPACK parameters, ol_code_location_t *location) {      \
    Call call{#name, #arguments, location};                                                        \
    return finish(call, checkAndRun(call, ol::name, OL_UNPACK arguments), OL_UNPACK arguments);    \
  }
#include "ferry/OffloadFunctions.def"

} // namespace ferry::ol

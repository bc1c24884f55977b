#include "api/report.h"

#include "activity/stream.h"
#include "platform/thread.h"
#include "support/message.h"
#include "support/source_location.h"

#include <cstdio>
#include <unistd.h>

namespace ferry {
namespace {

/// The lines that LLVM prints first for this kind of failure.
std::string openingLines(const Failure &failure, const Construct &construct) {
  constexpr const char *kNoPointer =
      "omptarget error: Call to getTargetPointer returned null pointer ({0}).\n";
  std::string message = format("omptarget message: {0}\n", failure.message);
  switch (failure.code) {
  case ErrorCode::NotPresent:
    return construct.kind == ConstructKind::Update
               ? message
               : message + format(kNoPointer, "'present' map type modifier");
  case ErrorCode::MappingConflict:
    return message + format(kNoPointer, "device failure or illegal mapping");
  case ErrorCode::OutOfMemory:
    return format(kNoPointer, "device failure or illegal mapping") + message;
  case ErrorCode::InvalidDevice:
    return format("omptarget fatal error {0}: \"invalid value\" {1}\n", construct.device,
                  failure.message);
  default:
    return format("omptarget error: {0}\n", failure.message);
  }
}

std::string closingLines(const Failure &failure, const Construct &construct) {
  SourceLocation location = SourceLocation::ofConstruct(construct.location);
  std::string lines;
  if (location.isKnown())
    lines = messageLine("note",
                        format("in the construct at {0}, in {1}", location.place(), location.name));
  else if (construct.kind != ConstructKind::Routine)
    lines = "omptarget error: Source location information not present. Compile with -g or "
            "-gline-tables-only.\n";
  if (failure.code == ErrorCode::InvalidDevice)
    return lines;
  return lines + (location.isKnown() ? location.place() + ": " : "") +
         "omptarget fatal error 1: failure of target construct while offloading is mandatory\n";
}

/// Names the likeliest cause of a fault on a GPU that meets unified_shared_memory only in part.
void explainSharedMemoryFault(Failure &failure, const Construct &construct) {
  if (failure.code != ErrorCode::DeviceLost || !failure.message.contains(" faulted: "))
    return;
  DeviceList::forEachKnown([&](OffloadDevice &device) {
    if (device.number == construct.device && device.table.sharesHostMemory() &&
        !device.driver.properties().accessesHostMemory)
      failure.notes.emplace_back(
          "the program requires unified_shared_memory, so its maps copy nothing, but this GPU has "
          "no HMM and reaches only managed and pinned host memory; allocate what kernels use with "
          "llvm_omp_target_alloc_shared or cudaMallocManaged, map it with 'close', or drop the "
          "requirement");
  });
}

} // namespace

void fail(Error error, const Construct &construct) {
  // One fault often fails every thread. The first one tells why, and ends the process.
  static constinit std::atomic<pid_t> failingThread{0};
  pid_t none = 0;
  bool isFirst = failingThread.compare_exchange_strong(none, systemThreadId());
  while (!isFirst && none != systemThreadId())
    pause();

  std::fflush(stdout);
  Failure failure = takeFailure(std::move(error));
  explainSharedMemoryFault(failure, construct);
  printMessage(openingLines(failure, construct) + noteLines(failure) +
               closingLines(failure, construct));
  if (isFirst)
    activity::emit(&Listener::fatalError);
  std::abort();
}

int reportStatus(Error error, const char *routine, const Construct &call) {
  if (!error) [[likely]]
    return 0;
  Failure failure = takeFailure(std::move(error));
  // Programs seldom check these results, and would go on with data that never arrived.
  if (failure.code == ErrorCode::DeviceLost)
    fail(makeError(std::move(failure)), call);
  failure.message = format("{0}: {1}", routine, failure.message);
  reportError(makeError(std::move(failure)));
  return -1;
}

} // namespace ferry

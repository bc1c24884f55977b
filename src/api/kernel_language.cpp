// The entry points behind `kernel<<<grid, block>>>(...)` in a program built with
// -foffload-via-llvm.
#include "api/compiler_version.h"
#include "api/constructs.h"
#include "api/export.h"
#include "api/report.h"
#include "platform/thread.h"
#include "runtime/constructs.h"

#include <utility>

namespace ferry {
namespace {

struct CallConfiguration {
  Dimensions grid;
  Dimensions block;
  size_t groupMemory;
  void *stream;
};

/// A launch's arguments may themselves launch kernels, so configurations nest.
struct PendingCalls {
  static constexpr size_t kMostNested = 8;

  std::array<CallConfiguration, kMostNested> stack;
  size_t depth;
};

/// On the heap, as the core's thread-local storage has to fit in the little that dlopen can offer.
PendingCalls &pendingCalls() {
  static constinit thread_local PendingCalls *calls = nullptr;
  if (!calls)
    atThreadEnd<+[](void *) { delete std::exchange(calls, nullptr); }>(calls = new PendingCalls());
  return *calls;
}

/// Nothing in the block tells the two forms apart, so the module of the kernel's stub is asked.
bool passesPointers(const void *stub) {
  static constinit thread_local struct {
    const void *stub;
    uint64_t version : 63; // Thread storage is scarce.
    bool answer : 1;
  } last{};
  if (last.stub != stub || last.version != Registry::version())
    last = {stub, Registry::version(), isFromClang23(stub)};
  return last.answer;
}

void readKernelParameters(const void *stub, const void *parameters, Launch &launch) {
  struct Packed { // clang 20 to 22.
    size_t size;
    const std::byte *bytes;
  };
  struct Pointers { // clang 23.
    uint32_t count;
    void *const *each;
  };
  if (!parameters)
    return;
  if (passesPointers(stub)) {
    const auto &pointers = *static_cast<const Pointers *>(parameters);
    launch.pointers = {pointers.each, pointers.count};
  } else {
    const auto &packed = *static_cast<const Packed *>(parameters);
    launch.packed = {packed.bytes, packed.size};
  }
}

Error launchStub(OffloadDevice &device, const Construct &construct, const void *stub,
                 const Launch &launch) {
  Caller::Scope caller;
  FERRY_TRY_ASSIGN(Caller::Lane * lane, caller->lane(device));
  FERRY_TRY_ASSIGN(Kernel * kernel, lane->kernel(stub));
  if (!kernel)
    return makeError(ErrorCode::NotFound, "no registered library has the kernel at {0}",
                     hex(HostAddress(stub)));
  ObservedConstruct observed(construct);
  lane->operation.begin(construct);
  return runRegion(*caller, *lane, construct, *kernel, launch);
}

} // namespace
} // namespace ferry

using namespace ferry;

FERRY_EXPORT unsigned __llvmPushCallConfiguration(Dimensions grid, Dimensions block,
                                                  size_t groupMemory, void *stream) {
  PendingCalls &calls = pendingCalls();
  if (calls.depth == calls.stack.size())
    fail(makeError(ErrorCode::Unsupported, "kernel launches are nested more than {0} deep",
                   calls.depth),
         FERRY_THIS_CALL);
  calls.stack[calls.depth++] = {grid, block, groupMemory, stream};
  return 0;
}

FERRY_EXPORT unsigned __llvmPopCallConfiguration(Dimensions *grid, Dimensions *block,
                                                 size_t *groupMemory, void **stream) {
  PendingCalls &calls = pendingCalls();
  if (calls.depth == 0)
    fail(makeError(ErrorCode::InvalidArgument, "a kernel was called without <<<grid, block>>>"),
         FERRY_THIS_CALL);
  const CallConfiguration &call = calls.stack[--calls.depth];
  *grid = call.grid;
  *block = call.block;
  *groupMemory = call.groupMemory;
  *stream = call.stream;
  return 0;
}

/// Runs on device 0 and waits, which keeps the order of any stream. The compiler drops the result
/// and has no host version, so a failure is fatal.
FERRY_EXPORT unsigned llvmLaunchKernel(const void *stub, Dimensions grid, Dimensions block,
                                       const void *parameters, size_t groupMemory,
                                       void * /*stream*/) {
  Construct construct{.kind = ConstructKind::Target, .returnAddress = __builtin_return_address(0)};
  OffloadDevice *device = constructDevice(0, construct);
  if (!device)
    fail(makeError({ErrorCode::NotFound,
                    "no device can run this kernel, and it has no host version",
                    {"'ferry devices PROGRAM' says why each image does not fit"}}),
         construct);
  if (grid[0] == 0 || block[0] == 0 || groupMemory > UINT32_MAX)
    fail(makeError(ErrorCode::InvalidArgument,
                   "a kernel cannot be launched with <<<{0}, {1}, {2}>>>", grid[0], block[0],
                   groupMemory),
         construct);
  Launch launch{.abi = KernelAbi::Plain,
                .teams = withOnes(grid),
                .threads = withOnes(block),
                .groupMemory = static_cast<uint32_t>(groupMemory)};
  readKernelParameters(stub, parameters, launch);
  failIf(launchStub(*device, construct, stub, launch), construct);
  return 0;
}

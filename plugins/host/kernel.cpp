#include "plugins/host/kernel.h"

#include "plugins/host/context.h"
#include "plugins/host/group_memory.h"
#include "plugins/host/regions.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <cstring>

namespace ferry::host {
namespace {

/// CPU kernels have no use for a launch environment.
constexpr uint64_t kNoEnvironment = 0;

int32_t totalOf(const Dimensions &size) {
  uint64_t plane = std::min<uint64_t>(uint64_t{size[0]} * size[1], kUnlimited);
  return static_cast<int32_t>(std::min<uint64_t>(plane * size[2], kUnlimited));
}

} // namespace

void HostKernel::run(const Launch &launch) {
  // Only clang 23's code can reach that memory.
  if (launch.groupMemory == 0 || launch.abi != KernelAbi::EnvironmentLast) [[likely]]
    return runWith(launch, nullptr);
  const GroupMemory groupMemory(launch);
  runWith(launch, &groupMemory);
}

void HostKernel::runWith(const Launch &launch, const GroupMemory *groupMemory) {
  InitialThread initial(launch.deviceNumber);
  Context &context = threadContext;
  context.launchTeams = totalOf(launch.teams);
  context.launchThreads = totalOf(launch.threads);
  context.isTuned = (tuned.teams | tuned.threads) != 0;
  context.tripCount = launch.tripCount;
  context.groupMemory = groupMemory;
  if (launch.isNowait) {
    context.isDeferred = true;
    context.threadLimit = firstGiven({launch.threadLimit, kUnlimited});
  }
  // A plain function may hold several `teams` constructs.
  context.history = launch.abi == KernelAbi::Plain ? nullptr : &history_;
  if (shape_ == KernelShape::OneTeam) [[unlikely]] {
    // flang asks for one team where there is no `teams` at all.
    if (context.launchTeams == 1) {
      context.threadLimit = firstGiven({context.launchThreads, kUnlimited});
      return enter(launch);
    }
    runTeams([&] { enter(launch); });
    return;
  }
  enter(launch);
}

void HostKernel::enter(const Launch &launch) const {
  switch (launch.abi) {
  case KernelAbi::EnvironmentFirst:
    return callWithWords(entry_, kNoEnvironment, launch.words);
  case KernelAbi::EnvironmentLast:
    return enterWithAddresses(launch.words);
  case KernelAbi::NoEnvironment:
    return callWithWords(entry_, {}, launch.words);
  case KernelAbi::Plain:
    return enterPlainly(launch);
  }
}

void HostKernel::enterWithAddresses(llvm::ArrayRef<uint64_t> words) const {
  llvm::SmallVector<const uint64_t *, 64> addresses;
  for (const uint64_t &word : words)
    addresses.push_back(&word);
  addresses.push_back(&kNoEnvironment);
  callWithWords(entry_, reinterpret_cast<uintptr_t>(addresses.data()), {});
}

/// An ELF file does not describe a function's parameters. So packed arguments are cut into words,
/// and addresses, whose targets have no known size, are handed over as they are.
void HostKernel::enterPlainly(const Launch &launch) const {
  if (!launch.pointers.empty())
    return callWithWords(entry_, reinterpret_cast<uintptr_t>(launch.pointers.data()), {});
  llvm::SmallVector<uint64_t, 32> words(llvm::divideCeil(launch.packed.size(), sizeof(uint64_t)));
  std::ranges::copy(launch.packed, reinterpret_cast<std::byte *>(words.data()));
  callWithWords(entry_, {}, words);
}

} // namespace ferry::host

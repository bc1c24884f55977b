#include "plugins/amdgpu/kernel.h"

#include "platform/cpu/cpu.h"
#include "support/settings.h"

#include <cstring>
#include <ranges>

namespace ferry::amdgpu {
namespace {

/// The start of what follows a kernel's own arguments, from code object version 5 on. The rest,
/// and all that version 4 has instead, is for HIP's and OpenCL's libraries and stays zero.
struct ImplicitArguments {
  Dimensions teams;
  std::array<uint16_t, 3> threads;
  std::array<std::byte, 46> remaindersAndOffsets;
  uint16_t dimensionCount;
  std::array<std::byte, 54> libraryPointers;
  uint32_t dynamicGroupBytes;
};
static_assert(offsetof(ImplicitArguments, threads) == 12);
static_assert(offsetof(ImplicitArguments, dimensionCount) == 64);
static_assert(offsetof(ImplicitArguments, dynamicGroupBytes) == 120);

constexpr size_t kImplicitAlignment = 8;

/// The compiler cannot bound the stack of a kernel with recursion or indirect calls.
uint32_t stackBytesOf(const KernelSymbol &symbol, const KernelMetadata &metadata) {
  constexpr uint64_t kDefaultDynamicStack = 16 << 10;
  constexpr uint64_t kLargestStackOfWave = 8'387'584; // What the hardware's register can say.
  constexpr uint64_t kStackAlignment = 16;
  if (!metadata.hasDynamicStack)
    return symbol.privateBytes;
  uint64_t wanted = std::min(settings().stackSize.value_or(kDefaultDynamicStack),
                             kLargestStackOfWave / metadata.warpSize);
  return std::max(symbol.privateBytes, uint32_t(llvm::alignTo(wanted, kStackAlignment)));
}

uint16_t dimensionCountOf(const Geometry &geometry) {
  uint16_t count = 3;
  while (count > 1 && geometry.teams[count - 1] == 1 && geometry.threads[count - 1] == 1)
    --count;
  return count;
}

} // namespace

Kernel::Kernel(std::string name, const KernelSymbol &symbol, const KernelMetadata &metadata,
               uint32_t codeObjectVersion)
    : GpuKernel(std::move(name), {metadata.maxThreads, symbol.groupBytes, metadata.warpSize}),
      symbol_(symbol), metadata_(metadata), stackBytes_(stackBytesOf(symbol, metadata)),
      readsGeometryFromArguments_(codeObjectVersion >= 5) {}

std::optional<std::vector<uint32_t>> Kernel::parameterSizes() {
  return metadata_.arguments | std::views::transform(&ArgumentSlot::size) |
         std::ranges::to<std::vector>();
}

size_t Kernel::argumentBlockSize() const {
  return std::max<size_t>({symbol_.argumentBytes, metadata_.argumentBytes, 1});
}

size_t Kernel::argumentBlockAlignment() const {
  // The host writes one block while the GPU reads its neighbour, so they share no cache line.
  return std::clamp<size_t>(llvm::PowerOf2Ceil(symbol_.argumentAlignment), kCacheLineSize,
                            kSmallPageSize);
}

Error Kernel::check(const Dispatch &dispatch) const {
  const Geometry &geometry = dispatch.geometry;
  for (size_t axis = 0; axis < geometry.teams.size(); ++axis)
    if (uint64_t{geometry.teams[axis]} * geometry.threads[axis] > UINT32_MAX)
      return makeError(ErrorCode::InvalidArgument,
                       "kernel '{0}' cannot have {1} teams of {2} threads: an AMD GPU runs at most "
                       "{3} threads in each dimension",
                       name(), geometry.teams[axis], geometry.threads[axis], UINT32_MAX);

  if (!dispatch.pointers.empty()) {
    if (dispatch.pointers.size() != metadata_.arguments.size())
      return makeError(ErrorCode::InvalidArgument, "kernel '{0}' takes {1} arguments, not {2}",
                       name(), metadata_.arguments.size(), dispatch.pointers.size());
    return Error::success();
  }
  size_t given = dispatch.packed.size();
  size_t most = dispatch.isPlain ? SIZE_MAX : llvm::alignTo(metadata_.argumentBytes, 8);
  if (given < metadata_.argumentBytes || given > most)
    return makeError(ErrorCode::InvalidArgument,
                     "kernel '{0}' takes {1} bytes of arguments, not {2}", name(),
                     metadata_.argumentBytes, given);
  return Error::success();
}

hsa_kernel_dispatch_packet_t Kernel::encode(const Dispatch &dispatch, std::byte *block) const {
  size_t size = argumentBlockSize();
  std::memset(block, 0, size);
  if (dispatch.pointers.empty())
    std::copy_n(dispatch.packed.begin(), metadata_.argumentBytes, block);
  for (auto [slot, value] : llvm::zip(metadata_.arguments, dispatch.pointers))
    std::memcpy(block + slot.offset, value, slot.size);

  const Dimensions &teams = dispatch.geometry.teams;
  const Dimensions &threads = dispatch.geometry.threads;
  ImplicitArguments implicit{
      .teams = teams,
      .threads = {uint16_t(threads[0]), uint16_t(threads[1]), uint16_t(threads[2])},
      .dimensionCount = dimensionCountOf(dispatch.geometry),
      .dynamicGroupBytes = dispatch.groupMemory};
  size_t start = llvm::alignTo(metadata_.argumentBytes, kImplicitAlignment);
  if (readsGeometryFromArguments_ && start < size)
    std::memcpy(block + start, &implicit, std::min(sizeof(implicit), size - start));

  return {.setup = uint16_t(implicit.dimensionCount << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS),
          .workgroup_size_x = implicit.threads[0],
          .workgroup_size_y = implicit.threads[1],
          .workgroup_size_z = implicit.threads[2],
          .grid_size_x = teams[0] * threads[0],
          .grid_size_y = teams[1] * threads[1],
          .grid_size_z = teams[2] * threads[2],
          .private_segment_size = stackBytes_,
          .group_segment_size = symbol_.groupBytes + dispatch.groupMemory,
          .kernel_object = symbol_.object,
          .kernarg_address = block};
}

} // namespace ferry::amdgpu

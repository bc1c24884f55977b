#include "api/offload/launches.h"

#include "api/offload/queues.h"

namespace ferry::ol {
namespace {

constexpr size_t kMostArgumentBytes = 1UZ << 20; // Far more than any device takes.

Error checkKernel(const Symbol &symbol, const ListedDevice &listed) {
  if (!symbol.kernel)
    return apiError(OL_ERRC_SYMBOL_KIND, "'{0}' is a variable, not a kernel", symbol.name);
  if (symbol.listed != &listed)
    return apiError(OL_ERRC_INVALID_DEVICE, "the program of '{0}' is on another device",
                    symbol.name);
  return Error::success();
}

Error checkSizes(const char *name, ol_dimensions_t sizes, size_t dimensionCount) {
  if (sizes.x == 0 || (sizes.y == 0 && dimensionCount > 1) || (sizes.z == 0 && dimensionCount > 2))
    return apiError(OL_ERRC_INVALID_SIZE, "`{0}.{1}` is 0", name,
                    sizes.x == 0 ? 'x' : (sizes.y == 0 ? 'y' : 'z'));
  return Error::success();
}

/// The limits of the device and of the kernel are the plugin's to check.
Error checkLaunchSizes(const ol_kernel_launch_size_args_t &sizes) {
  if (sizes.Dimensions > 3)
    return apiError(OL_ERRC_INVALID_SIZE, "`Dimensions` is {0}, not 1, 2 or 3", sizes.Dimensions);
  if (sizes.DynSharedMemory > UINT32_MAX)
    return apiError(OL_ERRC_INVALID_SIZE, "`DynSharedMemory` is {0}, more than any device has",
                    sizes.DynSharedMemory);
  FERRY_TRY(checkSizes("NumGroups", sizes.NumGroups, sizes.Dimensions));
  return checkSizes("GroupSize", sizes.GroupSize, sizes.Dimensions);
}

Launch plainLaunch(const ol_kernel_launch_size_args_t &sizes, Bytes arguments) {
  auto dimensions = [](ol_dimensions_t given) {
    return Dimensions{given.x, std::max(given.y, 1U), std::max(given.z, 1U)};
  };
  return {.abi = KernelAbi::Plain,
          .packed = arguments,
          .teams = dimensions(sizes.NumGroups),
          .threads = dimensions(sizes.GroupSize),
          .groupMemory = static_cast<uint32_t>(sizes.DynSharedMemory)};
}

Error checkLaunch(Optional<OrderedQueue> queue, const ListedDevice &listed, const Symbol &symbol,
                  LaunchSizes sizes) {
  if (queue.value && &queue.value->listed != &listed)
    return apiError(OL_ERRC_INVALID_DEVICE, "`Queue` belongs to another device than `Device`");
  FERRY_TRY(checkKernel(symbol, listed));
  return checkLaunchSizes(*sizes.value);
}

Expected<uint32_t> mostCooperativeGroups(ListedDevice &listed, Symbol &symbol, LaunchSizes sizes) {
  if (!listed.device.properties().launchesCooperatively)
    return apiError(OL_ERRC_UNSUPPORTED, "{0} has no cooperative launches", listed.name());
  return listed.device.mostResidentTeams(*symbol.kernel, plainLaunch(*sizes.value, {}));
}

Expected<bool> asksForCooperation(const ol_kernel_launch_prop_t *property) {
  bool isAsked = false;
  for (; property && property->type != OL_KERNEL_LAUNCH_PROP_TYPE_NONE; ++property) {
    if (const uint32_t type = property->type; type >= OL_KERNEL_LAUNCH_PROP_TYPE_LAST)
      return apiError(OL_ERRC_INVALID_ENUMERATION, "`Properties` holds the unknown type {0}", type);
    if (!property->data)
      return apiError(OL_ERRC_INVALID_NULL_POINTER, "the `data` of a property is null");
    isAsked = *static_cast<const bool *>(property->data);
  }
  return isAsked;
}

Error checkCooperation(ListedDevice &listed, Symbol &symbol, LaunchSizes sizes) {
  FERRY_TRY_ASSIGN(const uint32_t most, mostCooperativeGroups(listed, symbol, sizes));
  if (const uint64_t asked = volumeOf(plainLaunch(*sizes.value, {}).teams); asked > most)
    return apiError(OL_ERRC_INVALID_SIZE,
                    "a cooperative launch of '{0}' can have {1} such groups, and not {2}",
                    symbol.name, most, asked);
  return Error::success();
}

/// Each argument begins a word, so a CPU kernel takes them as it takes a struct's members.
struct ArgumentWords {
  llvm::SmallVector<uint64_t, 32> words;
  llvm::SmallVector<uint32_t, 16> starts;

  Error read(const Symbol &symbol, size_t count, void **arguments, const size_t *sizes) {
    if (!arguments != !sizes || (count != 0 && !arguments))
      return apiError(OL_ERRC_INVALID_ARGUMENT, "`{0}` is null", sizes ? "ArgPtrs" : "ArgSizes");
    const auto &wanted = symbol.parameterSizes;
    if (wanted && count != wanted->size())
      return apiError(OL_ERRC_INVALID_ARGUMENT, "kernel '{0}' takes {1} arguments, not {2}",
                      symbol.name, wanted->size(), count);
    if (count > kMostArgumentBytes)
      return apiError(OL_ERRC_INVALID_SIZE, "`NumArgs` is {0}, more than any device takes", count);
    for (size_t index = 0; index < count; ++index) {
      const size_t size = sizes[index], start = words.size();
      if (!arguments[index])
        return apiError(OL_ERRC_INVALID_NULL_POINTER, "`ArgPtrs[{0}]` is null", index);
      if (const size_t least = wanted ? (*wanted)[index] : 1; size < least)
        return apiError(OL_ERRC_INVALID_SIZE, "`ArgSizes[{0}]` is {1}, but '{2}' reads {3} there",
                        index, size, symbol.name, readableSize(least));
      if (size > kMostArgumentBytes - words.size_in_bytes())
        return apiError(OL_ERRC_INVALID_SIZE, "`ArgSizes[{0}]` is {1}, more than any device takes",
                        index, size);
      starts.push_back(static_cast<uint32_t>(words.size_in_bytes()));
      words.resize(start + llvm::divideCeil(size, sizeof(uint64_t)));
      std::memcpy(&words[start], arguments[index], size);
    }
    return Error::success();
  }

  Bytes bytes() const {
    return {reinterpret_cast<const std::byte *>(words.data()), words.size_in_bytes()};
  }
};

} // namespace

Error olLaunchKernel(Optional<OrderedQueue> queue, ListedDevice &listed, Symbol &symbol,
                     const void *arguments, size_t argumentsSize, LaunchSizes sizes) {
  if (!arguments && argumentsSize != 0)
    return apiError(OL_ERRC_INVALID_ARGUMENT, "`ArgumentsData` is null, but `ArgumentsSize` is {0}",
                    argumentsSize);
  if (argumentsSize > kMostArgumentBytes)
    return apiError(OL_ERRC_INVALID_SIZE, "`ArgumentsSize` is {0}, more than any device takes",
                    argumentsSize);
  FERRY_TRY(checkLaunch(queue, listed, symbol, sizes));
  return addOrRun(queue, listed, {static_cast<const std::byte *>(arguments), argumentsSize},
                  [kernel = symbol.kernel, sizes = *sizes.value](Queue &ofDevice, Bytes packed) {
                    return ofDevice.launch(*kernel, plainLaunch(sizes, packed));
                  });
}

Error olLaunchKernelWithArgs(Optional<OrderedQueue> queue, ListedDevice &listed, Symbol &symbol,
                             LaunchSizes sizes, const ol_kernel_launch_prop_t *properties,
                             size_t count, void **arguments, const size_t *argumentSizes) {
  FERRY_TRY(checkLaunch(queue, listed, symbol, sizes));
  FERRY_TRY_ASSIGN(const bool isCooperative, asksForCooperation(properties));
  if (isCooperative)
    FERRY_TRY(checkCooperation(listed, symbol, sizes));
  ArgumentWords given;
  FERRY_TRY(given.read(symbol, count, arguments, argumentSizes));
  if (!listed.isGpu())
    given.starts.clear();
  return addOrRun(queue, listed, given.bytes(),
                  [kernel = symbol.kernel, sizes = *sizes.value, starts = std::move(given.starts),
                   isCooperative](Queue &ofDevice, Bytes packed) {
                    llvm::SmallVector<void *, 16> pointers;
                    for (uint32_t start : starts)
                      pointers.push_back(const_cast<std::byte *>(&packed[start]));
                    Launch launch = plainLaunch(sizes, packed);
                    launch.pointers = pointers;
                    launch.isCooperative = isCooperative;
                    return ofDevice.launch(*kernel, launch);
                  });
}

Error olCalculateOptimalOccupancy(ListedDevice &listed, Symbol &symbol, size_t groupMemory,
                                  Required<size_t *> out) {
  FERRY_TRY(checkKernel(symbol, listed));
  FERRY_TRY_ASSIGN(*out.value, listed.device.bestTeamSize(*symbol.kernel, groupMemory));
  return Error::success();
}

Error olGetKernelMaxCooperativeGroupCount(ListedDevice &listed, Symbol &symbol, LaunchSizes sizes,
                                          Required<uint32_t *> out) {
  FERRY_TRY(checkKernel(symbol, listed));
  // The number of groups is what the caller has yet to choose.
  ol_kernel_launch_size_args_t one = *sizes.value;
  one.NumGroups = {1, 1, 1};
  FERRY_TRY(checkLaunchSizes(one));
  FERRY_TRY_ASSIGN(*out.value, mostCooperativeGroups(listed, symbol, {&one}));
  return Error::success();
}

} // namespace ferry::ol

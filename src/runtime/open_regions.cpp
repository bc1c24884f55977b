#include "runtime/open_regions.h"

#include "runtime/device_list.h"

namespace ferry {
namespace {

/// The compiler's map type bits. A region's end has its start's, but for `present`.
constexpr int64_t kToOrFrom = 0x3;
constexpr int64_t kPresentModifier = 0x1000;

bool isMappedOn(int32_t number, const void *item) {
  OffloadDevice *device = llvm::expectedToOptional(DeviceList::peek(number)).value_or(nullptr);
  return device && device->table.translate(HostAddress(item));
}

} // namespace

OpenRegions::Start OpenRegions::describe(const MapArguments &arguments, int32_t device) {
  return {HostAddress(static_cast<void *>(arguments.bases)), arguments.begins[0],
          arguments.types[arguments.count - 1] & ~kPresentModifier, arguments.count, device};
}

void OpenRegions::noteStart(const MapArguments &arguments, int32_t device) {
  const Start start = describe(arguments, device);
  // An `enter data` has no end. It is forgotten when its frame has gone or is used again.
  const HostAddress liveFrames(__builtin_frame_address(0));
  llvm::erase_if(starts_, [&](const Start &earlier) {
    return earlier.arrays < liveFrames || earlier.arrays == start.arrays;
  });
  starts_.push_back(start);
}

int32_t OpenRegions::deviceForEnd(const MapArguments &arguments, int32_t defaultDevice) {
  const Start end = describe(arguments, defaultDevice);
  auto *start = std::ranges::find(starts_, end.arrays, &Start::arrays);
  if (start == starts_.end() || start->count != end.count || start->firstItem != end.firstItem ||
      start->lastType != end.lastType)
    return defaultDevice;
  // `enter data` has no `from`, and `exit data` no `to`. With neither, those two may be meant.
  const bool followsStart = start->device == defaultDevice || (end.lastType & kToOrFrom) != 0 ||
                            !isMappedOn(defaultDevice, end.firstItem);
  const int32_t device = followsStart ? start->device : defaultDevice;
  starts_.erase(start);
  return device;
}

} // namespace ferry

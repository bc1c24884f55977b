// The platforms and devices of the ol* API. They are the plugins' own devices, which OpenMP uses
// too, and their handles last as long as the process. Thread-safe.
#pragma once

#include "api/offload/info.h"
#include "api/offload/pool.h"
#include "plugins/common/device.h"

namespace ferry::ol {

struct Platform : DeviceFamily::Platform {
  using Handle = ol_platform_handle_t;
  static constexpr ol_errc_t kInvalidHandle = OL_ERRC_INVALID_PLATFORM;
  static constexpr const char *kNoun = "platform";

  DeviceKind kind;
};

/// One bit for each DeviceKind.
using KindSet = unsigned;
constexpr KindSet setOf(DeviceKind kind) { return 1U << std::to_underlying(kind); }

Expected<KindSet> kindsAskedFor(const ol_init_args_t *arguments);
/// What olIterateDevices looks for.
inline constinit std::atomic<KindSet> listedKinds{0};

class ListedDevice {
public:
  using Handle = ol_device_handle_t;
  static constexpr ol_errc_t kInvalidHandle = OL_ERRC_INVALID_DEVICE;
  static constexpr const char *kNoun = "device";

  /// The virtual host, of OL_DEVICE_TYPE_HOST, has a CPU device do its work.
  ListedDevice(Device &device, ol_device_type_t type, ol_platform_handle_t platform)
      : device(device), type(type), platform(platform), virtualHostPins_(device) {}

  /// If not, its memory is the host's, and work is complete as soon as it is given.
  bool isGpu() const { return type == OL_DEVICE_TYPE_GPU; }
  llvm::StringRef name() const;
  PinnedMap &pinnedMap() {
    return type == OL_DEVICE_TYPE_HOST ? virtualHostPins_ : device.pinnedMap();
  }

  Expected<std::unique_ptr<Queue>> takeQueue();

  /// Does `work`, which adds to the Queue that it is given, and waits for it.
  template <typename Work> Error runNow(Work &&work) {
    FERRY_TRY_ASSIGN(std::unique_ptr<Queue> queue, takeQueue());
    Error added = work(*queue);
    FERRY_TRY(firstFailure(std::move(added), queue->wait()));
    queues.giveBack(std::move(queue));
    return Error::success();
  }

  Device &device;
  const ol_device_type_t type;
  const ol_platform_handle_t platform;
  Handle handle = nullptr;
  Pool<Queue> queues;
  Pool<Event> events, timedEvents;

private:
  PinnedMap virtualHostPins_;
};

/// Destroys every device's pooled queues and events, and gives its cached memory back.
void releaseIdleResources();

Expected<Info> deviceInfo(ListedDevice &listed, ol_device_info_t property);
Expected<Info> platformInfo(Platform &platform, ol_platform_info_t property);

Error olIterateDevices(Required<ol_device_iterate_cb_t> callback, void *userData);
Error olPlatformRegisterRPCCallback(Platform &platform, Required<ol_platform_rpc_cb_t> callback);
inline constexpr auto olGetDeviceInfo = InfoPair<deviceInfo>::value;
inline constexpr auto olGetDeviceInfoSize = InfoPair<deviceInfo>::size;
inline constexpr auto olGetPlatformInfo = InfoPair<platformInfo>::value;
inline constexpr auto olGetPlatformInfoSize = InfoPair<platformInfo>::size;

} // namespace ferry::ol

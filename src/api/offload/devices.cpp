#include "api/offload/devices.h"

#include "plugins/common/plugin.h"
#include "plugins/common/rpc/rpc_callbacks.h"
#include "runtime/plugins.h"

namespace ferry::ol {
namespace {

ol_device_handle_t listDevice(Device &device, ol_device_type_t type,
                              ol_platform_handle_t platform) {
  auto listed = std::make_shared<ListedDevice>(device, type, platform);
  return listed->handle = llvm::cantFail(handleTable<ListedDevice>().add(listed));
}

std::vector<ol_device_handle_t> listDevices(llvm::ArrayRef<Device *> devices) {
  if (devices.empty())
    return {};
  Device &first = *devices.front();
  ol_platform_handle_t platform = llvm::cantFail(handleTable<Platform>().add(
      std::make_shared<Platform>(first.properties().family.platform, first.properties().kind)));
  std::vector<ol_device_handle_t> handles;
  // Programs take the first device of the host's platform for the host.
  if (!first.isGpu())
    handles.push_back(listDevice(first, OL_DEVICE_TYPE_HOST, platform));
  for (Device *device : devices)
    handles.push_back(
        listDevice(*device, first.isGpu() ? OL_DEVICE_TYPE_GPU : OL_DEVICE_TYPE_CPU, platform));
  return handles;
}

llvm::ArrayRef<ol_device_handle_t> devicesOf(Plugin &plugin) {
  struct Listing {
    std::once_flag isMade;
    std::vector<ol_device_handle_t> handles;
  };
  using Listings = std::array<Listing, std::to_underlying(DeviceKind::Host) + 1>;
  // Finding devices may call the dynamic loader, so it is done before other threads are held up.
  const llvm::ArrayRef<Device *> devices = plugin.devices();
  Listing &listing = immortal<Listings>()[std::to_underlying(plugin.kind())];
  std::call_once(listing.isMade, [&] { listing.handles = listDevices(devices); });
  return listing.handles;
}

Info dimensionsInfo(Dimensions sizes) {
  return valueInfo(ol_dimensions_t{sizes[0], sizes[1], sizes[2]});
}

Dimensions mostWorkItems(const DeviceProperties &properties) {
  Dimensions items;
  for (size_t axis = 0; axis < items.size(); ++axis)
    items[axis] = llvm::SaturatingMultiply(properties.maxTeams[axis], properties.maxThreads[axis]);
  return items;
}

} // namespace

llvm::StringRef ListedDevice::name() const {
  if (type == OL_DEVICE_TYPE_HOST)
    return "Virtual Host Device";
  return device.properties().name;
}

Expected<std::unique_ptr<Queue>> ListedDevice::takeQueue() {
  return queues.take([this]() -> Expected<std::unique_ptr<Queue>> {
    FERRY_TRY(device.start());
    return device.createQueue();
  });
}

void releaseIdleResources() {
  for (ol_device_handle_t handle : handleTable<ListedDevice>().handles()) {
    ListedDevice &listed = *handleTable<ListedDevice>().find(handle);
    listed.queues.clear();
    listed.events.clear();
    listed.timedEvents.clear();
    listed.device.emptyCaches();
  }
}

Expected<KindSet> kindsAskedFor(const ol_init_args_t *arguments) {
  if (arguments && arguments->Size < sizeof *arguments)
    return apiError(OL_ERRC_INVALID_SIZE, "`InitArgs->Size` is {0}, and not {1}", arguments->Size,
                    sizeof *arguments);
  if (!arguments || arguments->NumPlatforms == 0)
    return ~KindSet();
  if (!arguments->Platforms)
    return apiError(OL_ERRC_INVALID_NULL_POINTER, "`InitArgs->Platforms` is null");
  KindSet kinds = setOf(DeviceKind::Host);
  for (uint32_t backend : llvm::ArrayRef(arguments->Platforms, arguments->NumPlatforms)) {
    if (backend >= OL_PLATFORM_BACKEND_LAST)
      return apiError(OL_ERRC_INVALID_ENUMERATION,
                      "`InitArgs->Platforms` holds {0}, which is no backend", backend);
    if (backend == OL_PLATFORM_BACKEND_CUDA)
      kinds |= setOf(DeviceKind::Cuda);
    if (backend == OL_PLATFORM_BACKEND_AMDGPU)
      kinds |= setOf(DeviceKind::Amdgpu);
  }
  return kinds;
}

Error olIterateDevices(Required<ol_device_iterate_cb_t> callback, void *userData) {
  for (Plugin *plugin : allPlugins())
    if ((listedKinds & setOf(plugin->kind())) != 0)
      for (ol_device_handle_t device : devicesOf(*plugin))
        if (!callback.value(device, userData))
          return Error::success();
  return Error::success();
}

Error olPlatformRegisterRPCCallback(Platform &platform, Required<ol_platform_rpc_cb_t> callback) {
  addRpcCallback(callback.value, platform.kind);
  return Error::success();
}

Expected<Info> deviceInfo(ListedDevice &listed, ol_device_info_t property) {
  constexpr uint32_t kIeeeArithmetic = OL_DEVICE_FP_CAPABILITY_FLAG_SOFT_FLOAT - 1;
  const DeviceProperties &properties = listed.device.properties();
  switch (property) {
  case OL_DEVICE_INFO_TYPE:
    return valueInfo(listed.type);
  case OL_DEVICE_INFO_PLATFORM:
    return valueInfo(listed.platform);
  case OL_DEVICE_INFO_NAME:
    return textInfo(properties.family.isNamedByArchitecture
                        ? llvm::StringRef(properties.architecture).split(':').first
                        : listed.name());
  case OL_DEVICE_INFO_PRODUCT_NAME:
    return textInfo(listed.name());
  case OL_DEVICE_INFO_UID:
    return textInfo(listed.type == OL_DEVICE_TYPE_HOST ? "HOST" : properties.uid);
  case OL_DEVICE_INFO_VENDOR:
    return textInfo(properties.vendor);
  case OL_DEVICE_INFO_DRIVER_VERSION:
    return textInfo(properties.driverVersion);
  case OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE:
    return valueInfo(properties.maxThreadsPerTeam);
  case OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE_PER_DIMENSION:
    return dimensionsInfo(properties.maxThreads);
  case OL_DEVICE_INFO_MAX_WORK_SIZE:
    return valueInfo(mostWorkItems(properties)[0]);
  case OL_DEVICE_INFO_MAX_WORK_SIZE_PER_DIMENSION:
    return dimensionsInfo(mostWorkItems(properties));
  case OL_DEVICE_INFO_VENDOR_ID:
    return valueInfo(properties.family.platform.pciVendor);
  case OL_DEVICE_INFO_NUM_COMPUTE_UNITS:
    return valueInfo(properties.computeUnits);
  case OL_DEVICE_INFO_MAX_CLOCK_FREQUENCY:
    return valueInfo(properties.clockMegahertz);
  case OL_DEVICE_INFO_MEMORY_CLOCK_RATE:
    return valueInfo(properties.memoryClockMegahertz);
  case OL_DEVICE_INFO_ADDRESS_BITS:
    return valueInfo(uint32_t{64});
  case OL_DEVICE_INFO_MAX_MEM_ALLOC_SIZE:
  case OL_DEVICE_INFO_GLOBAL_MEM_SIZE:
    return valueInfo(properties.memoryBytes);
  case OL_DEVICE_INFO_WORK_GROUP_LOCAL_MEM_SIZE:
    return valueInfo(properties.groupMemoryBytes);
  case OL_DEVICE_INFO_SINGLE_FP_CONFIG:
  case OL_DEVICE_INFO_DOUBLE_FP_CONFIG:
    return valueInfo(kIeeeArithmetic);
  case OL_DEVICE_INFO_HALF_FP_CONFIG:
  case OL_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF:
    return valueInfo(uint32_t{0});
  case OL_DEVICE_INFO_SINGLE_FP_SUPPORT:
  case OL_DEVICE_INFO_DOUBLE_FP_SUPPORT:
    return valueInfo(true);
  case OL_DEVICE_INFO_HALF_FP_SUPPORT:
    return valueInfo(false);
  case OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT:
    return valueInfo(properties.launchesCooperatively);
  default: // The other vector widths.
    return valueInfo(uint32_t{1});
  }
}

Expected<Info> platformInfo(Platform &platform, ol_platform_info_t property) {
  switch (property) {
  case OL_PLATFORM_INFO_NAME:
    return textInfo(platform.name);
  case OL_PLATFORM_INFO_VENDOR_NAME:
    return textInfo(platform.vendor);
  case OL_PLATFORM_INFO_VERSION:
    return textInfo(format("v{0}.{1}.{2}", OL_VERSION_MAJOR, OL_VERSION_MINOR, OL_VERSION_PATCH));
  default:
    return valueInfo(platform.backend);
  }
}

} // namespace ferry::ol

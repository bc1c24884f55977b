// Entry points that concern whole libraries and the runtime itself.
#include "api/descriptor.h"
#include "api/export.h"
#include "api/report.h"
#include "api/start.h"
#include "api/task_hooks.h"
#include "observers/info_log.h"
#include "platform/lifetime.h"
#include "platform/module.h"
#include "plugins/common/rpc/rpc_callbacks.h"

#include <cstdio>

using namespace ferry;

FERRY_EXPORT void __tgt_register_lib(const LibraryDescriptor *descriptor) {
  startRuntime();
  if (!descriptor)
    return;
  watchTasksOf(descriptor);
  Library library = valueOrFail(decodeLibrary(*descriptor), {});
  library.describeHost();
  Registry::instance().add(std::move(library));
}

FERRY_EXPORT void __tgt_unregister_lib(const LibraryDescriptor *descriptor) {
  if (isExiting())
    return;
  if (Module module = moduleOf(descriptor); !module.isProgram)
    Registry::instance().remove(descriptor, module.memory);
}

FERRY_EXPORT void __tgt_rtl_init() { startRuntime(); }

/// Ferry's state lasts as long as the process, so there is nothing to end.
FERRY_EXPORT void __tgt_rtl_deinit() {}

FERRY_EXPORT void __tgt_init_all_rtls() {
  startRuntime();
  for (int32_t number = 0; number < DeviceList::count(); ++number)
    valueOrFail(DeviceList::get(number), {.device = number});
}

FERRY_EXPORT void __tgt_set_info_flag(uint32_t bits) {
  startRuntime();
  setInfoBits(bits);
}

FERRY_EXPORT void ompx_dump_mapping_tables() {
  for (int32_t number = 0; number < DeviceList::count(); ++number)
    std::fputs(formatMappings(valueOrFail(DeviceList::peek(number), {})->table, nullptr).c_str(),
               stdout);
}

// libomp forwards its routines of the same names to these. On the host all give the same number.
FERRY_EXPORT int __tgt_get_num_devices() { return DeviceList::count(); }
FERRY_EXPORT int omp_get_num_devices() { return DeviceList::count(); }
FERRY_EXPORT int omp_get_initial_device() { return DeviceList::count(); }
FERRY_EXPORT int omp_get_device_num() { return DeviceList::count(); }

FERRY_EXPORT void __tgt_register_rpc_callback(ferry::RpcCallback callback) {
  if (callback)
    ferry::addRpcCallback(callback);
}

// libLLVMOffload.so.22.1: the API as LLVM 22.1 declares it.
#include "api/offload/front/core.h"

#define OL_LIFETIME_FUNCTION FERRY_FORWARD_LIFETIME
#define OL_FUNCTION FERRY_FORWARD
#define OL_LATER_FUNCTION(name, parameters, arguments)
#include "ferry/OffloadFunctions.def"

// In 22.1, registering always locks and unregistering always unlocks. Our header has taken the
// names for the later form, so these get theirs from labels.
namespace ferry::front {

OL_APIEXPORT ol_result_t lockAt(ol_device_handle_t device, void *pointer, size_t size,
                                uint32_t reserved, void **pinned,
                                ol_code_location_t *location) asm("olMemRegisterWithCodeLoc");
OL_APIEXPORT ol_result_t lock(ol_device_handle_t device, void *pointer, size_t size,
                              uint32_t reserved, void **pinned) asm("olMemRegister");
OL_APIEXPORT ol_result_t unlockAt(ol_device_handle_t device, void *pointer,
                                  ol_code_location_t *location) asm("olMemUnregisterWithCodeLoc");
OL_APIEXPORT ol_result_t unlock(ol_device_handle_t device, void *pointer) asm("olMemUnregister");

ol_result_t lockAt(ol_device_handle_t device, void *pointer, size_t size, uint32_t /*reserved*/,
                   void **pinned, ol_code_location_t *location) {
  return call(core.olMemRegister, device, pointer, size, OL_MEMORY_REGISTER_FLAG_LOCK_MEMORY,
              pinned, location);
}

ol_result_t lock(ol_device_handle_t device, void *pointer, size_t size, uint32_t reserved,
                 void **pinned) {
  return lockAt(device, pointer, size, reserved, pinned, nullptr);
}

ol_result_t unlockAt(ol_device_handle_t device, void *pointer, ol_code_location_t *location) {
  return call(core.olMemUnregister, device, pointer, OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY,
              location);
}

ol_result_t unlock(ol_device_handle_t device, void *pointer) {
  return unlockAt(device, pointer, nullptr);
}

} // namespace ferry::front

#include "plugins/amdgpu/faults.h"

#include "plugins/amdgpu/device.h"

#include <cstring>
#include <span>

namespace ferry::amdgpu {
namespace {

constinit std::span<Device *const> watched;

std::string describeMemoryFault(const hsa_amd_gpu_memory_fault_info_t &fault) {
  struct Reason {
    uint32_t bits;
    const char *text;
  };
  static constexpr Reason kReasons[] = {
      {HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT, "nothing is mapped there"},
      {HSA_AMD_MEMORY_FAULT_READ_ONLY, "the page is read-only"},
      {HSA_AMD_MEMORY_FAULT_NX, "the page holds no code"},
      {HSA_AMD_MEMORY_FAULT_HOST_ONLY, "only the host may use the page"},
      {HSA_AMD_MEMORY_FAULT_DRAMECC | HSA_AMD_MEMORY_FAULT_SRAMECC, "an ECC check failed"},
      {uint32_t(HSA_AMD_MEMORY_FAULT_HANG), "the GPU hung and was reset"},
      {HSA_AMD_MEMORY_FAULT_IMPRECISE, "the address may be inexact"}};
  std::string text = "memory access fault at " + hex(fault.virtual_address);
  for (const Reason &reason : kReasons)
    if ((fault.fault_reason_mask & reason.bits) != 0)
      text += format("; {0}", reason.text);
  return text;
}

hsa_status_t onSystemEvent(const hsa_amd_event_t *event, void * /*data*/) {
  uint32_t type = 0; // Newer runtimes send values that the enumeration cannot hold.
  std::memcpy(&type, &event->event_type, sizeof(type));
  if (type != HSA_AMD_GPU_MEMORY_FAULT_EVENT && type != kHardwareExceptionEvent)
    return HSA_STATUS_ERROR;
  for (Device *device : watched) {
    if (device->agent().gpu.handle != event->memory_fault.agent.handle) // First in both events.
      continue;
    // Success keeps the runtime from ending the program, which is right only if we will report the
    // fault. With none of our work pending it is another library's, which would wait for ever.
    bool isOurs = device->signals().any([](hsa_signal_value_t value) { return value != 0; });
    llvm::consumeError(loseAll(*device, type == kHardwareExceptionEvent
                                            ? "the GPU hung or had an ECC error, and was reset"
                                            : describeMemoryFault(event->memory_fault)));
    return isOurs ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
  }
  return HSA_STATUS_ERROR;
}

} // namespace

Error loseAll(Device &culprit, const std::string &cause) {
  Error loss = culprit.faulted(cause);
  for (Device *device : watched)
    if (!device->isLost())
      llvm::consumeError(device->faulted(format("on {0}, {1}", culprit.describe(), cause)));
  return loss;
}

void watchForFaults(llvm::ArrayRef<Device *> devices) {
  watched = {devices.data(), devices.size()};
  // An old runtime takes one handler only. Memory faults are then the other one's to report.
  driver.hsa_amd_register_system_event_handler(onSystemEvent, nullptr);
}

void onQueueError(hsa_status_t status, hsa_queue_t * /*queue*/, void *device) {
  std::string cause = status == HSA_STATUS_ERROR_EXCEPTION
                          ? "a kernel trapped (an assertion, an abort or a full heap)"
                          : describeStatus(status);
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    cause = "there is not enough memory or there are not enough registers for a kernel and its "
            "stack (LIBOMPTARGET_STACK_SIZE)";
  llvm::consumeError(loseAll(*static_cast<Device *>(device), cause));
}

Error reportFailedCopy(Device &device) { return loseAll(device, "a copy failed"); }

Error StallWatch::noteUnfinished() {
  constexpr std::chrono::seconds kPatience{1};
  auto now = std::chrono::steady_clock::now();
  auto since = since_.load(std::memory_order_relaxed);
  if (now - since < kPatience)
    return Error::success();
  since_.store(now, std::memory_order_relaxed);
  if (since == decltype(since)())
    return Error::success();
  for (Device *device : watched)
    if (!device->isLost() &&
        device->signals().any([](hsa_signal_value_t value) { return value < 0; }))
      return reportFailedCopy(*device);
  return Error::success();
}

} // namespace ferry::amdgpu

#include "plugins/cuda/event.h"

#include <cmath>

namespace ferry::cuda {

Expected<std::unique_ptr<CudaEvent>> CudaEvent::create(CudaDevice &device, unsigned flags) {
  EventHandle handle = nullptr;
  FERRY_TRY(FERRY_CUDA_CALL(device, cuEventCreate, &handle, flags));
  return std::make_unique<CudaEvent>(device, handle);
}

CudaEvent::~CudaEvent() { device_.attempt(device_.driver().cuEventDestroy_v2, handle_); }

Expected<bool> CudaEvent::poll() {
  return device_.checkQuery("cuEventQuery",
                            device_.attemptOnHandle(device_.driver().cuEventQuery, handle_));
}

Error CudaEvent::wait() {
  return device_.check("cuEventSynchronize",
                       device_.attemptOnHandle(device_.driver().cuEventSynchronize, handle_));
}

Expected<uint64_t> CudaEvent::nanosecondsSince(Event &earlier) {
  float milliseconds = 0;
  FERRY_TRY(FERRY_CUDA_CALL(device_, cuEventElapsedTime, &milliseconds,
                            static_cast<CudaEvent &>(earlier).handle_, handle_));
  return static_cast<uint64_t>(std::llround(std::max(milliseconds * 1e6, 0.0)));
}

} // namespace ferry::cuda

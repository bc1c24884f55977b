// A CUDA event. Thread-safe.
#pragma once

#include "plugins/cuda/device.h"

namespace ferry::cuda {

class CudaEvent final : public Event {
public:
  static Expected<std::unique_ptr<CudaEvent>> create(CudaDevice &device, unsigned flags);

  CudaEvent(CudaDevice &device, EventHandle handle) : device_(device), handle_(handle) {}
  CudaEvent(const CudaEvent &) = delete;
  CudaEvent &operator=(const CudaEvent &) = delete;
  ~CudaEvent() override;

  EventHandle handle() const { return handle_; }

  Expected<bool> poll() override;
  Error wait() override;
  Expected<uint64_t> nanosecondsSince(Event &earlier) override;

private:
  CudaDevice &device_;
  const EventHandle handle_;
};

} // namespace ferry::cuda

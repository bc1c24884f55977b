// A function of a loaded CUDA module. Thread-safe.
#pragma once

#include "plugins/common/gpu/gpu_queue.h"
#include "plugins/cuda/device.h"

namespace ferry::cuda {

class CudaKernel final : public GpuKernel {
public:
  /// Whether code may call the driver's printf or assert, whose output appears only at a
  /// synchronisation.
  enum class Printing : uint8_t { Never, Maybe };

  static Expected<std::unique_ptr<CudaKernel>> find(CudaDevice &device, Module module,
                                                    std::string name, Printing printing);

  CudaKernel(CudaDevice &device, Function function, std::string name, KernelLimits limits,
             Printing printing);

  bool mayPrint() const { return printing_ == Printing::Maybe; }
  Error launch(Stream stream, const Dispatch &dispatch);
  Expected<uint32_t> bestTeamSize(size_t groupMemory);
  Expected<uint32_t> mostResidentTeams(uint64_t threads, size_t groupMemory);
  std::optional<std::vector<uint32_t>> parameterSizes() override;

private:
  struct alignas(uint64_t) Parameters {
    enum class State : uint8_t { Unasked, Known, DriverCannotSay };

    uint32_t bytes = 0; ///< Up to the end of the last one.
    uint16_t count = 0;
    State state = State::Unasked;
  };

  Error allowGroupMemory(size_t bytes);
  [[gnu::cold]] Parameters askForParameters(std::vector<uint32_t> *sizes = nullptr);
  Expected<size_t> checkPlainArguments(const Dispatch &dispatch);

  CudaDevice &device_;
  const Function function_;
  const Printing printing_;
  std::atomic<size_t> allowedGroupMemory_;
  std::atomic<Parameters> parameters_; ///< Threads that race get the same answer.
};

} // namespace ferry::cuda

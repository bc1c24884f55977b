// A GPU image on one device: its kernels and globals as the real image describes them, backed by
// its retargeted code. The caller holds the driver's lock.
#pragma once

#include "test/drivers/common/code.h"

namespace ferry::fake {

class Module;

enum class Vendor { Nvidia, Amd };

struct Kernel {
  // From the vendor's metadata.
  struct Parameter {
    uint32_t offset, size;
  };
  std::string name;
  std::vector<Parameter> parameters;
  uint32_t maxThreads = 1024;
  uint32_t staticSharedBytes = 0;
  uint32_t warpSize = 32;

  // From its name and its kernel environment.
  enum Role { Bare, OpenMp, Init, Fini } role = Bare;
  int32_t environmentMaxThreads = 0;
  uint32_t reductionBytes = 0;
  uint32_t reductionSlots = 0;
  bool hasVersion5Arguments = false;
  Module *module = nullptr;

  uint32_t parameterBytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }
};

constexpr std::string_view kDeviceEnvironmentName = "__omp_rtl_device_environment";
struct DeviceEnvironment {
  uint32_t debugBits, deviceCount, deviceNumber, dynamicSharedBytes;
  uint64_t clockFrequency;
  const std::pair<uintptr_t, uintptr_t> *indirectCalls;
  uint64_t indirectCallCount, residentWarps;
};

class Module {
public:
  // Releases the lock while it finds and links the code.
  Module(Vendor vendor, std::string_view image, int device, std::vector<Kernel> kernels);
  ~Module();
  Module(const Module &) = delete;

  Vendor vendor() const { return vendor_; }
  int device() const { return device_; }
  Code *code() const { return code_.get(); }
  std::span<Kernel> kernels() { return kernels_; }
  Kernel *kernel(std::string_view name);
  // No data if the GPU image has no such variable.
  std::span<char> variable(std::string_view name);
  std::vector<std::string_view> variablesNamed(std::string_view prefix) const;

  // Whether the constructors must wait for an init kernel, and whether they have been started.
  bool hasInitKernel = false;
  bool constructed = false;

private:
  void readKernelEnvironment(Kernel &kernel) const;
  char *createVariable(const ElfSymbol &symbol);

  struct Variable {
    ElfSymbol symbol;
    char *address = nullptr;
  };
  Vendor vendor_;
  int device_;
  std::string image_;
  ElfFile file_;
  std::vector<Kernel> kernels_;
  std::map<std::string_view, Variable> variables_;
  std::vector<Block *> ownVariables_;
  std::unique_ptr<Code> code_;
};

} // namespace ferry::fake

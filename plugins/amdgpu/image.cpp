#include "plugins/amdgpu/image.h"

#include "plugins/amdgpu/device.h"
#include "plugins/amdgpu/kernel.h"
#include "support/settings.h"

namespace ferry::amdgpu {
namespace {

constexpr const char *kHeapSymbol = "__omp_rtl_device_memory_pool";
constexpr const char *kDescriptorSuffix = ".kd";

Error readSymbol(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t name, void *value) {
  return FERRY_HSA_CALL(hsa_executable_symbol_get_info, symbol, name, value);
}

} // namespace

Image::Image(Device &device, const ImageTarget &target, const ImageOptions &options)
    : GpuImage(device, target, options), gpu_(device) {}

Error Image::loadModule() {
  FERRY_TRY_ASSIGN(codeObject_, CodeObject::parse(bytes()));
  Error error = loadExecutable();
  if (!error)
    return Error::success();
  unloadModule();
  if (codeObject_.version < 6)
    return error;
  return withNote(std::move(error),
                  format("the image is a version {0} code object, which an older ROCm cannot load; "
                         "-mcode-object-version=5 builds one that it can",
                         codeObject_.version));
}

Error Image::loadExecutable() {
  FERRY_TRY(FERRY_HSA_CALL(hsa_code_object_reader_create_from_memory, bytes().data(),
                           bytes().size(), &reader_));
  FERRY_TRY(FERRY_HSA_CALL(hsa_executable_create_alt, HSA_PROFILE_FULL,
                           HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable_));
  FERRY_TRY(check(driver.hsa_executable_load_agent_code_object(executable_, gpu_.agent().gpu,
                                                               reader_, nullptr, nullptr),
                  "hsa_executable_load_agent_code_object", ErrorCode::InvalidImage));
  return check(driver.hsa_executable_freeze(executable_, nullptr), "hsa_executable_freeze",
               ErrorCode::InvalidImage);
}

void Image::unloadModule() {
  if (executable_.handle != 0)
    driver.hsa_executable_destroy(std::exchange(executable_, {}));
  if (reader_.handle != 0)
    driver.hsa_code_object_reader_destroy(std::exchange(reader_, {}));
}

Expected<hsa_executable_symbol_t> Image::findSymbol(llvm::StringRef name,
                                                    hsa_symbol_kind_t kind) const {
  bool isKernel = kind == HSA_SYMBOL_KIND_KERNEL;
  std::string full = name.str() + (isKernel ? kDescriptorSuffix : "");
  hsa_executable_symbol_t symbol{};
  hsa_status_t status = HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  if (elf().findSymbol(full))
    status = driver.hsa_executable_get_symbol_by_name(executable_, full.c_str(), &gpu_.agent().gpu,
                                                      &symbol);
  if (status != HSA_STATUS_ERROR_INVALID_SYMBOL_NAME) {
    hsa_symbol_kind_t found{};
    FERRY_TRY(check(status, "hsa_executable_get_symbol_by_name"));
    FERRY_TRY(readSymbol(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &found));
    if (found == kind)
      return symbol;
  }
  return makeError(ErrorCode::NotFound, "the image has no {0} '{1}'",
                   isKernel ? "kernel" : "global", name.str());
}

Expected<DeviceRange> Image::findModuleGlobal(llvm::StringRef name) {
  FERRY_TRY_ASSIGN(hsa_executable_symbol_t symbol, findSymbol(name, HSA_SYMBOL_KIND_VARIABLE));
  uint64_t address = 0;
  FERRY_TRY(readSymbol(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address));
  // The size that the runtime gives has only 32 bits.
  return DeviceRange::ofSize(DeviceAddress(address), elf().findSymbol(name)->size);
}

Expected<std::unique_ptr<GpuKernel>> Image::findModuleKernel(llvm::StringRef name) {
  FERRY_TRY_ASSIGN(hsa_executable_symbol_t symbol, findSymbol(name, HSA_SYMBOL_KIND_KERNEL));
  auto metadata = codeObject_.kernels.find(name.str() + kDescriptorSuffix);
  if (metadata == codeObject_.kernels.end() || metadata->second.maxThreads == 0 ||
      metadata->second.warpSize == 0)
    return makeError(ErrorCode::InvalidImage, "the image's metadata does not describe kernel '{0}'",
                     name.str());
  metadata->second.maxThreads =
      std::min(metadata->second.maxThreads, gpu_.properties().maxThreadsPerTeam);

  KernelSymbol facts;
  const std::pair<hsa_executable_symbol_info_t, void *> queries[] = {
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &facts.object},
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE, &facts.argumentBytes},
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT, &facts.argumentAlignment},
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &facts.groupBytes},
      {HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &facts.privateBytes}};
  for (auto [query, value] : queries)
    FERRY_TRY(readSymbol(symbol, query, value));
  return std::make_unique<Kernel>(name.str(), facts, metadata->second, codeObject_.version);
}

Expected<DeviceRange> Image::allocateHeap() {
  // Every image of clang 19-21 has the symbol, and few use it. Unless asked, take little of a small
  // GPU, and make do with less when it is full.
  constexpr uint64_t kLargestDefault = 512 << 20;
  constexpr uint64_t kSmallestDefault = 1 << 20;
  uint64_t size = settings().heapSize.value_or(
      std::clamp(gpu_.properties().memoryBytes / 64, kSmallestDefault, kLargestDefault));
  if (size == 0)
    return DeviceRange();
  for (;; size /= 4) {
    Expected<DeviceAddress> heap = allocateForImage(size);
    if (heap)
      return DeviceRange::ofSize(*heap, size);
    Failure failure = takeFailure(heap.takeError());
    if (failure.code != ErrorCode::OutOfMemory || settings().heapSize || size <= kSmallestDefault)
      return withNote(
          makeError(std::move(failure)),
          "this is the heap of an image's malloc; LIBOMPTARGET_HEAP_SIZE sets its size");
  }
}

Error Image::prepareHeap(GpuQueue &queue) {
  if (!elf().findSymbol(kHeapSymbol))
    return Error::success();
  FERRY_TRY_ASSIGN(DeviceRange global, findModuleGlobal(kHeapSymbol));
  FERRY_TRY_ASSIGN(DeviceRange heap, allocateHeap());
  // The device runtime finds the heap's end by adding the size to the address of this global, not
  // to the heap's. With the true size it would trap at once or never, as the two happen to lie.
  const std::array<uint64_t, 2> pool{heap.begin.value(), heap.end - global.begin};
  return writeGlobal(queue, kHeapSymbol,
                     {reinterpret_cast<const std::byte *>(pool.data()), sizeof(pool)});
}

Expected<llvm::StringRef> Image::prepareLifetimeKernel(GpuQueue & /*queue*/, Lifetime step) {
  llvm::StringRef name = step == Lifetime::Construct ? "amdgcn.device.init" : "amdgcn.device.fini";
  return elf().findSymbol(name.str() + kDescriptorSuffix) ? name : "";
}

uint32_t Image::warpSize() const {
  return codeObject_.kernels.empty() ? gpu_.properties().warpSize
                                     : codeObject_.kernels.begin()->second.warpSize;
}

} // namespace ferry::amdgpu

// Cubins and launches.
#include "test/drivers/common/latency_model.h"
#include "test/drivers/common/launch.h"
#include "test/drivers/cuda/compiled_images.h"
#include "test/drivers/cuda/state.h"

#include <algorithm>
#include <cstring>

struct CUfunc_st {
  ferry::fake::Kernel *kernel;
  int maxDynamicSharedBytes;
};

struct CUmod_st {
  std::unique_ptr<ferry::fake::Module> module;
  std::map<const ferry::fake::Kernel *, CUfunction> functions;
};

namespace ferry::fake::cuda {
namespace {

using Modules = Handles<CUmod_st>;
using Functions = Handles<CUfunc_st>;

constexpr uint16_t kCudaMachine = 190;

int architectureOf(const Elf64_Ehdr &header) {
  return (header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xff;
}

// .nv.info.<kernel> is a run of {u8 format, u8 attribute, u16}; format 4 has that many more bytes.
void readKernelInfo(std::string_view info, Kernel &kernel) {
  constexpr uint8_t kSized = 4, kMaxThreads = 0x05, kParameter = 0x17, kLargeParameter = 0x45;
  while (info.size() >= 4) {
    uint8_t attribute = info[1];
    size_t size = info[0] == kSized ? load<uint16_t>(&info[2]) : 0;
    std::string_view value = info.substr(4, size);
    info.remove_prefix(4 + value.size());
    if (value.size() < 12)
      continue;
    if (attribute == kMaxThreads)
      kernel.maxThreads =
          load<uint32_t>(&value[0]) * load<uint32_t>(&value[4]) * load<uint32_t>(&value[8]);
    if (attribute == kParameter || attribute == kLargeParameter) {
      size_t ordinal = load<uint16_t>(&value[4]);
      uint32_t tail = load<uint32_t>(&value[8]);
      kernel.parameters.resize(std::max(kernel.parameters.size(), ordinal + 1));
      kernel.parameters[ordinal] = {load<uint16_t>(&value[6]),
                                    attribute == kParameter ? tail >> 18 : tail & 0xffff};
    }
  }
}

std::vector<Kernel> readKernels(const ElfFile &file) {
  constexpr uint8_t kEntryPoint = 0x10;
  std::vector<Kernel> kernels;
  for (const ElfSymbol &symbol : file.symbols(SHT_SYMTAB)) {
    if (symbol.type() != STT_FUNC || !(symbol.entry.st_other & kEntryPoint))
      continue;
    Kernel &kernel = kernels.emplace_back(Kernel{std::string(symbol.name)});
    if (const Elf64_Shdr *info = file.section(".nv.info." + kernel.name))
      readKernelInfo(file.contents(*info), kernel);
    if (const Elf64_Shdr *shared = file.section(".nv.shared." + kernel.name))
      kernel.staticSharedBytes = uint32_t(shared->sh_size);
    kernel.maxThreads = std::min(kernel.maxThreads, 1024u);
  }
  return kernels;
}

CUresult loadCubin(CUmodule *result, const char *start) {
  std::optional<ElfFile> file = ElfFile::open({start, ElfFile::measure(start)});
  FAKE_REQUIRE(file && file->header().e_machine == kCudaMachine, CUDA_ERROR_INVALID_IMAGE);
  int needed = architectureOf(file->header()), have = computeCapability();
  FAKE_REQUIRE(needed / 10 == have / 10 && needed <= have, CUDA_ERROR_NO_BINARY_FOR_GPU);
  auto module = std::make_unique<Module>(Vendor::Nvidia, file->bytes(), currentContext()->device,
                                         readKernels(*file));
  *result = global<Modules>().create(std::move(module));
  return CUDA_SUCCESS;
}

CUresult loadModule(CUmodule *result, const void *image, std::span<char> errorLog = {}) {
  FAKE_REQUIRE(result && image, CUDA_ERROR_INVALID_VALUE);
  const char *start = static_cast<const char *>(image);
  if (std::vector<const char *> cubins = cubinsInFatBinary(start); !cubins.empty()) {
    for (const char *cubin : cubins)
      if (loadCubin(result, cubin) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  }
  if (!strstr(start, ".version"))
    return loadCubin(result, start);
  Assembled assembled = assemblePtx(start, computeCapability());
  if (!errorLog.empty())
    snprintf(errorLog.data(), errorLog.size(), "%s", assembled.log.c_str());
  FAKE_REQUIRE(!assembled.cubin.empty(), CUDA_ERROR_INVALID_PTX);
  return loadCubin(result, assembled.cubin.data());
}

CUresult checkModule(CUmodule module) {
  FAKE_REQUIRE(global<Modules>().contains(module), CUDA_ERROR_INVALID_HANDLE);
  if (settings().everyCallNeedsContext)
    FAKE_REQUIRE(currentContext() == contextOf(module->module->device()),
                 CUDA_ERROR_INVALID_CONTEXT);
  return stickyError();
}

CUresult checkFunction(CUfunction function) {
  FAKE_REQUIRE(global<Functions>().contains(function), CUDA_ERROR_INVALID_HANDLE);
  return stickyError();
}

CUresult checkLimits(const Launch &launch, CUfunction function) {
  for (int axis = 0; axis < 3; ++axis) {
    unsigned maxBlocks = attributeOf(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
    unsigned maxThreads = attributeOf(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
    FAKE_REQUIRE(launch.blocks[axis] >= 1 && launch.blocks[axis] <= maxBlocks,
                 CUDA_ERROR_INVALID_VALUE);
    FAKE_REQUIRE(launch.threads[axis] >= 1 && launch.threads[axis] <= maxThreads,
                 CUDA_ERROR_INVALID_VALUE);
  }
  FAKE_REQUIRE(launch.threadCount() <= launch.kernel->maxThreads, CUDA_ERROR_INVALID_VALUE);
  FAKE_REQUIRE(launch.dynamicSharedBytes <= unsigned(function->maxDynamicSharedBytes),
               CUDA_ERROR_INVALID_VALUE);
  return CUDA_SUCCESS;
}

CUresult readArguments(Launch &launch, void **pointers, void **extra) {
  const Kernel &kernel = *launch.kernel;
  FAKE_REQUIRE(!pointers || !extra, CUDA_ERROR_INVALID_VALUE);
  std::string packed(kernel.parameterBytes(), '\0');
  const char *buffer = packed.data();
  if (pointers) {
    for (size_t i = 0; i < kernel.parameters.size(); ++i)
      memcpy(&packed[kernel.parameters[i].offset], pointers[i], kernel.parameters[i].size);
  } else {
    size_t size = 0;
    for (; extra && *extra; extra += 2) {
      if (uintptr_t(extra[0]) == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
        buffer = static_cast<const char *>(extra[1]);
      if (uintptr_t(extra[0]) == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
        size = load<size_t>(extra[1]);
    }
    if (size != kernel.parameterBytes())
      violation("%s takes %u bytes of arguments, but was given %zu", kernel.name.c_str(),
                kernel.parameterBytes(), size);
  }
  launch.arguments = std::string(buffer, kernel.parameterBytes());
  return CUDA_SUCCESS;
}

int blocksPerMultiprocessor(int threads) {
  return std::min(attributeOf(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / threads,
                  attributeOf(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR));
}

} // namespace

CUDA_API cuModuleLoadData(CUmodule *module, const void *image) {
  CUDA_ENTER(kNeedsContext | kAllocates);
  return loadModule(module, image);
}

CUDA_API cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  CUDA_ENTER(kNeedsContext | kAllocates);
  char *log = nullptr;
  size_t logSize = 0;
  for (unsigned i = 0; i < count; ++i) {
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
      log = static_cast<char *>(values[i]);
    if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
      logSize = uintptr_t(values[i]);
  }
  return loadModule(module, image, {log, log ? logSize : 0});
}

CUDA_API cuModuleUnload(CUmodule module) {
  CUDA_ENTER(kNeedsContext | kReleases);
  FAKE_TRY(checkModule(module));
  for (auto [kernel, function] : module->functions)
    global<Functions>().destroy(function);
  global<Modules>().destroy(module);
  return CUDA_SUCCESS;
}

CUDA_API cuModuleGetFunction(CUfunction *result, CUmodule module, const char *name) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(checkModule(module));
  Kernel *kernel = module->module->kernel(name);
  FAKE_REQUIRE(kernel, CUDA_ERROR_NOT_FOUND);
  CUfunction &function = module->functions[kernel];
  int sharedLeft =
      attributeOf(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) - int(kernel->staticSharedBytes);
  if (!function)
    function = global<Functions>().create(kernel, std::max(sharedLeft, 0));
  *result = function;
  return CUDA_SUCCESS;
}

CUDA_API cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module,
                              const char *name) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(checkModule(module));
  std::span<char> variable = module->module->variable(name);
  FAKE_REQUIRE(variable.data(), CUDA_ERROR_NOT_FOUND);
  if (address)
    *address = CUdeviceptr(variable.data());
  if (size)
    *size = variable.size();
  return CUDA_SUCCESS;
}

CUDA_API cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(checkFunction(function));
  const std::map<int, int> answers = {
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->kernel->maxThreads},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->kernel->staticSharedBytes},
      {CU_FUNC_ATTRIBUTE_NUM_REGS, 32},
      {CU_FUNC_ATTRIBUTE_BINARY_VERSION, computeCapability()},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function->maxDynamicSharedBytes}};
  *value = answers.contains(attribute) ? answers.at(attribute) : 0;
  return CUDA_SUCCESS;
}

CUDA_API cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(checkFunction(function));
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
    return CUDA_SUCCESS;
  int ceiling = attributeOf(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                int(function->kernel->staticSharedBytes);
  FAKE_REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
               CUDA_ERROR_INVALID_VALUE);
  FAKE_REQUIRE(value >= 0 && value <= ceiling, CUDA_ERROR_INVALID_VALUE);
  function->maxDynamicSharedBytes = value;
  return CUDA_SUCCESS;
}

CUDA_API cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(checkFunction(function));
  FAKE_REQUIRE(index < function->kernel->parameters.size(), CUDA_ERROR_INVALID_VALUE);
  *offset = function->kernel->parameters[index].offset;
  if (size)
    *size = function->kernel->parameters[index].size;
  return CUDA_SUCCESS;
}

CUDA_API cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads, CUfunction function,
                                          CUoccupancyB2DSize, size_t, int threadLimit) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(checkFunction(function));
  *threads = int(function->kernel->maxThreads);
  if (threadLimit > 0)
    *threads = std::min(*threads, threadLimit);
  *blocks =
      attributeOf(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) * blocksPerMultiprocessor(*threads);
  return CUDA_SUCCESS;
}

CUDA_API cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(checkFunction(function));
  FAKE_REQUIRE(threads > 0, CUDA_ERROR_INVALID_VALUE);
  *blocks = blocksPerMultiprocessor(threads);
  return CUDA_SUCCESS;
}

CUDA_API cuLaunchKernel(CUfunction function, unsigned blocksX, unsigned blocksY, unsigned blocksZ,
                        unsigned threadsX, unsigned threadsY, unsigned threadsZ,
                        unsigned sharedBytes, CUstream stream, void **pointers, void **extra) {
  CUDA_ENTER(kPlain);
  FAKE_TRY(resolveStream(stream));
  count(Counter::Launches);
  if (isModel())
    enqueueModelled(stream, model::chargeKernel(stream->device, model::kCudaKernel));
  if (isIdle())
    return CUDA_SUCCESS;
  FAKE_TRY(checkFunction(function));
  FAKE_REQUIRE(function->kernel->module->device() == stream->device, CUDA_ERROR_INVALID_HANDLE);
  Launch launch{
      function->kernel, {blocksX, blocksY, blocksZ}, {threadsX, threadsY, threadsZ}, sharedBytes};
  FAKE_TRY(checkLimits(launch, function));
  FAKE_TRY(readArguments(launch, pointers, extra));
  contextOf(stream->device)->hasLaunched = true;
  launch.heapBytes = contextOf(stream->device)->limits[CU_LIMIT_MALLOC_HEAP_SIZE];
  WorkPtr work = nextWork(stream, Work::Kernel);
  prepareLaunch(std::move(launch), work);
  enqueue(stream, work);
  return CUDA_SUCCESS;
}

// The simulator starts more blocks whenever those that run are waiting, for any launch.
CUDA_API cuLaunchCooperativeKernel(CUfunction function, unsigned blocksX, unsigned blocksY,
                                   unsigned blocksZ, unsigned threadsX, unsigned threadsY,
                                   unsigned threadsZ, unsigned sharedBytes, CUstream stream,
                                   void **pointers) {
  {
    CUDA_ENTER(kPlain);
  }
  return cuLaunchKernel(function, blocksX, blocksY, blocksZ, threadsX, threadsY, threadsZ,
                        sharedBytes, stream, pointers, nullptr);
}

} // namespace ferry::fake::cuda

#include "plugins/common/gpu/gpu_image.h"

#include "plugins/common/gpu/gpu_queue.h"
#include "support/immortal.h"
#include "support/message.h"

#include "llvm/ADT/StringSet.h"

#include <cstring>

namespace ferry {
namespace {

/// The device runtime's layout.
struct DeviceEnvironment {
  uint32_t debugBits;
  uint32_t deviceCount;
  uint32_t deviceNumber;
  uint32_t dynamicSharedBytes;
  uint64_t clockTicksPerSecond;
  uint64_t indirectCallTable;
  uint64_t indirectCallCount;
  uint64_t residentWarps;
};
static_assert(sizeof(DeviceEnvironment) == 48);
static_assert(sizeof(IndirectFunction) == 16, "it is uploaded as it is");

/// Each distinct name is stored once, so loading an image again adds nothing.
const char *lastingKernelName(llvm::StringRef name) {
  struct KernelNames {
    Mutex mutex;
    llvm::StringSet<> all FERRY_GUARDED_BY(mutex);
  };
  auto &names = immortal<KernelNames>();
  Locked locked(names.mutex);
  return names.all.insert(name).first->getKeyData();
}

} // namespace

GpuImage::GpuImage(GpuDevice &device, const ImageTarget &target, const ImageOptions &options)
    : device_(device), options_(options), architecture_(target.architecture),
      bytes_(llvm::MemoryBuffer::getMemBufferCopy(target.bytes)) {
  if (!bytes_)
    llvm::report_bad_alloc_error("cannot copy a device image");
  device_.add(*this);
}

Error GpuImage::load() {
  State state = state_.load(std::memory_order_acquire);
  if (state == State::Loaded || state == State::Destructed) [[likely]]
    return Error::success();
  FERRY_TRY(device_.checkUsable());
  Locked locked(mutex_);
  if (state_ == State::Unloaded) {
    if (Error error = setUp()) {
      failure_ = takeFailure(std::move(error));
      failure_.notes.push_back(
          format("while loading the {0} image on {1}", architecture_, device_.describe()));
      state_ = State::Failed;
    } else {
      FERRY_DEBUG("loaded the {0} image on {1}", architecture_, device_.describe());
      state_ = State::Loaded;
    }
  }
  return state_ == State::Failed ? makeError(failure_) : Error::success();
}

Error GpuImage::setUp() {
  if (bytes().starts_with("\177ELF")) {
    FERRY_TRY_ASSIGN(elf_, ElfFile::parse(bytes()));
  }
  FERRY_TRY(loadModule());
  hasModule_ = true;
  bool hasIdleClient =
      elf_.findSymbol(RpcServer::kClientSymbol) && !mayUseGlobal(RpcServer::kClientSymbol);
  if (!hasIdleClient) {
    FERRY_TRY_ASSIGN(rpcServer_,
                     RpcServer::start(elf_, {device_, warpSize(), device_.traits().residentWarps,
                                             device_.properties().kind}));
  }
  return withQueue([&](GpuQueue &queue) -> Error {
    FERRY_TRY(writeDeviceEnvironment(queue, DeviceAddress(), 0));
    FERRY_TRY(prepareHeap(queue));
    if (rpcServer_)
      FERRY_TRY(rpcServer_->install([this](llvm::StringRef name) { return findModuleGlobal(name); },
                                    queue));
    return runLifetimeKernel(queue, Lifetime::Construct);
  });
}

Error GpuImage::withQueue(llvm::function_ref<Error(GpuQueue &)> work) {
  FERRY_TRY_ASSIGN(std::unique_ptr<Queue> queue, device_.createQueue());
  Error error = work(static_cast<GpuQueue &>(*queue));
  return firstFailure(std::move(error), queue->wait());
}

Error GpuImage::writeDeviceEnvironment(GpuQueue &queue, DeviceAddress table,
                                       uint64_t functionCount) {
  if (!elf_.findSymbol(kDeviceEnvironmentSymbol))
    return Error::success();
  DeviceEnvironment environment{
      settings().deviceRuntimeDebug,
      static_cast<uint32_t>(options_.deviceCount),
      static_cast<uint32_t>(options_.deviceNumber),
      static_cast<uint32_t>(std::min<uint64_t>(settings().sharedMemorySize, UINT32_MAX)),
      device_.traits().clockTicksPerSecond,
      table.value(),
      functionCount,
      device_.traits().residentWarps};
  // The global starts out undefined, and another version's may be longer or shorter.
  FERRY_TRY_ASSIGN(DeviceRange global, findModuleGlobal(kDeviceEnvironmentSymbol));
  std::vector<std::byte> value(std::max(global.size(), sizeof environment));
  std::memcpy(value.data(), &environment, sizeof environment);
  return queue.uploadCopyOf(global.begin, llvm::ArrayRef(value).take_front(global.size()));
}

Error GpuImage::writeGlobal(GpuQueue &queue, llvm::StringRef name,
                            llvm::ArrayRef<std::byte> value) {
  FERRY_TRY_ASSIGN(DeviceRange global, findModuleGlobal(name));
  if (global.size() < value.size())
    return makeError(ErrorCode::InvalidImage, "the image's '{0}' has {1} bytes, not {2}", name,
                     global.size(), value.size());
  return queue.uploadCopyOf(global.begin, value);
}

Expected<DeviceAddress> GpuImage::allocateForImage(size_t size) {
  FERRY_TRY_ASSIGN(Allocation allocation, device_.allocator().allocate(size));
  blocks_.push_back(allocation.block);
  return allocation.address;
}

Error GpuImage::runLifetimeKernel(GpuQueue &queue, Lifetime step) {
  FERRY_TRY_ASSIGN(llvm::StringRef name, prepareLifetimeKernel(queue, step));
  if (name.empty())
    return Error::success();
  FERRY_TRY_ASSIGN(GpuKernel * kernel, findKernelLocked(name));
  return queue.launch(*kernel, {.abi = KernelAbi::Plain, .teams = {1, 1, 1}, .threads = {1, 1, 1}});
}

Expected<Kernel *> GpuImage::findKernel(llvm::StringRef name) {
  FERRY_TRY(device_.checkUsable());
  FERRY_TRY(load());
  Locked locked(mutex_);
  return findKernelLocked(name);
}

Expected<GpuKernel *> GpuImage::findKernelLocked(llvm::StringRef name) {
  if (auto found = kernels_.find(name); found != kernels_.end())
    return found->second.get();
  Expected<KernelEnvironment> environment = readKernelEnvironment(name);
  if (!environment)
    return makeError(ErrorCode::InvalidImage, "kernel '{0}' cannot be used: {1}", name,
                     takeFailure(environment.takeError()).message);
  FERRY_TRY_ASSIGN(std::unique_ptr<GpuKernel> kernel, findModuleKernel(name));
  kernel->environment_ = *environment;
  // See chooseGeometry. Code that was compiled for a smaller team is the same as for a warp.
  if (KernelLimits &limits = kernel->limits_; environment->mode == ExecutionMode::Generic)
    limits.maxThreads = std::max(limits.maxThreads, limits.warpSize);
  kernel->usesRpc_ = rpcServer_ != nullptr;
  kernel->lastingName_ = lastingKernelName(name);
  return kernels_.try_emplace(name, std::move(kernel)).first->second.get();
}

Expected<KernelEnvironment> GpuImage::readKernelEnvironment(llvm::StringRef kernel) const {
  std::optional<ElfSymbol> symbol = elf_.findSymbol(kernel.str() + "_kernel_environment");
  if (!symbol)
    return KernelEnvironment();
  FERRY_TRY_ASSIGN(llvm::StringRef value, elf_.initialValue(*symbol));
  return KernelEnvironment::parse(value);
}

Expected<DeviceRange> GpuImage::findGlobal(llvm::StringRef name) {
  FERRY_TRY(device_.checkUsable());
  FERRY_TRY(load());
  Locked locked(mutex_);
  return findModuleGlobal(name);
}

Error GpuImage::setIndirectFunctions(llvm::ArrayRef<IndirectFunction> functions) {
  if (functions.empty())
    return Error::success();
  FERRY_TRY(device_.checkUsable());
  FERRY_TRY(load());
  Locked locked(mutex_);
  size_t size = functions.size() * sizeof(IndirectFunction);
  FERRY_TRY_ASSIGN(DeviceAddress table, allocateForImage(size));
  return withQueue([&](GpuQueue &queue) -> Error {
    FERRY_TRY(queue.upload(table, HostAddress(functions.data()), size, HostMemory::Settled));
    return writeDeviceEnvironment(queue, table, functions.size());
  });
}

void GpuImage::runDestructors() {
  if (device_.isLost() || state_ != State::Loaded)
    return;
  Locked locked(mutex_);
  if (state_.exchange(State::Destructed) != State::Loaded || !mayHaveDestructors())
    return;
  Error error =
      withQueue([&](GpuQueue &queue) { return runLifetimeKernel(queue, Lifetime::Destroy); });
  // A driver that has shut down first is no news at exit.
  if (device_.loss_ == GpuDevice::Loss::Exit)
    llvm::consumeError(std::move(error));
  else
    reportError(withNote(std::move(error), "while running the image's destructors"));
}

void GpuImage::unload() {
  device_.remove(*this);
  runDestructors();
  // Its thread does not exist in a forked child, and its memory belongs to the parent.
  if (device_.loss_ == GpuDevice::Loss::Fork) {
    std::ignore = rpcServer_.release();
    return;
  }
  kernels_.clear();
  if (std::exchange(hasModule_, false) && !device_.isLost())
    unloadModule();
  rpcServer_.reset();
  for (Block block : std::exchange(blocks_, {}))
    device_.allocator().release(block);
}

} // namespace ferry

#include "plugins/host/module.h"

#include "plugins/host/context.h"
#include "plugins/host/imports.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ferry::host {
namespace {

/// The start of the loader's `struct link_map`. <link.h> has macros that clash with LLVM's names.
struct LinkMapStart {
  uintptr_t base;
};

Error systemFailure(const char *action) {
  ErrorCode code = errno == ENOMEM ? ErrorCode::OutOfMemory : ErrorCode::DriverFailure;
  return makeError(code, "cannot {0}: {1}", action, llvm::errnoAsErrorCode().message());
}

/// The loader takes a name that it has seen for the object that it loaded then, and descriptors are
/// reused. So each path spells a new number in components that lead nowhere.
std::string uniquePathTo(int descriptor) {
  static constinit std::atomic<uint64_t> pathsMade{0};
  // A debugger opens the path too, and must not find its own descriptors there. The process's own
  // folder would be empty once its first thread has ended.
  std::array<char, 64> thread{};
  bool isNamed = readlink("/proc/thread-self", thread.data(), thread.size() - 1) > 0;
  std::string path = std::string("/proc/") + (isNamed ? thread.data() : "self") + "/fd/";
  for (uint64_t number = ++pathsMade; number != 0; number /= 2)
    path += number % 2 != 0 ? "./" : "/";
  return path + std::to_string(descriptor);
}

/// If the program was started without stdout or stderr, the file must not become one.
int makeFileInMemory() {
  int made = memfd_create("ferry-image", MFD_CLOEXEC);
  if (made < 0 || made > STDERR_FILENO)
    return made;
  int moved = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(made);
  return moved;
}

/// Numbers are given out lowest first, so a low one shows that the program has plenty left.
bool isAffordable(int descriptor) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(descriptor) < limit.rlim_cur / 4;
}

std::optional<llvm::sys::fs::UniqueID> identityOf(int descriptor) {
  llvm::sys::fs::file_status status;
  if (descriptor < 0 || llvm::sys::fs::status(descriptor, status))
    return std::nullopt;
  return status.getUniqueID();
}

} // namespace

class Module::File {
public:
  ~File() {
    // The program may have closed it, and have the number for a file of its own.
    if (identity_ && identityOf(descriptor_) == identity_)
      close(descriptor_);
  }

  Error write(llvm::StringRef bytes, size_t offset) const {
    if (descriptor_ < 0)
      return systemFailure("make a file in memory for a CPU image");
    while (!bytes.empty()) {
      ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      if (written < 0)
        return systemFailure("write a CPU image to a file in memory");
      bytes = bytes.drop_front(written);
      offset += written;
    }
    return Error::success();
  }

  int descriptor() const { return descriptor_; }

private:
  const int descriptor_ = makeFileInMemory();
  const std::optional<llvm::sys::fs::UniqueID> identity_ = identityOf(descriptor_);
};

Module::~Module() {
  if (!handle_)
    return;
  InitialThread forDestructors;
  dlclose(handle_);
}

Error Module::read(llvm::StringRef bytes) {
  using Region = llvm::sys::fs::mapped_file_region;
  auto file = std::make_shared<File>();
  FERRY_TRY(file->write(bytes, 0));
  std::error_code code;
  bytes_ = Region(file->descriptor(), Region::readonly, bytes.size(), 0, code);
  if (code)
    return systemFailure("map the file in memory of a CPU image");
  if (Error error = parse({bytes_.const_data(), bytes_.size()}))
    return makeError(ErrorCode::InvalidImage, "cannot use the CPU image: {0}",
                     takeFailure(std::move(error)).message);
  Locked locked(mutex_);
  file_ = std::move(file);
  return Error::success();
}

Error Module::parse(llvm::StringRef bytes) {
  FERRY_TRY_ASSIGN(elf_, ElfFile::parse(bytes));
  FERRY_TRY_ASSIGN(object_, SharedObject::parse(bytes));
  return Error::success();
}

Error Module::load() {
  FERRY_TRY_ASSIGN(std::shared_ptr<File> file, boundFile());
  if (!file)
    return Error::success();
  // Threads that race open the same file, which the loader knows by its inode. It runs the
  // constructors for the first, under a lock that a thread inside another library's constructor
  // already has.
  InitialThread forConstructors;
  std::string path = uniquePathTo(file->descriptor());
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  LinkMapStart *loaded = nullptr;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&loaded)) != 0) {
    llvm::StringRef cause = dlerror();
    if (access("/proc/self/fd", X_OK) != 0)
      cause = "/proc is not mounted";
    if (cause.consume_front(path))
      cause.consume_front(": ");
    return makeError(ErrorCode::InvalidImage, "cannot load the CPU image: {0}", cause);
  }
  {
    Locked locked(mutex_);
    if (!handle_) {
      handle_ = handle;
      base_ = loaded->base;
      if (!isAffordable(file->descriptor()))
        file_.reset();
      return Error::success();
    }
  }
  dlclose(handle);
  return Error::success();
}

/// Null once the module is loaded.
Expected<std::shared_ptr<Module::File>> Module::boundFile() {
  if (base_ != 0)
    return nullptr;
  Modules providers;
  const Modules earlier = list_.openedBefore(*this);
  auto resolve = [&](llvm::StringRef name) { return resolveImport(name, earlier, providers); };
  FERRY_TRY_ASSIGN(std::string symbols, object_.bindSymbols(resolve));
  Locked locked(mutex_);
  // A thread that comes second may have read a half-written table, and its result is dropped.
  if (!isBound_) {
    FERRY_TRY(file_->write(symbols, object_.symbolTable().data() - bytes_.const_data()));
    providers_.swap(providers);
    isBound_ = true;
  }
  return file_;
}

/// Null leaves the symbol to the loader.
Expected<DeviceAddress> Module::resolveImport(llvm::StringRef name, const Modules &earlier,
                                              Modules &providers) const {
  if (AnyFunction routine = findDeviceRoutine(name, list_.deviceIndex(), options_))
    return DeviceAddress(reinterpret_cast<uintptr_t>(routine));
  for (const std::shared_ptr<Module> &other : earlier) {
    if (!other->provides(name))
      continue;
    FERRY_TRY(other->load());
    if (!llvm::is_contained(providers, other))
      providers.push_back(other);
    return other->addressOf(*other->elf_.findSymbol(name));
  }
  return DeviceAddress();
}

/// Compilers hide device functions, after which they look like static ones. What tells them apart
/// is that the image's library exports the host's version.
bool Module::provides(llvm::StringRef name) const {
  Dl_info library;
  if (!elf_.findSymbol(name) || dladdr(origin_, &library) == 0)
    return false;
  void *handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  Dl_info definer;
  bool exports = handle && dladdr(dlsym(handle, name.str().c_str()), &definer) != 0 &&
                 definer.dli_fbase == library.dli_fbase;
  if (handle)
    dlclose(handle);
  dlerror(); // The program must not take a failure here for one of its own.
  return exports;
}

Expected<DeviceAddress> Module::addressOf(const ElfSymbol &symbol) const {
  if (base_ == 0)
    return makeError(ErrorCode::InvalidArgument, "the image is not loaded");
  return DeviceAddress(base_ + symbol.value);
}

Error Module::makeWritable(const ElfSymbol &symbol) const {
  if (!object_.isConstant(symbol.value))
    return Error::success();
  uintptr_t begin = base_ + symbol.value;
  uintptr_t page = llvm::alignDown(begin, getpagesize());
  if (mprotect(reinterpret_cast<void *>(page), begin + symbol.size - page, PROT_READ | PROT_WRITE))
    return systemFailure("make a constant of a CPU image writable");
  return Error::success();
}

Expected<std::shared_ptr<Module>> ModuleList::open(llvm::StringRef bytes,
                                                   const ImageOptions &options) {
  if (options.deviceCount > kMostDevices || options.deviceNumber > options.deviceCount ||
      options.deviceNumber < 0)
    return makeError(ErrorCode::Unsupported,
                     "a CPU device cannot be number {0} of {1}; the most is {2}",
                     options.deviceNumber, options.deviceCount, kMostDevices);
  auto module = std::make_shared<Module>(*this, bytes.data(), options);
  FERRY_TRY(module->read(bytes));
  Locked locked(mutex_);
  std::erase_if(modules_, [](const std::weak_ptr<Module> &each) { return each.expired(); });
  modules_.push_back(module);
  return module;
}

std::vector<std::shared_ptr<Module>> ModuleList::openedBefore(const Module &module) {
  std::vector<std::shared_ptr<Module>> earlier;
  Locked locked(mutex_);
  for (const std::weak_ptr<Module> &each : modules_) {
    std::shared_ptr<Module> other = each.lock();
    if (other.get() == &module)
      break;
    if (other)
      earlier.push_back(std::move(other));
  }
  return earlier;
}

} // namespace ferry::host

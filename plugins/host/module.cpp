#include "plugins/host/module.h"

#include "platform/pages.h"
#include "plugins/host/context.h"
#include "plugins/host/imports.h"
#include "plugins/host/outside_tools.h"
#include "support/mangling.h"

#include "llvm/ADT/STLExtras.h"

#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <map>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ferry::host {
namespace {

/// The module whose dlopen this thread is in.
constinit thread_local Module *moduleBeingLoaded = nullptr;

/// The modules that this thread has loaded in order to bind another, and their constructors by
/// rank.
using Postponed = std::map<uint64_t, std::vector<uintptr_t>>;
constinit thread_local Postponed *postponedConstructors = nullptr;

void doNothing() {}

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
int makeFile(std::string &nameToRemove) {
  int made = makeFileForTools(nameToRemove);
  if (made < 0)
    made = memfd_create("ferry-image", MFD_CLOEXEC);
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
    removeName();
    // The program may have closed it, and have the number for a file of its own.
    if (identity_ && identityOf(descriptor_) == identity_)
      ::close(descriptor_);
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
  void removeName() const {
    if (!nameToRemove_.empty())
      unlink(nameToRemove_.c_str());
  }

private:
  std::string nameToRemove_;
  const int descriptor_ = makeFile(nameToRemove_);
  const std::optional<llvm::sys::fs::UniqueID> identity_ = identityOf(descriptor_);
};

Module::Module(ModuleList &list, uint64_t rank, const ImageOptions &options)
    : list_(list), rank_(rank), options_(options), library_(linkMapOf(options.library)) {}

Module::~Module() {
  if (!handle_)
    return;
  InitialThread forDestructors(options_.deviceNumber);
  assertMayCallAnything();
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
  std::string symbols = object_.bindSymbols([&](llvm::StringRef name) {
    // The C library's _init calls this hook for profilers, if it is defined.
    AnyFunction routine = name == "__gmon_start__"
                              ? anyFunction(beforeConstructors)
                              : findDeviceRoutine(name, list_.deviceIndex(), options_);
    usesOpenMp_ |= routine && name != "__gmon_start__";
    if (name == "__llvm_omp_indirect_call_lookup")
      usesOtherModules_ = true;
    return DeviceAddress(reinterpret_cast<uintptr_t>(routine));
  });
  FERRY_TRY(file->write(symbols, object_.symbolTable().data() - bytes_.const_data()));
  Locked locked(mutex_);
  if (isAffordable(file->descriptor()))
    file_ = std::move(file);
  return Error::success();
}

Error Module::parse(llvm::StringRef bytes) {
  FERRY_TRY_ASSIGN(elf_, ElfFile::parse(bytes));
  FERRY_TRY_ASSIGN(object_, SharedObject::parse(bytes));
  return Error::success();
}

/// Null once the module is loaded.
Expected<std::shared_ptr<Module::File>> Module::fileToLoad() {
  Locked locked(mutex_);
  if (handle_)
    return nullptr;
  if (!file_) {
    auto file = std::make_shared<File>();
    FERRY_TRY(file->write({bytes_.const_data(), bytes_.size()}, 0));
    file_ = std::move(file);
  }
  return file_;
}

Error Module::load() {
  FERRY_TRY_ASSIGN(std::shared_ptr<File> file, fileToLoad());
  if (file)
    FERRY_TRY(open(*file));
  Locked locked(mutex_);
  return failure_ ? makeError(*failure_) : Error::success();
}

Error Module::open(const File &file) {
  // Threads that race open the same file, which the loader knows by its inode. It runs the
  // constructors for the first, under a lock that a thread inside another library's constructor
  // already has.
  InitialThread forConstructors(options_.deviceNumber);
  std::string path = uniquePathTo(file.descriptor());
  Module *outer = std::exchange(moduleBeingLoaded, this);
  assertMayCallAnything();
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  moduleBeingLoaded = outer;
  file.removeName();
  if (!handle) {
    llvm::StringRef cause = dlerror();
    if (access("/proc/self/fd", X_OK) != 0)
      cause = "/proc is not mounted";
    if (cause.consume_front(path))
      cause.consume_front(": ");
    return makeError(ErrorCode::InvalidImage, "cannot load the CPU image: {0}", cause);
  }
  start(linkMapOfHandle(handle)); // If it was linked without the C library's start files.
  {
    Locked locked(mutex_);
    if (!handle_) {
      handle_ = handle;
      if (!isAffordable(file.descriptor()))
        file_.reset();
      return Error::success();
    }
  }
  dlclose(handle);
  return Error::success();
}

void Module::beforeConstructors() {
  const link_map *loaded = linkMapOf(__builtin_return_address(0));
  Module *module = moduleBeingLoaded;
  if (!loaded || !module)
    return;
  // Modules that refer to each other are all bound first, and then constructed in the host's order.
  Postponed all;
  bool isOutermost = !postponedConstructors;
  if (isOutermost)
    postponedConstructors = &all;
  module->start(*loaded);
  if (!isOutermost || !all.empty())
    postponedConstructors->emplace(module->rank_,
                                   module->takeFunctions(module->object_.constructors()));
  if (isOutermost)
    postponedConstructors = nullptr;
  for (const auto &[rank, constructors] : all)
    for (uintptr_t constructor : constructors)
      reinterpret_cast<void (*)(int, char **, char **)>(constructor)(0, nullptr, environ);
}

void Module::start(const link_map &loaded) {
  std::vector<Inheritance> inherited;
  {
    Locked locked(mutex_);
    if (base_ != 0)
      return;
    loaded_ = &loaded;
    base_ = loadBiasOf(loaded);
    inherited.swap(inherited_);
  }
  Error error = usesOpenMp_ ? libomp::bind() : Error::success();
  if (!error)
    error = link();
  for (const Inheritance &variable : inherited)
    if (!error)
      error = takeOver(variable);
  if (error) {
    // The loader cannot be stopped, so it is left with nothing to run.
    takeFunctions(object_.constructors());
    takeFunctions(object_.destructors());
  }
  Locked locked(mutex_);
  if (error)
    failure_ = takeFailure(std::move(error));
}

bool Module::inherit(llvm::StringRef name, llvm::ArrayRef<std::byte> value) {
  std::optional<ElfSymbol> symbol = elf_.findSymbol(name);
  Locked locked(mutex_);
  if (base_ != 0 || !symbol || symbol->isFunction)
    return false;
  inherited_.emplace_back(name.str(), *symbol, value.take_front(symbol->size).vec());
  return true;
}

/// A variable that several modules define is constructed under a guard. clang's device code
/// destroys it without one.
Error Module::takeOver(const Inheritance &variable) const {
  FERRY_TRY(store(variable.symbol.value, variable.value.data(), variable.value.size()));
  constexpr uint8_t kConstructed = 1;
  std::optional<ElfSymbol> guard = elf_.findExport(guardNameOf(variable.name));
  // That of a local variable is inherited like the variable, which may not be constructed yet.
  if (!guard || isStaticLocal(variable.name))
    return Error::success();
  FERRY_TRY(store(guard->value, &kConstructed, sizeof kConstructed));
  std::optional<ElfSymbol> destructor = elf_.findSymbol("__dtor_" + variable.name);
  if (destructor)
    takeFunctions(object_.destructors(), base_ + destructor->value);
  return Error::success();
}

std::vector<uintptr_t> Module::takeFunctions(DeviceRange array, uintptr_t only) const {
  auto nothing = reinterpret_cast<uintptr_t>(doNothing);
  std::vector<uintptr_t> taken;
  for (DeviceAddress slot = array.begin; slot < array.end; slot = slot + sizeof nothing) {
    uintptr_t function = *(slot + base_).pointer<uintptr_t>();
    if ((only == 0 || function == only) &&
        !llvm::errorToBool(store(slot.value(), &nothing, sizeof nothing)))
      taken.push_back(function);
  }
  return taken;
}

void Module::close() {
  list_.forget(*this);
  auto isLater = [&](const std::shared_ptr<Module> &other) { return other->rank_ > rank_; };
  Modules later;
  {
    Locked locked(mutex_);
    llvm::copy_if(providers_, std::back_inserter(later), isLater);
    std::erase_if(providers_, isLater);
  }
  if (later.empty())
    return;
  // Those may hold this module in turn, so it lets go of them now, and its destructors cannot wait.
  InitialThread forDestructors;
  std::vector<uintptr_t> destructors = takeFunctions(object_.destructors());
  for (uintptr_t destructor : llvm::reverse(destructors))
    reinterpret_cast<void (*)()>(destructor)();
}

Expected<DeviceAddress> Module::addressOf(const ElfSymbol &symbol) const {
  if (base_ == 0)
    return makeError(ErrorCode::InvalidArgument, "the image is not loaded");
  return DeviceAddress(base_ + symbol.value);
}

Error Module::protect(uint64_t offset, size_t size, int access) const {
  if (!protectPages(HostAddress(base_ + offset).pointer(), size, access))
    return systemFailure("change the protection of a CPU image");
  return Error::success();
}

Error Module::makeWritable(const ElfSymbol &symbol) const {
  if (!object_.isConstant(symbol.value))
    return Error::success();
  return protect(symbol.value, symbol.size, PROT_READ | PROT_WRITE);
}

Error Module::store(uint64_t offset, const void *bytes, size_t size) const {
  auto *place = reinterpret_cast<void *>(base_ + offset);
  if (size == 0 || std::memcmp(place, bytes, size) == 0)
    return Error::success();
  FERRY_TRY(makeWritable({offset, size}));
  std::memcpy(place, bytes, size);
  return Error::success();
}

Expected<std::shared_ptr<Module>> ModuleList::open(llvm::StringRef bytes,
                                                   const ImageOptions &options) {
  if (options.deviceCount > kMostDevices || options.deviceNumber > options.deviceCount ||
      options.deviceNumber < 0)
    return makeError(ErrorCode::Unsupported,
                     "a CPU device cannot be number {0} of {1}; the most is {2}",
                     options.deviceNumber, options.deviceCount, kMostDevices);
  auto module = std::make_shared<Module>(*this, ++opened_, options);
  FERRY_TRY(module->read(bytes));
  Locked locked(mutex_);
  if (module->library())
    byLibrary_[module->library()] = module;
  return module;
}

std::shared_ptr<Module> ModuleList::find(const link_map *library) {
  Locked locked(mutex_);
  return byLibrary_.lookup(library).lock();
}

void ModuleList::forget(Module &module) {
  std::weak_ptr<Module> gone = module.weak_from_this();
  Locked locked(mutex_);
  // Another library may have got the same link map meanwhile.
  auto found = byLibrary_.find(module.library());
  if (found != byLibrary_.end() && !found->second.owner_before(gone) &&
      !gone.owner_before(found->second))
    byLibrary_.erase(found);
}

void ModuleList::await(const link_map *library, std::weak_ptr<Module> user) {
  Locked locked(mutex_);
  std::vector<std::weak_ptr<Module>> &users = waiting_[library];
  if (users.size() == users.capacity())
    std::erase_if(users, [](const std::weak_ptr<Module> &each) { return each.expired(); });
  users.push_back(std::move(user));
}

std::vector<std::weak_ptr<Module>> ModuleList::takeWaiting(const link_map *library) {
  std::vector<std::weak_ptr<Module>> users;
  Locked locked(mutex_);
  for (const link_map *key : {library, static_cast<const link_map *>(nullptr)})
    if (auto found = waiting_.find(key); found != waiting_.end()) {
      llvm::append_range(users, found->second);
      waiting_.erase(found);
    }
  return users;
}

} // namespace ferry::host

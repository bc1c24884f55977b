// Binds a module's symbols as its library's host code binds them, but to the device's copies.
// Scopes, interposition and versions are the loader's business: it says which library defines a
// name for the host, and that library's image on this device then supplies it.
#include "platform/cpu/cpu.h"
#include "plugins/host/module.h"
#include "support/mangling.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <cstring>
#include <sys/mman.h>

namespace ferry::host {
namespace {

/// All definitions of an inline function or a template are the same, so an image keeps its own.
bool overrides(const link_map &definer, llvm::StringRef name) {
  std::optional<ModuleSymbols::Export> definition = ModuleSymbols(definer).findExport(name);
  return definition && !(definition->isWeak && isMangled(name));
}

} // namespace

Error Module::link() {
  std::vector<Link> links;
  for (const SharedObject::Import &import : object_.imports())
    links.emplace_back(import.name, &import);
  // Nothing overrides the program's functions, and it has no relocations for them.
  if (library_ && linkMapOf(options_.library) == library_)
    ModuleSymbols(*library_).forEachInterposableFunction([&](llvm::StringRef name) {
      if (auto own = elf_.symbols().find(name);
          own != elf_.symbols().end() && own->second.isFunction)
        links.emplace_back(own->first);
    });
  {
    Locked locked(mutex_);
    openLinks_ = std::move(links);
  }
  FERRY_TRY(bindOpenLinks());
  for (const std::weak_ptr<Module> &waiting : list_.takeWaiting(library_))
    if (std::shared_ptr<Module> user = waiting.lock())
      FERRY_TRY(user->bindOpenLinks());
  return Error::success();
}

Error Module::bindOpenLinks() {
  std::vector<Link> links;
  const link_map *scope = library_;
  {
    Locked locked(mutex_);
    links.swap(openLinks_);
    // An image of no library, or of one that has been closed, has only its own scope.
    if (!scope || linkMapOf(options_.library) != scope)
      scope = loaded_;
  }
  ModuleSymbols host(*scope);
  Libraries awaited;
  for (const Link &link : links)
    FERRY_TRY(bind(link, host, awaited));
  for (const link_map *library : awaited)
    list_.await(library, weak_from_this());
  return Error::success();
}

Error Module::bind(const Link &link, ModuleSymbols &host, Libraries &awaited) {
  ModuleSymbols::Binding binding = host.bindingOf(link.name);
  const link_map *library = linkMapOf(binding.definition.pointer());
  if (!link.import && (!library || library == library_ || !overrides(*library, link.name)))
    return Error::success();

  std::shared_ptr<Module> definer = library ? list_.find(library) : nullptr;
  if (auto symbol =
          definer ? definer->deviceVersionOf(link.name, binding.definition) : std::nullopt) {
    FERRY_TRY_ASSIGN(DeviceAddress address, use(definer, *symbol));
    return link.import ? setImport(*link.import, address.value())
                       : divert(*elf_.findSymbol(link.name), address);
  }
  // The definer's constructors may not have run yet, or under RTLD_LAZY, it may not be open yet.
  if (library ? !definer && needsLibrary(*library, "libomptarget") : bool(binding.lazyStub)) {
    if (!llvm::is_contained(awaited, library))
      awaited.push_back(library);
    Locked locked(mutex_);
    openLinks_.push_back(link);
  }
  return link.import ? bindToHost(*link.import, binding) : Error::success();
}

Error Module::bindToHost(const SharedObject::Import &import,
                         const ModuleSymbols::Binding &binding) const {
  // The loader has searched the global scope, and the libraries that the image itself names.
  const SharedObject::Import::Slot &slot = import.slots.front();
  HostAddress found;
  std::memcpy(&found, HostAddress(base_ + slot.offset).pointer(), sizeof found);
  found = found - slot.addend;
  // Within one library, the image knows best which version a name that only it uses should have.
  if (found &&
      (!binding.address || (!binding.isReferenced &&
                            linkMapOf(found.pointer()) == linkMapOf(binding.address.pointer()))))
    return Error::success();
  if (binding.address || import.isOptional)
    return setImport(import, binding.address.value());
  if (binding.lazyStub)
    return setImport(import, binding.lazyStub.value());
  return makeError(ErrorCode::InvalidImage, "cannot load the CPU image: undefined symbol: {0}",
                   import.name);
}

Error Module::setImport(const SharedObject::Import &import, uintptr_t address) const {
  for (const SharedObject::Import::Slot &slot : import.slots) {
    uintptr_t value = address + slot.addend;
    FERRY_TRY(store(slot.offset, &value, sizeof value));
  }
  return Error::success();
}

/// The linker has bound the image's calls to its own function, so that has to jump to the other.
Error Module::divert(const ElfSymbol &function, DeviceAddress to) const {
  DeviceAddress from(base_ + function.value);
  const cpu::Jump encoded = cpu::encodeJump(from.value(), to.value());
  const llvm::ArrayRef jump(encoded.code.data(), encoded.size);
  auto isInTheWay = [&](const auto &other) {
    return other.second.value > function.value && other.second.value < function.value + jump.size();
  };
  if (function.size < jump.size() && llvm::any_of(elf_.symbols(), isInTheWay))
    return makeError({ErrorCode::InvalidImage,
                      "a function of a CPU image is overridden by another library's, but is too "
                      "short to be replaced",
                      {"compile its library with -falign-functions=16"}});
  FERRY_TRY(protect(function.value, jump.size(), PROT_READ | PROT_WRITE | PROT_EXEC));
  llvm::copy(jump, from.pointer<uint8_t>());
  __builtin___clear_cache(from.pointer<char>(), from.pointer<char>() + jump.size());
  return protect(function.value, jump.size(), PROT_READ | PROT_EXEC);
}

/// The image's counterpart of what its library exports as `name` at `definition`.
std::optional<ElfSymbol> Module::deviceVersionOf(llvm::StringRef name, HostAddress definition) {
  ModuleSymbols host(*library_);
  std::optional<ElfSymbol> symbol = elf_.findSymbol(name);
  std::optional<ModuleSymbols::Export> exported = host.findExport(name, definition);
  if (!host.definesVersions() || (symbol && !(exported && exported->isOldVersion)))
    return symbol;

  // `.symver` gives a function a second name on the host alone. Only the file has the first one.
  const char *path = moduleOf(definition.pointer()).path;
  Locked locked(mutex_);
  if (!byHostOffset_) {
    byHostOffset_.emplace();
    auto contents = llvm::MemoryBuffer::getFile(path, false, false);
    auto file = llvm::expectedToOptional(ElfFile::parse(contents ? (*contents)->getBuffer() : ""));
    if (file)
      for (const auto &[hostName, hostSymbol] : file->symbols())
        if (std::optional<ElfSymbol> own = elf_.findSymbol(hostName); own && own->size != 0)
          byHostOffset_->try_emplace(hostSymbol.value, *own);
  }
  auto found = byHostOffset_->find(definition.value() - loadBiasOf(*library_));
  return found == byHostOffset_->end() ? std::nullopt : std::optional(found->second);
}

Expected<DeviceAddress> Module::use(const std::shared_ptr<Module> &definer,
                                    const ElfSymbol &symbol) {
  if (definer.get() != this) {
    // One that is relocated already may be further up this thread's stack, and need this module.
    if (definer->base_ == 0)
      FERRY_TRY(definer->load());
    usesOtherModules_ = true;
    Locked locked(mutex_);
    if (!llvm::is_contained(providers_, definer))
      providers_.push_back(definer);
  }
  return definer->addressOf(symbol);
}

} // namespace ferry::host

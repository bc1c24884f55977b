// Code objects, executables and their symbols.
#include "test/drivers/hsa/state.h"

#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Support/MathExtras.h"

namespace ferry::fake::hsa {
namespace {

// The real reader does not copy either.
struct Reader {
  std::string_view bytes;
};

struct Executable;

struct Symbol {
  std::string name;
  Executable *executable;
  KernelLayout *layout; // Null for a variable.
};

struct Executable {
  std::unique_ptr<Module> module;
  std::map<std::string, Symbol *> symbols;
  bool isFrozen = false;
};

using Readers = Handles<Reader>;
using Executables = Handles<Executable>;
using Symbols = Handles<Symbol>;
using Layouts = Handles<KernelLayout>;

bool runsOnAgent(const Elf64_Ehdr &header) {
  constexpr unsigned kOff = 2, kOn = 3;
  const std::map<std::string, unsigned> processors = {
      {"gfx908", 0x30}, {"gfx90a", 0x3f}, {"gfx942", 0x4c}, {"gfx950", 0x4f}, {"gfx1030", 0x36}};
  auto processor = processors.find(processorName());
  unsigned xnack = header.e_flags >> 8 & 3, sramecc = header.e_flags >> 10 & 3;
  return processor != processors.end() && processor->second == (header.e_flags & 0xff) &&
         xnack != (settings().xnack ? kOff : kOn) && sramecc != kOff;
}

std::string_view metadataOf(const ElfFile &file) {
  constexpr uint32_t kMetadataNote = 32;
  for (const Elf64_Shdr &section : file.sections()) {
    std::string_view notes = section.sh_type == SHT_NOTE ? file.contents(section) : "";
    while (notes.size() >= sizeof(Elf64_Nhdr)) {
      auto note = load<Elf64_Nhdr>(notes.data());
      auto skip = [&](size_t size) { notes.remove_prefix(std::min(size, notes.size())); };
      skip(sizeof note + llvm::alignTo(note.n_namesz, 4));
      if (note.n_type == kMetadataNote)
        return notes.substr(0, note.n_descsz);
      skip(llvm::alignTo(note.n_descsz, 4));
    }
  }
  return {};
}

uint32_t numberIn(llvm::msgpack::MapDocNode &map, const char *key) {
  llvm::msgpack::DocNode &node = map[key];
  return node.isEmpty()                                   ? 0
         : node.getKind() == llvm::msgpack::Type::Boolean ? node.getBool()
                                                          : uint32_t(node.getUInt());
}

void readKernel(llvm::msgpack::MapDocNode &entry, Kernel &kernel, KernelLayout &layout) {
  kernel.name = entry[".name"].getString();
  kernel.maxThreads = numberIn(entry, ".max_flat_workgroup_size");
  kernel.staticSharedBytes = numberIn(entry, ".group_segment_fixed_size");
  kernel.warpSize = numberIn(entry, ".wavefront_size");
  layout.argumentBytes = numberIn(entry, ".kernarg_segment_size");
  layout.privateBytes = numberIn(entry, ".private_segment_fixed_size");
  layout.usesDynamicStack = numberIn(entry, ".uses_dynamic_stack");
  for (llvm::msgpack::DocNode &node : entry[".args"].getArray(/*Convert=*/true)) {
    llvm::msgpack::MapDocNode &argument = node.getMap();
    Kernel::Parameter place{numberIn(argument, ".offset"), numberIn(argument, ".size")};
    llvm::StringRef kind = argument[".value_kind"].getString();
    if (kind.consume_front("hidden_"))
      layout.implicitArguments[kind.str()] = place;
    else
      kernel.parameters.push_back(place);
  }
}

hsa_status_t loadCodeObject(Executable &executable, int device, std::string_view bytes) {
  std::optional<ElfFile> file = ElfFile::open(bytes);
  FAKE_REQUIRE(file && file->header().e_machine == EM_AMDGPU, HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
  FAKE_REQUIRE(runsOnAgent(file->header()), HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
  llvm::msgpack::Document metadata;
  FAKE_REQUIRE(metadata.readFromBlob(metadataOf(*file), /*Multi=*/false),
               HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
  std::vector<Kernel> kernels;
  std::vector<KernelLayout *> layouts;
  for (auto &entry : metadata.getRoot().getMap(true)["amdhsa.kernels"].getArray(true))
    readKernel(entry.getMap(), kernels.emplace_back(),
               *layouts.emplace_back(global<Layouts>().create()));

  executable.module = std::make_unique<Module>(Vendor::Amd, bytes, device, std::move(kernels));
  std::map<std::string, KernelLayout *> descriptors;
  for (size_t i = 0; i < layouts.size(); ++i) {
    layouts[i]->kernel = &executable.module->kernels()[i];
    descriptors[layouts[i]->kernel->name + ".kd"] = layouts[i];
  }
  for (std::string_view view : executable.module->variablesNamed("")) {
    std::string name(view);
    executable.symbols[name] = global<Symbols>().create(name, &executable, descriptors[name]);
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t kernelInfo(const KernelLayout &layout, int attribute, bool isFrozen, void *into) {
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    return answer<uint64_t>(into, isFrozen ? uintptr_t(&layout) : 0);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
    return answer(into, layout.argumentBytes);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT:
    return answer<uint32_t>(into, 16);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
    return answer(into, layout.kernel->staticSharedBytes);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
    return answer(into, layout.privateBytes);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
    return answer(into, layout.usesDynamicStack);
  default:
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

hsa_status_t variableInfo(std::span<char> variable, int attribute, bool isFrozen, void *into) {
  if (attribute == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS)
    return answer(into, isFrozen ? variable.data() : nullptr);
  FAKE_REQUIRE(attribute == HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE,
               HSA_STATUS_ERROR_INVALID_ARGUMENT);
  return answer<uint32_t>(into, variable.size());
}

} // namespace

std::shared_ptr<KernelLayout> findKernel(uint64_t kernelObject) {
  return global<Layouts>().find(kernelObject);
}

FAKE_HSA_API hsa_status_t hsa_code_object_reader_create_from_memory(
    const void *bytes, size_t size, hsa_code_object_reader_t *reader) {
  HSA_ENTER(kAllocates);
  FAKE_REQUIRE(bytes && size && reader, HSA_STATUS_ERROR_INVALID_ARGUMENT);
  reader->handle =
      uintptr_t(global<Readers>().create(std::string_view(static_cast<const char *>(bytes), size)));
  count(Counter::Modules);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t handle) {
  HSA_ENTER(kReleases);
  std::shared_ptr<Reader> reader = global<Readers>().find(handle.handle);
  FAKE_REQUIRE(reader, HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER);
  global<Readers>().destroy(reader.get());
  count(Counter::Modules, -1);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_executable_create_alt(hsa_profile_t,
                                                    hsa_default_float_rounding_mode_t, const char *,
                                                    hsa_executable_t *executable) {
  HSA_ENTER(kAllocates);
  executable->handle = uintptr_t(global<Executables>().create());
  count(Counter::Modules);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_executable_destroy(hsa_executable_t handle) {
  HSA_ENTER(kReleases);
  std::shared_ptr<Executable> executable = global<Executables>().find(handle.handle);
  FAKE_REQUIRE(executable, HSA_STATUS_ERROR_INVALID_EXECUTABLE);
  for (const auto &[name, symbol] : executable->symbols) {
    global<Layouts>().destroy(symbol->layout);
    global<Symbols>().destroy(symbol);
  }
  global<Executables>().destroy(executable.get());
  count(Counter::Modules, -1);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t handle,
                                                                hsa_agent_t agent,
                                                                hsa_code_object_reader_t source,
                                                                const char *,
                                                                hsa_loaded_code_object_t *loaded) {
  HSA_ENTER(kAllocates);
  std::shared_ptr<Executable> executable = global<Executables>().find(handle.handle);
  std::shared_ptr<Reader> reader = global<Readers>().find(source.handle);
  FAKE_REQUIRE(executable, HSA_STATUS_ERROR_INVALID_EXECUTABLE);
  FAKE_REQUIRE(reader, HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER);
  FAKE_REQUIRE(deviceOf(agent) >= 0, HSA_STATUS_ERROR_INVALID_AGENT);
  FAKE_REQUIRE(!executable->isFrozen, HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
  if (executable->module)
    violation("the fake holds one code object in an executable");
  if (loaded)
    loaded->handle = handle.handle;
  return loadCodeObject(*executable, deviceOf(agent), reader->bytes);
}

FAKE_HSA_API hsa_status_t hsa_executable_freeze(hsa_executable_t handle, const char *) {
  HSA_ENTER(kPlain);
  std::shared_ptr<Executable> executable = global<Executables>().find(handle.handle);
  FAKE_REQUIRE(executable, HSA_STATUS_ERROR_INVALID_EXECUTABLE);
  FAKE_REQUIRE(!std::exchange(executable->isFrozen, true), HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_executable_validate(hsa_executable_t handle, uint32_t *problems) {
  HSA_ENTER(kPlain);
  FAKE_REQUIRE(global<Executables>().find(handle.handle), HSA_STATUS_ERROR_INVALID_EXECUTABLE);
  return answer<uint32_t>(problems, 0);
}

FAKE_HSA_API hsa_status_t hsa_executable_validate_alt(hsa_executable_t handle, const char *,
                                                      uint32_t *problems) {
  return hsa_executable_validate(handle, problems);
}

FAKE_HSA_API hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t handle,
                                                            const char *name,
                                                            const hsa_agent_t *agent,
                                                            hsa_executable_symbol_t *symbol) {
  HSA_ENTER(kPlain);
  std::shared_ptr<Executable> executable = global<Executables>().find(handle.handle);
  FAKE_REQUIRE(executable, HSA_STATUS_ERROR_INVALID_EXECUTABLE);
  auto found = executable->symbols.find(name);
  FAKE_REQUIRE(found != executable->symbols.end() && agent &&
                   deviceOf(*agent) == executable->module->device(),
               HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
  symbol->handle = uintptr_t(found->second);
  return HSA_STATUS_SUCCESS;
}

FAKE_HSA_API hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t handle,
                                                         hsa_executable_symbol_info_t attribute,
                                                         void *into) {
  HSA_ENTER(kPlain);
  std::shared_ptr<Symbol> symbol = global<Symbols>().find(handle.handle);
  FAKE_REQUIRE(symbol, HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL);
  const Executable &executable = *symbol->executable;
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
    return answer(into, symbol->layout ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH:
    return answer<uint32_t>(into, symbol->name.size());
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
    symbol->name.copy(static_cast<char *>(into), symbol->name.size());
    return HSA_STATUS_SUCCESS;
  default:
    if (symbol->layout)
      return kernelInfo(*symbol->layout, attribute, executable.isFrozen, into);
    return variableInfo(executable.module->variable(symbol->name), attribute, executable.isFrozen,
                        into);
  }
}

} // namespace ferry::fake::hsa

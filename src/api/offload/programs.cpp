#include "api/offload/programs.h"

#include "plugins/common/jit/jit_image.h"

namespace ferry::ol {
namespace {

Error checkImageSize(const void *data, size_t size) {
  if (HostRange::ofSize(HostAddress(data), size).isImpossible())
    return apiError(OL_ERRC_INVALID_SIZE, "{0} bytes at `ProgData` pass the end of memory", size);
  return Error::success();
}

Expected<ImageTarget> imageFor(ListedDevice &listed, const void *data, size_t size) {
  FERRY_TRY_ASSIGN(ImageTarget image, identifyImage({static_cast<const char *>(data), size}));
  if (Error mismatch = checkImageOn(listed.device, image))
    return makeApiError(OL_ERRC_INVALID_BINARY, takeFailure(std::move(mismatch)).text());
  return image;
}

Expected<Symbol> findSymbol(Program &program, llvm::StringRef name, ol_symbol_kind_t kind) {
  Symbol symbol{program.listed, name.str()};
  if (kind == OL_SYMBOL_KIND_KERNEL) {
    FERRY_TRY_ASSIGN(symbol.kernel, program.image->findKernel(name));
    symbol.parameterSizes = symbol.kernel->parameterSizes();
  } else {
    FERRY_TRY_ASSIGN(symbol.variable, program.image->findGlobal(name));
  }
  return symbol;
}

} // namespace

Error olIsValidBinary(ListedDevice &listed, Required<const void *> data, size_t size,
                      Required<bool *> out) {
  FERRY_TRY(checkImageSize(data.value, size));
  *out.value = !llvm::errorToBool(imageFor(listed, data.value, size).takeError());
  return Error::success();
}

Error olCreateProgram(ListedDevice &listed, Required<const void *> data, size_t size,
                      Required<ol_program_handle_t *> out) {
  FERRY_TRY(checkImageSize(data.value, size));
  FERRY_TRY_ASSIGN(ImageTarget image, imageFor(listed, data.value, size));
  FERRY_TRY(listed.device.start());
  auto program = std::make_shared<Program>();
  program->listed = &listed;
  FERRY_TRY_ASSIGN(program->image, openImageOn(listed.device, image, {}));
  FERRY_TRY(program->image->load());
  FERRY_TRY_ASSIGN(program->handle, handleTable<Program>().add(program));
  *out.value = program->handle;
  return Error::success();
}

Error olDestroyProgram(Program &program) {
  for (const std::shared_ptr<Milestone> &end : OrderedQueue::markBusyQueues(program.listed))
    llvm::consumeError(end->wait()); // Each queue reports its own failures.
  std::shared_ptr<Program> lastOwner = handleTable<Program>().remove(program.handle);
  Locked locked(program.mutex);
  for (const auto &ofKind : program.symbols)
    for (const auto &symbol : ofKind)
      handleTable<Symbol>().remove(symbol.second);
  return Error::success();
}

Error olGetSymbol(Program &program, Required<const char *> name, ol_symbol_kind_t kind,
                  Required<ol_symbol_handle_t *> out) {
  Locked locked(program.mutex);
  ol_symbol_handle_t handle = program.symbols[kind].lookup(name.value);
  if (!handle) {
    FERRY_TRY_ASSIGN(Symbol symbol, findSymbol(program, name.value, kind));
    FERRY_TRY_ASSIGN(handle, handleTable<Symbol>().add(std::make_shared<Symbol>(symbol)));
    program.symbols[kind][name.value] = handle;
  }
  *out.value = handle;
  return Error::success();
}

Expected<Info> symbolInfo(Symbol &symbol, ol_symbol_info_t property) {
  if (property == OL_SYMBOL_INFO_KIND)
    return valueInfo(symbol.kernel ? OL_SYMBOL_KIND_KERNEL : OL_SYMBOL_KIND_GLOBAL_VARIABLE);
  if (symbol.kernel)
    return apiError(OL_ERRC_SYMBOL_KIND, "'{0}' is a kernel, not a variable", symbol.name);
  if (property == OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS)
    return valueInfo(symbol.variable.begin.pointer());
  return valueInfo(symbol.variable.size());
}

} // namespace ferry::ol

#include "plugins/amdgpu/code_object.h"

#include "llvm/BinaryFormat/MsgPackReader.h"
#include "llvm/Object/ELF.h"

namespace ferry::amdgpu {
namespace {

/// Walks MessagePack without building a tree, as an image may describe thousands of kernels. After
/// anything unexpected it is broken, and reads only zeros.
class MetadataReader {
public:
  explicit MetadataReader(llvm::StringRef bytes) : reader_(bytes) {}

  bool isBroken() const { return isBroken_; }

  llvm::StringRef text() { return next() && expect(item_.Kind == Type::String) ? item_.Raw : ""; }
  bool flag() { return next() && expect(item_.Kind == Type::Boolean) && item_.Bool; }
  uint32_t number() {
    bool isNumber = next() && expect(item_.Kind == Type::UInt || item_.Kind == Type::Int);
    return isNumber && expect(item_.UInt <= INT32_MAX) ? uint32_t(item_.UInt) : 0;
  }

  /// `visit` must read or skip one value.
  void array(llvm::function_ref<void()> visit) { repeat(Type::Array, visit); }
  void map(llvm::function_ref<void(llvm::StringRef key)> visit) {
    repeat(Type::Map, [&] { visit(text()); });
  }

  void skip() {
    for (uint64_t left = 1; left != 0 && next(); --left)
      if (item_.Kind == Type::Array || item_.Kind == Type::Map)
        left += uint64_t{item_.Length} * (item_.Kind == Type::Map ? 2 : 1);
  }

private:
  using Type = llvm::msgpack::Type;

  bool expect(bool condition) {
    isBroken_ |= !condition;
    return !isBroken_;
  }
  bool next() {
    return !isBroken_ && expect(llvm::expectedToOptional(reader_.read(item_)).value_or(false));
  }
  void repeat(Type kind, llvm::function_ref<void()> visit) {
    if (next() && expect(item_.Kind == kind))
      for (size_t left = item_.Length; left != 0 && !isBroken_; --left)
        visit();
  }

  llvm::msgpack::Reader reader_;
  llvm::msgpack::Object item_;
  bool isBroken_ = false;
};

void readArgument(MetadataReader &reader, KernelMetadata &kernel) {
  ArgumentSlot slot;
  bool isImplicit = false;
  reader.map([&](llvm::StringRef key) {
    if (key == ".offset")
      slot.offset = reader.number();
    else if (key == ".size")
      slot.size = reader.number();
    else if (key == ".value_kind")
      isImplicit = reader.text().starts_with("hidden_");
    else
      reader.skip();
  });
  if (isImplicit)
    return;
  kernel.arguments.push_back(slot);
  kernel.argumentBytes = std::max(kernel.argumentBytes, slot.offset + slot.size);
}

void readKernel(MetadataReader &reader, CodeObject &object) {
  KernelMetadata kernel;
  llvm::StringRef symbol;
  reader.map([&](llvm::StringRef key) {
    if (key == ".symbol")
      symbol = reader.text();
    else if (key == ".args")
      reader.array([&] { readArgument(reader, kernel); });
    else if (key == ".max_flat_workgroup_size")
      kernel.maxThreads = reader.number();
    else if (key == ".wavefront_size")
      kernel.warpSize = reader.number();
    else if (key == ".uses_dynamic_stack")
      kernel.hasDynamicStack = reader.flag();
    else
      reader.skip();
  });
  object.kernels[symbol] = std::move(kernel);
}

Error readMetadata(llvm::StringRef bytes, CodeObject &object) {
  MetadataReader reader(bytes);
  reader.map([&](llvm::StringRef key) {
    if (key == "amdhsa.kernels")
      reader.array([&] { readKernel(reader, object); });
    else
      reader.skip();
  });
  if (reader.isBroken())
    return makeError(ErrorCode::InvalidImage, "its metadata is garbled");
  return Error::success();
}

Error readNotes(llvm::StringRef bytes, CodeObject &object) {
  using namespace llvm::ELF;
  FERRY_TRY_ASSIGN(auto elf, llvm::object::ELF64LEFile::create(bytes));
  constexpr uint32_t kVersionOfAbiZero = 2;
  object.version = elf.getHeader().e_ident[EI_ABIVERSION] + kVersionOfAbiZero;
  if (object.version < 4)
    return makeError(ErrorCode::InvalidImage, "it has version {0}, and the oldest that runs is 4",
                     object.version);
  FERRY_TRY_ASSIGN(auto segments, elf.program_headers());
  for (const auto &segment : segments) {
    if (segment.p_type != PT_NOTE)
      continue;
    // An image linked from several objects has a note for each.
    std::vector<llvm::StringRef> notes;
    Error error = Error::success();
    for (auto note : elf.notes(segment, error))
      if (note.getType() == NT_AMDGPU_METADATA && note.getName() == "AMDGPU")
        notes.push_back(note.getDescAsStringRef(std::max<size_t>(segment.p_align, 4)));
    FERRY_TRY(std::move(error));
    for (llvm::StringRef note : notes)
      FERRY_TRY(readMetadata(note, object));
  }
  return Error::success();
}

} // namespace

Expected<CodeObject> CodeObject::parse(llvm::StringRef elf) {
  CodeObject object;
  if (Error error = readNotes(elf, object))
    return makeError(ErrorCode::InvalidImage, "the AMDGPU code object cannot be used: {0}",
                     takeFailure(std::move(error)).message);
  return object;
}

} // namespace ferry::amdgpu

// Strided updates. The input chooses an array section and a compiler, and the descriptor that this
// compiler would make is put at the end of a page. A valid section must give exactly its own bytes,
// or be refused if its name does not settle it. One with impossible bounds, or any text for a name,
// must only be survived.
#include "api/compiler_version.h"
#include "api/section_text.h"
#include "api/strided_decoder.h"
#include "fuzzers.h"

#include "llvm/ADT/STLExtras.h"

#include <fuzzer/FuzzedDataProvider.h>

namespace ferry::fuzz {
namespace {

constexpr uintptr_t kArrayAddress = uintptr_t{1} << 32;

enum class Form : uint8_t { Clang22, Clang22RunTimeLength, Clang23, kMaxValue = Clang23 };
Form form = Form::Clang22;

struct Dimension {
  uint64_t first, count, step;
  uint64_t pitch; ///< The bytes from one index to the next.
};

struct Section {
  uint64_t elementSize = 0;
  std::vector<Dimension> dimensions; ///< Outermost first.
  uint64_t arraySize = 0;
  bool isValid = true;
};

Section chooseSection(FuzzedDataProvider &data) {
  auto between = [&](uint64_t low, uint64_t high) {
    return data.ConsumeIntegralInRange(low, high);
  };
  Section section{.elementSize = between(1, 8)};
  uint64_t pitch = section.elementSize;
  for (uint64_t left = between(1, 4); left != 0; --left) {
    uint64_t extent = between(1, 6);
    Dimension dimension{.first = between(0, extent - 1), .step = between(1, 3), .pitch = pitch};
    dimension.count = between(0, (extent - 1 - dimension.first) / dimension.step + 1);
    section.dimensions.insert(section.dimensions.begin(), dimension);
    pitch *= extent;
  }
  section.arraySize = pitch;
  while (data.ConsumeBool()) {
    Dimension &dimension = section.dimensions[between(0, section.dimensions.size() - 1)];
    *data.PickValueInArray({&dimension.first, &dimension.count, &dimension.step}) =
        data.ConsumeIntegral<uint64_t>();
    section.isValid = false;
  }
  return section;
}

std::vector<uint64_t> recordsOf(const Section &section) {
  std::vector<uint64_t> words;
  bool isInBytes = form == Form::Clang23;
  for (const Dimension &each : section.dimensions)
    words.insert(words.end(),
                 {each.first * (isInBytes ? each.pitch : 1), each.count, each.step * each.pitch});
  words.insert(words.end(),
               {0, isInBytes ? section.elementSize : 1, isInBytes ? 1 : section.elementSize});
  return words;
}

void listNamedBytes(llvm::ArrayRef<Dimension> dimensions, uint64_t elementSize, uint64_t address,
                    std::vector<uint64_t> &bytes) {
  if (dimensions.empty()) {
    for (uint64_t byte = 0; byte < elementSize; ++byte)
      bytes.push_back(address + byte);
    return;
  }
  const Dimension &outer = dimensions.front();
  for (uint64_t index = 0; index < outer.count; ++index)
    listNamedBytes(dimensions.drop_front(), elementSize,
                   address + (outer.first + index * outer.step) * outer.pitch, bytes);
}

std::vector<uint64_t> copiedBytes(const StridedSection &decoded) {
  std::vector<uint64_t> bytes;
  llvm::cantFail(decoded.grid.forEachRows([&](size_t offset, size_t, const Rows &rows) {
    for (size_t row = 0; row < rows.count; ++row)
      for (size_t byte = 0; byte < rows.bytes; ++byte)
        bytes.push_back(decoded.hull.begin.value() + offset + row * rows.destinationPitch + byte);
    return Error::success();
  }));
  FUZZ_CHECK(bytes.empty() || bytes.back() + 1 == decoded.hull.end.value());
  return bytes;
}

/// What docs/limits.md lists as undetectable without a name: one index of a dimension with a step.
/// Even at index 0 it may hide the step of a dimension further out.
bool looksLikeSubscript(const Section &section) {
  bool isShifted = false;
  uint64_t outerStride = 0;
  for (const Dimension &each : llvm::drop_end(section.dimensions)) {
    const uint64_t stride = each.step * each.pitch;
    isShifted |= each.first != 0;
    if (each.count == 1 && each.step != 1 && isShifted && outerStride % stride == 0)
      return true;
    outerStride = stride;
  }
  return false;
}

enum class Naming : uint8_t { None, Numbers, Variables, AnyText, kMaxValue = AnyText };

std::string nameOf(const Section &section, Naming naming, FuzzedDataProvider &data) {
  std::string name = "a";
  for (const Dimension &each : section.dimensions)
    name += naming == Naming::Numbers ? format("[b[i]:n:{0}]", each.step) : "[b[i]:n:step]";
  return ";" + (naming == Naming::AnyText ? data.ConsumeRandomLengthString() : name) + ";a.c;1;1;;";
}

} // namespace

void strided(llvm::StringRef input) {
  FuzzedDataProvider data(input.bytes_begin(), input.size());
  form = data.ConsumeEnum<Form>();
  auto naming = data.ConsumeEnum<Naming>();
  Section section = chooseSection(data);
  std::string name = nameOf(section, naming, data);
  fortranSubscripts(name.c_str());
  // A name is trusted to say how many records there are.
  if (SectionText::ofC(name.c_str()).dimensions.size() > section.dimensions.size())
    return;

  std::vector<uint64_t> words = recordsOf(section);
  llvm::StringRef records =
      copyToPageEnd({reinterpret_cast<char *>(words.data()), words.size() * sizeof(uint64_t)});
  uint64_t recordCount = section.dimensions.size() + 1;
  auto size = static_cast<int64_t>(form == Form::Clang22RunTimeLength
                                       ? section.dimensions.back().count * section.elementSize
                                       : recordCount);
  void *base = HostAddress(kArrayAddress).pointer();
  void *begin = HostAddress(records.data()).pointer();
  int64_t type = MapType::To;
  const char *names[] = {naming == Naming::None ? nullptr : name.c_str()};
  auto findMapping = [&](HostRange bytes) {
    auto array = HostRange::ofSize(HostAddress(kArrayAddress), section.arraySize);
    return array.overlaps(bytes) ? std::optional(FoundMapping{{array, array.begin}}) : std::nullopt;
  };
  std::optional<StridedSection> decoded = accepted(
      decodeStrided({.arguments = {1, &base, &begin, &size, &type, names}}, 0, findMapping));

  FUZZ_CHECK(!decoded || !decoded->hull.wraps());
  if (!section.isValid || naming == Naming::AnyText)
    return;
  bool isSettled = form == Form::Clang23 || naming == Naming::Numbers;
  if (!isSettled && (!decoded || (naming == Naming::None && looksLikeSubscript(section))))
    return;
  std::vector<uint64_t> named;
  listNamedBytes(section.dimensions, section.elementSize, kArrayAddress, named);
  FUZZ_CHECK(decoded && copiedBytes(*decoded) == named);
}

} // namespace ferry::fuzz

bool ferry::isFromClang23(const void * /*addressInModule*/) {
  return fuzz::form == fuzz::Form::Clang23;
}

#include "api/strided_decoder.h"

#include "api/compiler_version.h"
#include "support/source_location.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {
namespace {

/// One for each dimension, outermost first, then one for the element.
struct StrideRecord {
  uint64_t offset;
  uint64_t count;
  uint64_t stride;

  /// The last record is {0, 1, size} up to clang 22, and {0, size, 1} in clang 23.
  bool couldBeElement() const { return offset == 0 && (count == 1 || stride == 1); }
};

constexpr uint64_t kMostStrideRecords = 16;

Error refuseStrided(const char *name, const char *why) {
  return makeError(
      {ErrorCode::InvalidArgument,
       format("cannot update the strided section of {0}: {1}", describeVariable(name), why),
       {"update contiguous sections instead, or use omp_target_memcpy_rect"}});
}

/// The records that go with "a[i][0:n][j]": one for each pair of brackets from the first section
/// on, and the element's. 0 without debug information.
size_t countNamedRecords(const char *name) {
  llvm::StringRef text = SourceLocation::ofVariable(name).name;
  size_t dimensions = 0;
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '[')
      dimensions += depth++ == 0 && dimensions != 0;
    else if (text[at] == ']')
      --depth;
    else if (text.substr(at).starts_with("::") || text.substr(at).starts_with(" :"))
      ++at; // A scope or a conditional.
    else if (text[at] == ':' && depth == 1 && dimensions == 0)
      dimensions = 1;
  }
  return dimensions == 0 ? 0 : dimensions + 1;
}

/// Another record follows only if `size` counts it, or could be bytes within this dimension.
bool couldContinue(const StrideRecord &record, size_t index, uint64_t size) {
  bool isCounted = index + 1 < size && size <= kMostStrideRecords;
  bool isInnermost =
      record.count * record.stride >= size && size % std::max<uint64_t>(record.count, 1) == 0;
  return isCounted || isInnermost || size <= record.stride;
}

/// `size` should be the number of records. With a length that is not a constant, clang up to 22
/// passes the bytes of the innermost section instead. A dimension can look like the element, and
/// then only the section's name tells whether more records follow.
Expected<size_t> countStrideRecords(const StrideRecord *records, uint64_t size, const char *name,
                                    const void *caller) {
  for (size_t last = 1; last < kMostStrideRecords; ++last) {
    const StrideRecord &record = records[last];
    const StrideRecord &outer = records[last - 1];
    bool endsByCount = record.couldBeElement() && last + 1 == size;
    bool endsByBytes =
        record.offset == 0 && record.count == 1 && outer.count * record.stride == size;
    if (!endsByCount && !endsByBytes) {
      if (couldContinue(record, last, size))
        continue;
      break;
    }
    size_t named = countNamedRecords(name);
    if (named > last + 1 && named <= kMostStrideRecords)
      continue;
    // clang 23 always passes the number.
    if (named == 0 && !endsByCount && size <= kMostStrideRecords && isFromClang23(caller))
      continue;
    // a[i:n:step] with n = 1 looks like b[i:1][0:m] with m = 1, but starts elsewhere.
    if (named == 0 && !endsByCount && outer.count == 1 && outer.offset != 0 &&
        outer.stride != record.stride)
      return refuseStrided(name, "the compiler does not say how many dimensions it has, unless "
                                 "it is given -g or -gline-tables-only");
    return last + 1;
  }
  return refuseStrided(name, "its descriptor is damaged, or has more than 15 dimensions");
}

/// Takes the last `[first:length:step]` off a section's text, and returns the step if it is a
/// number, or else 1.
uint64_t takeLastStep(llvm::StringRef &text) {
  size_t open = text.size();
  for (int depth = 0; text.ends_with("]") && open-- != 0;)
    if ((depth += text[open] == ']' ? 1 : text[open] == '[' ? -1 : 0) == 0)
      break;
  llvm::StringRef section = text.substr(open).drop_back(open < text.size() ? 1 : 0);
  text = text.take_front(open < text.size() ? open : 0);
  uint64_t step = 0;
  bool hasStep = section.count(':') == 2 + section.count('?');
  return hasStep && !section.rsplit(':').second.trim().rtrim("UL").getAsInteger(10, step) &&
                 step != 0
             ? step
             : 1;
}

/// Up to clang 22, offsets count elements of their dimension, and a step is folded into the stride.
/// For an outer dimension only the section's own text, from debug information, can tell them apart.
uint64_t offsetFromIndices(llvm::ArrayRef<StrideRecord> dimensions, uint64_t elementSize,
                           const char *name) {
  uint64_t offset = dimensions.back().offset * elementSize;
  if (llvm::all_of(dimensions.drop_back(),
                   [](const StrideRecord &each) { return each.offset == 0; }))
    return offset;
  llvm::StringRef text = SourceLocation::ofVariable(name).name;
  takeLastStep(text);
  for (const StrideRecord &dimension : llvm::reverse(dimensions.drop_back()))
    offset += dimension.offset * (dimension.stride / takeLastStep(text));
  return offset;
}

uint64_t offsetFromBytes(llvm::ArrayRef<StrideRecord> dimensions) {
  uint64_t offset = 0;
  for (const StrideRecord &dimension : dimensions)
    offset += dimension.offset;
  return offset;
}

/// For an array inside a struct, clang up to 22 gives the struct as the base and leaves the
/// member's offset out. The parent entry starts at the right place if this is its only member.
Expected<std::optional<HostAddress>> startOfMember(const MapArguments &arguments, uint32_t index) {
  auto parentOf = [](int64_t type) { return static_cast<uint64_t>(type) >> 48; };
  uint64_t parent = parentOf(arguments.types[index]);
  if (parent == 0 || parent > index || arguments.bases[parent - 1] != arguments.bases[index])
    return std::nullopt;
  if (llvm::count_if(llvm::ArrayRef(arguments.types, arguments.count),
                     [&](int64_t type) { return parentOf(type) == parent; }) != 1)
    return refuseStrided(arguments.name(index),
                         "the compiler does not say where it starts when the same directive "
                         "names another member of its struct");
  return HostAddress(arguments.begins[parent - 1]);
}

} // namespace

Expected<StridedSection> decodeStrided(const Construct &construct, uint32_t index) {
  const MapArguments &arguments = construct.arguments;
  const char *name = arguments.name(index);
  const auto *records = static_cast<const StrideRecord *>(arguments.begins[index]);
  int64_t size = arguments.sizes[index];
  if (size == 0)
    return StridedSection();
  if (!records || size < 0)
    return refuseStrided(name, "its length is negative, or its descriptor is damaged");
  const void *caller = construct.location ? construct.location : construct.returnAddress;
  FERRY_TRY_ASSIGN(size_t count, countStrideRecords(records, size, name, caller));

  llvm::ArrayRef dimensions(records, count - 1);
  const StrideRecord &element = records[count - 1];
  uint64_t elementSize = element.count * element.stride;
  bool isInBytes = element.count != 1;
  uint64_t fromBytes = offsetFromBytes(dimensions);
  uint64_t fromIndices = offsetFromIndices(dimensions, elementSize, name);
  if (elementSize == 1 && fromBytes != fromIndices)
    isInBytes = isFromClang23(caller);

  StridedSection section{{}, Grid(elementSize)};
  for (const StrideRecord &dimension : llvm::reverse(dimensions))
    section.grid.repeat(dimension.count, dimension.stride, dimension.stride);

  HostAddress base(arguments.bases[index]);
  if (MapType::fromCompiler(arguments.types[index]).any(MapType::PointerAndObject) && base)
    base = HostAddress(*base.pointer<void *>());
  HostAddress first = base + (isInBytes ? fromBytes : fromIndices);
  if (!isInBytes && base == HostAddress(arguments.bases[index])) {
    FERRY_TRY_ASSIGN(std::optional<HostAddress> member, startOfMember(arguments, index));
    first = member.value_or(first);
  }
  std::optional<size_t> extent = section.grid.destinationExtent();
  constexpr size_t kLargestAddressSpace = size_t{1} << 47;
  if (!extent || *extent > kLargestAddressSpace || HostRange::ofSize(first, *extent).wraps())
    return refuseStrided(name, "it reaches past the end of memory");
  section.hull = HostRange::ofSize(first, *extent);
  return section;
}

} // namespace ferry

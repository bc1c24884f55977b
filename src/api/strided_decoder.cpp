#include "api/strided_decoder.h"

#include "api/compiler_version.h"
#include "api/map_decoder.h"
#include "api/section_readings.h"
#include "platform/cpu/cpu.h"
#include "platform/peek.h"
#include "support/source_location.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {
namespace {

constexpr const char *kOwnDirectiveRemedy = "give the section a directive of its own";
constexpr const char *kRowPointerRemedy =
    "name the row through a pointer: for 'a[i][0:n:2]', set 'row = a[i]' and update 'row[0:n:2]'";

class StridedEntry {
public:
  StridedEntry(const Construct &construct, uint32_t index, MappingFinder findMapping)
      : arguments_(construct.arguments), index_(index), findMapping_(findMapping),
        caller_(callerOf(construct)), text_(SectionText::ofC(arguments_.name(index))),
        base_(arguments_.bases[index]) {
    if (MapType::fromCompiler(arguments_.types[index]).any(MapType::PointerAndObject) && base_)
      base_ = HostAddress(*base_.pointer<void *>());
  }

  Expected<StridedSection> decode() const {
    const auto *first = static_cast<const StrideRecord *>(arguments_.begins[index_]);
    int64_t size = arguments_.sizes[index_];
    if (size == 0)
      return StridedSection();
    if (!first || size < 0)
      return refuse("its length is negative, or its descriptor is damaged", kContiguousPartsRemedy);
    if (first->stride == 0 && first[1].count * first[1].stride == 0 && first[1].offset == 0)
      return refuse("the compiler does not pass the size of a variable-length row",
                    "name every dimension: for 'a[i:n:2]', update 'a[i:n:2][0:m]'");
    auto descriptors = readStrideRecords(first, size, text_.dimensions.size(), caller_);
    if (descriptors.empty())
      return refuse("its descriptor is damaged, or has more than 15 dimensions",
                    arguments_.count > 1 ? kOwnDirectiveRemedy : remedyForTwoReadings());

    FERRY_TRY_ASSIGN(std::optional<HostAddress> member, startOfMember(descriptors.back().back()));
    SectionReadings readings;
    for (const StrideRecords &records : descriptors)
      if (!listReadings(recordOf(records, member), readings))
        return refuseTwoReadings();
    FERRY_TRY_ASSIGN(StridedSection section, choose(readings));
    if (!member && !section.grid.empty())
      FERRY_TRY(checkBase(section, recordOf(descriptors.front(), member)));
    return section;
  }

private:
  Error refuse(const char *why, const char *remedy) const {
    return refuseStrided(arguments_.name(index_), why, remedy);
  }

  const char *remedyForTwoReadings() const {
    if (text_.dimensions.empty())
      return "compile with -g or -gline-tables-only";
    if (std::ranges::any_of(text_.dimensions, &Subscript::omitsLength))
      return "give every dimension its length";
    return "write the step as a number, or start at 0 through a pointer: for 'a[i:n:step][j:m]', "
           "set 'rows = a + i' and update 'rows[0:n:step][j:m]'";
  }

  Error refuseTwoReadings() const {
    return refuse("what the compiler passes for it can stand for two different sections",
                  remedyForTwoReadings());
  }

  std::optional<FoundMapping> mappingAt(HostAddress address) const {
    return findMapping_(HostRange::ofSize(address, 1));
  }

  /// For an array inside a struct, the base is the struct and the member's offset is left out. The
  /// parent entry is the first element, unless it has to cover other members or a base class.
  Expected<std::optional<HostAddress>> startOfMember(const StrideRecord &element) const {
    uint32_t parent = parentOf(arguments_, index_);
    if (parent == 0 || parent > index_ || HostAddress(arguments_.bases[parent - 1]) != base_)
      return std::nullopt;
    for (uint32_t other = 0; other < arguments_.count; ++other)
      if (other != index_ && parentOf(arguments_, other) == parent)
        return refuse("the compiler does not say where it starts when the same directive names "
                      "another member of its struct",
                      kOwnDirectiveRemedy);
    if (std::cmp_not_equal(arguments_.sizes[parent - 1], element.count * element.stride))
      return refuse("the compiler does not say where a member of a derived class starts",
                    kMemberPointerRemedy);
    return HostAddress(arguments_.begins[parent - 1]);
  }

  SectionRecord recordOf(const StrideRecords &records, std::optional<HostAddress> member) const {
    const StrideRecord &element = records.back();
    SectionRecord record{.dimensions = llvm::ArrayRef(records).drop_back(),
                         .elementSize = element.count * element.stride,
                         .offsetsAreBytes = element.count != 1,
                         .origin = member.value_or(base_),
                         .startsAtOrigin = member.has_value()};
    if (text_.dimensions.size() == record.dimensions.size())
      record.spelling = text_.dimensions;
    // For single bytes, the two forms differ only in the offsets of outer dimensions.
    if (record.elementSize == 1 &&
        std::ranges::any_of(record.dimensions.drop_back(), &StrideRecord::offset))
      record.offsetsAreBytes = isFromClang23(caller_);
    return record;
  }

  /// A guessed step must give a section that is mapped. The plain reading may also name absent
  /// data, and is ruled out only by running off the end of what is mapped.
  bool isPossible(const SectionReading &reading) const {
    HostRange hull = reading.section.hull;
    if (hull.empty())
      return true;
    return mappingAt(hull.begin) ? mappingAt(hull.end - 1).has_value() : reading.isPlain;
  }

  Expected<StridedSection> choose(SectionReadings &readings) const {
    if (readings.empty())
      return refuse("it reaches past the end of memory, or of its rows",
                    "check its bounds; a step must be positive");
    auto differFrom = [](const SectionReading &one) {
      return [&one](const SectionReading &other) { return other.section != one.section; };
    };
    if (llvm::none_of(llvm::drop_begin(readings), differFrom(readings.front())))
      return std::move(readings.front().section);
    auto possible = llvm::make_filter_range(
        readings, [&](const SectionReading &reading) { return isPossible(reading); });
    if (possible.empty())
      return std::move(readings.front().section);
    if (llvm::any_of(possible, differFrom(*possible.begin())))
      return refuseTwoReadings();
    return std::move(possible.begin()->section);
  }

  /// The compiler takes the variable for the base, and leaves out what lies between it and the
  /// first section.
  Error checkBase(const StridedSection &section, const SectionRecord &record) const {
    llvm::StringRef variable = text_.variable;
    if (variable.ends_with(")") && (variable.contains(" + ") || variable.contains(" - ")))
      return refuse("the compiler leaves out the arithmetic on its base",
                    "give the base a name: for '(p + i)[0:n:2]', set 'row = p + i' and update "
                    "'row[0:n:2]'");
    llvm::ArrayRef<Subscript> leading = text_.leading;
    while (!leading.empty() && leading.back().lower == 0)
      leading = leading.drop_back();
    if (!leading.empty() && !isRowPointer(leading, section.hull))
      return refuse("the compiler leaves out the subscripts before the first section",
                    kRowPointerRemedy);
    bool holdsStructs = arguments_.mappers && arguments_.mappers[index_];
    if (record.dimensions.size() > 1 && !holdsStructs && holdsRowPointers(section.hull, record))
      return refuse("the compiler describes an array of pointers as an array of arrays",
                    kRowPointerRemedy);
    return Error::success();
  }

  /// In `a[i][0:n:2]`, the base is right if `a[i]` is a pointer. If `a[i]` is an array, the base is
  /// row 0. The records and the name are the same, so the mappings must rule out the array.
  bool isRowPointer(llvm::ArrayRef<Subscript> leading, HostRange hull) const {
    std::optional<FoundMapping> found = mappingAt(hull.begin);
    if (!found)
      return false;
    const MappingInfo &mapping = found->info;
    SectionText mapped = SectionText::ofC(mapping.name);
    bool isSameVariable = mapped.variable == text_.variable;
    if (isSameVariable && (mapped.leading.size() < leading.size() || mapped.dimensions.empty()))
      return false;
    uint64_t rowsBefore = leading.back().lower.value_or(1);
    uint64_t leastShift = llvm::SaturatingMultiply(rowsBefore, uint64_t{hull.end - base_});
    if (!isSameVariable && mapping.range.end > hull.end &&
        mapping.range.end - hull.end >= leastShift)
      return false;
    // The rows of an array that are mapped one by one all have the array for their base.
    std::optional<FoundMapping> next =
        findMapping_(HostRange::ofSize(mapping.range.end, kLargestObject));
    return !next || next->info.base != base_;
  }

  /// `p[i:1][0:n:2]` has the same records whether `p` holds rows or pointers to them.
  bool holdsRowPointers(HostRange hull, const SectionRecord &record) const {
    auto indexOf = [&](const StrideRecord &dimension) {
      return record.offsetsAreBytes ? dimension.offset / std::max<uint64_t>(dimension.stride, 1)
                                    : dimension.offset;
    };
    HostAddress cell = base_ + indexOf(record.dimensions.front()) * sizeof(void *);
    if (std::optional<FoundMapping> found = mappingAt(hull.begin)) {
      // Structs have attached pointers too.
      if (record.elementSize > sizeof(void *) && found->info.range.contains(hull))
        return false;
      std::optional<FoundMapping> cells = findMapping_({base_, cell + sizeof(void *)});
      return cells && cells->hasAttachedPointers;
    }
    uint64_t intoRow = record.dimensions.back().offset;
    intoRow *= record.offsetsAreBytes ? 1 : record.elementSize;
    return llvm::any_of(std::array{base_, cell}, [&](HostAddress each) {
      std::optional<HostAddress> row = peek<HostAddress>(each);
      return row && mappingAt(*row + intoRow);
    });
  }

  const MapArguments &arguments_;
  const uint32_t index_;
  const MappingFinder findMapping_;
  const void *const caller_;
  const SectionText text_;
  HostAddress base_;
};

} // namespace

std::optional<StridedSection> StridedSection::at(HostAddress first, Grid grid) {
  std::optional<size_t> extent = grid.destinationExtent();
  if (!extent || *extent > cpu::kEndOfUserAddresses || HostRange::ofSize(first, *extent).wraps())
    return std::nullopt;
  if (grid.empty())
    return StridedSection();
  return StridedSection{HostRange::ofSize(first, *extent), std::move(grid)};
}

Expected<StridedSection> decodeStrided(const Construct &construct, uint32_t index,
                                       MappingFinder findMapping) {
  return StridedEntry(construct, index, findMapping).decode();
}

Error refuseStrided(const char *name, const char *why, const char *remedy) {
  return makeError(
      {ErrorCode::InvalidArgument,
       format("cannot update the strided section of {0}: {1}", describeVariable(name), why),
       {remedy}});
}

} // namespace ferry

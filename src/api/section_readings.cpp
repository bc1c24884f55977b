#include "api/section_readings.h"

#include "llvm/Support/MathExtras.h"

namespace ferry {
namespace {

class ReadingSearch {
public:
  ReadingSearch(const SectionRecord &record, SectionReadings &readings)
      : record_(record), readings_(readings), units_(record.dimensions.size()) {}

  bool run() {
    units_.back() = record_.elementSize;
    chooseUnitsOutside(units_.size() - 1, true);
    return effort_ <= kMostEffort;
  }

private:
  /// Enough to factor the stride of any real array.
  static constexpr uint64_t kMostEffort = 1 << 20;
  static constexpr uint64_t kEffortOfReading = 256;

  /// The compiler has worked out this dimension's count, and has rounded it down.
  bool hasRoundedCount(size_t index) const {
    return index != 0 && index < record_.spelling.size() && record_.spelling[index].omitsLength &&
           record_.spelling[index].step != 1 && record_.dimensions[index].stride != 0;
  }

  /// Whether the result depends on the unit of this dimension or of one further out.
  bool unitsMatterFrom(size_t index) const {
    bool hasIndices = !record_.offsetsAreBytes && !record_.startsAtOrigin;
    for (size_t each = 0; each <= index; ++each)
      if ((hasIndices && record_.dimensions[each].offset != 0) || hasRoundedCount(each + 1))
        return true;
    return false;
  }

  /// Without a name, these two forms are far more common than what shares their records: a
  /// subscript, and a long, thin strip such as a column of a halo.
  bool isPresumedPlain(size_t index) const {
    constexpr uint64_t kSlenderness = 8;
    const StrideRecord &outer = record_.dimensions[index];
    const StrideRecord &inner = record_.dimensions[index + 1];
    // Without a step, the stride is the size of an element, and divides the stride further out.
    if (index != 0 && outer.stride != 0 && record_.dimensions[index - 1].stride % outer.stride != 0)
      return false;
    uint64_t width = llvm::SaturatingMultiply(inner.count, inner.stride);
    return outer.count == 1 ||
           (outer.count >= kSlenderness && width <= outer.stride / kSlenderness);
  }

  std::optional<uint64_t> knownStep(size_t index) const {
    if (record_.spelling.empty())
      return isPresumedPlain(index) ? std::optional<uint64_t>(1) : std::nullopt;
    const Subscript &spelled = record_.spelling[index];
    // In C++, `[i: :step]` is printed like the subscript `[scope::name]`.
    bool isMisread = !spelled.isSection && record_.dimensions[index].count != 1;
    return isMisread || spelled.step == 0 ? std::nullopt : spelled.step;
  }

  uint64_t startOf(size_t index) const {
    uint64_t offset = record_.dimensions[index].offset;
    return record_.offsetsAreBytes ? offset : offset * units_[index];
  }

  /// The bytes of a row that lie from the dimension's lower bound on.
  uint64_t restOfRow(size_t index, uint64_t row) const {
    return row - std::min(row, startOf(index));
  }

  bool endsWithin(size_t index, uint64_t row) const {
    const StrideRecord &dimension = record_.dimensions[index];
    return dimension.count == 0 ||
           restOfRow(index, row) > llvm::SaturatingMultiply(dimension.count - 1, dimension.stride);
  }

  /// Whether dimension `inner` can lie in rows of that many bytes.
  bool fitsRow(size_t inner, uint64_t row) const {
    const StrideRecord &dimension = record_.dimensions[inner];
    if (units_[inner] == 0 || row % units_[inner] != 0 ||
        (record_.offsetsAreBytes && record_.dimensions[inner - 1].offset % row != 0))
      return false;
    if (hasRoundedCount(inner))
      return dimension.count == restOfRow(inner, row) / dimension.stride;
    return endsWithin(inner, row);
  }

  // NOLINTBEGIN(misc-no-recursion): one level for each dimension.
  void chooseUnitsOutside(size_t inner, bool isPlain) {
    if (inner == 0 || !unitsMatterFrom(inner - 1))
      return addReading(isPlain);
    size_t index = inner - 1;
    uint64_t stride = record_.dimensions[index].stride;
    auto take = [&](uint64_t step, bool staysPlain) {
      units_[index] = stride / step;
      chooseUnitsOutside(index, staysPlain);
    };
    if (std::optional<uint64_t> step = knownStep(index))
      return take(*step, isPlain);

    auto guess = [&](uint64_t step) {
      // A program may run past the end of a row on purpose, so that only rules out steps.
      if (step == 1 ? record_.spelling.empty() || fitsRow(inner, stride)
                    : fitsRow(inner, stride / step))
        take(step, isPlain && step == 1);
    };
    // A step at least halves the row, which most sections are too wide for.
    if (stride != 0 && !hasRoundedCount(inner) && !endsWithin(inner, stride / 2))
      return guess(1);
    for (uint64_t step = 1; step <= stride / step && ++effort_ <= kMostEffort; ++step) {
      if (stride % step != 0)
        continue;
      guess(step);
      if (step != stride / step)
        guess(stride / step);
    }
  }
  // NOLINTEND(misc-no-recursion)

  void addReading(bool isPlain) {
    effort_ += kEffortOfReading;
    Grid grid(record_.elementSize);
    HostAddress first = record_.origin;
    for (size_t index = units_.size(); index-- != 0;) {
      const StrideRecord &dimension = record_.dimensions[index];
      uint64_t count = hasRoundedCount(index)
                           ? llvm::divideCeil(restOfRow(index, units_[index - 1]), dimension.stride)
                           : dimension.count;
      grid.repeat(count, dimension.stride, dimension.stride);
      if (!record_.startsAtOrigin)
        first = first + startOf(index);
    }
    if (std::optional<StridedSection> section = StridedSection::at(first, std::move(grid)))
      readings_.emplace_back(std::move(*section), isPlain);
  }

  const SectionRecord &record_;
  SectionReadings &readings_;
  llvm::SmallVector<uint64_t, 4> units_;
  uint64_t effort_ = 0;
};

} // namespace

bool listReadings(const SectionRecord &record, SectionReadings &readings) {
  return ReadingSearch(record, readings).run();
}

} // namespace ferry

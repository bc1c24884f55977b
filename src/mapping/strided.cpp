#include "mapping/strided.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

namespace ferry {

void Grid::repeat(size_t count, size_t destinationStride, size_t sourceStride) {
  if (count == 0 || empty()) {
    pieceSize_ = 0;
    dimensions_.clear();
  } else if (count == 1 || (destinationStride == 0 && sourceStride == 0)) {
    return;
  } else if (dimensions_.empty() && destinationStride == pieceSize_ && sourceStride == pieceSize_) {
    pieceSize_ = llvm::SaturatingMultiply(pieceSize_, count);
  } else {
    dimensions_.push_back({count, destinationStride, sourceStride});
  }
}

std::optional<size_t> Grid::destinationExtent() const {
  size_t extent = pieceSize_;
  for (const Dimension &dimension : dimensions_)
    extent = llvm::SaturatingMultiplyAdd(dimension.count - 1, dimension.destinationStride, extent);
  return extent > SIZE_MAX / 2 ? std::nullopt : std::optional(extent);
}

Error Grid::forEachRows(llvm::function_ref<Error(size_t, size_t, const Rows &)> visit) const {
  if (empty())
    return Error::success();
  llvm::ArrayRef<Dimension> outer = dimensions_;
  Rows rows{pieceSize_, 1, pieceSize_, pieceSize_};
  if (!outer.empty() && std::min(outer[0].destinationStride, outer[0].sourceStride) >= pieceSize_) {
    rows = {pieceSize_, outer[0].count, outer[0].destinationStride, outer[0].sourceStride};
    outer = outer.drop_front();
  }
  llvm::SmallVector<size_t, 4> position(outer.size());
  size_t destination = 0;
  size_t source = 0;
  while (true) {
    FERRY_TRY(visit(destination, source, rows));
    size_t level = 0;
    for (; level < outer.size() && ++position[level] == outer[level].count; ++level) {
      destination -= (outer[level].count - 1) * outer[level].destinationStride;
      source -= (outer[level].count - 1) * outer[level].sourceStride;
      position[level] = 0;
    }
    if (level == outer.size())
      return Error::success();
    destination += outer[level].destinationStride;
    source += outer[level].sourceStride;
  }
}

} // namespace ferry

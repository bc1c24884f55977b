// Finds and saves the device memory that one launch can reach.
#pragma once

#include "observers/record/folder.h"
#include "plugins/common/blocking_copier.h"

#include <map>
#include <set>

namespace ferry::record {

/// The live blocks of all devices. They have no pieces here.
class Blocks {
public:
  void add(Memory block) { byBegin_[block.range.begin] = std::move(block); }
  void remove(DeviceAddress begin) { byBegin_.erase(begin); }
  /// `base` leads to the block around `section`, which may be yet to come.
  void noteBase(DeviceAddress section, DeviceAddress base);
  void forgetBases(DeviceRange sections);

  /// The block that a pointer lies in or ends, and each whose base it is.
  llvm::SmallVector<const Memory *, 2> ledToBy(DeviceAddress pointer) const;
  std::vector<DeviceAddress> basesOf(DeviceRange block) const;
  const auto &all() const { return byBegin_; }

private:
  using Pairs = std::set<std::pair<DeviceAddress, DeviceAddress>>;

  const Memory *around(DeviceAddress pointer) const;

  std::map<DeviceAddress, Memory> byBegin_;
  Pairs sectionsAndBases_, basesAndSections_;
};

class Snapshot {
public:
  Snapshot(const Folder &folder, Device &device, Record &record)
      : folder_(folder), device_(device), copier_(device), record_(record) {}

  /// Saves the image, its variables, and all that they, the arguments and `mapped` lead to. The
  /// record is whole then, with the results that no change would give.
  Error saveBefore(Image &image, llvm::StringRef imageBytes, const Blocks &blocks,
                   llvm::ArrayRef<DeviceAddress> mapped);
  Error saveAfter();

private:
  void addVariables(Image &image, llvm::StringRef imageBytes, const Blocks &blocks);
  void follow(uint64_t word, const Blocks &blocks, const std::string &holder);
  Expected<Pieces> save(DeviceRange range, llvm::function_ref<void(uint64_t)> visitWord);

  const Folder &folder_;
  Device &device_;
  BlockingCopier copier_;
  Record &record_;
  std::map<DeviceAddress, Memory> reached_;
  std::vector<Memory *> unsaved_;
  size_t probesLeft_ = 4096;
};

} // namespace ferry::record

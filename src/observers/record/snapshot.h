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
  void add(Memory block);
  void remove(DeviceAddress begin);
  /// For the block that begins at `begin`, which may be yet to come.
  void noteBase(DeviceAddress begin, DeviceAddress base);

  /// The block that a pointer leads to, or null.
  const Memory *find(DeviceAddress pointer) const;
  const auto &all() const { return byBegin_; }

private:
  std::map<DeviceAddress, Memory> byBegin_;
  std::map<DeviceAddress, DeviceAddress> baseByBegin_;
  /// Two sections may have the same base.
  std::set<std::pair<DeviceAddress, DeviceAddress>> basesAndBegins_;
};

class Snapshot {
public:
  Snapshot(const Folder &folder, Device &device, Record &record)
      : folder_(folder), isInProcess_(device.properties().isInProcess), copier_(device),
        record_(record) {}

  /// Saves the image, its variables, and all that they, the arguments and `mapped` lead to.
  Error saveBefore(Image &image, llvm::StringRef imageBytes, const Blocks &blocks,
                   llvm::ArrayRef<DeviceAddress> mapped);
  Error saveAfter();

private:
  void addVariables(Image &image, llvm::StringRef imageBytes, const Blocks &blocks);
  void follow(uint64_t word, const Blocks &blocks, const std::string &holder);
  Expected<Pieces> save(DeviceRange range, llvm::function_ref<void(uint64_t)> visitWord);

  const Folder &folder_;
  const bool isInProcess_;
  BlockingCopier copier_;
  Record &record_;
  std::map<DeviceAddress, Memory> reached_;
  std::vector<Memory *> unsaved_;
  size_t probesLeft_ = 4096;
};

} // namespace ferry::record

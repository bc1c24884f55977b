// Compiled images, kept in a folder that only this user can write to.
//
// Any number of processes may use the folder at once. An entry appears by a rename, and carries a
// digest of its key and contents, so a reader sees all of it or takes it for missing. The entries
// used longest ago go when the folder is over its limit. A cache that fails only costs time.
#pragma once

#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>

namespace ferry {

class JitCache {
public:
  /// The user's cache. Nothing if it is turned off, or (with a warning) cannot be used.
  static std::optional<JitCache> ofUser();
  /// Makes `folder` if need be. Fails if anyone else could put code in it.
  static Expected<JitCache> open(const std::string &folder, uint64_t limit);

  /// A file name that stands for all of `parts`.
  static std::string keyOf(llvm::ArrayRef<llvm::StringRef> parts);

  std::optional<std::string> find(const std::string &key) const;
  /// Runs `make` and stores its result, unless another process gets there first.
  Expected<std::string> findOrMake(const std::string &key,
                                   llvm::function_ref<Expected<std::string>()> make) const;

private:
  JitCache(std::string folder, uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}

  std::string pathOf(const std::string &key) const;
  std::error_code store(const std::string &key, llvm::StringRef image) const;
  void shrink() const;

  std::string folder_;
  uint64_t limit_;
};

} // namespace ferry

#include "plugins/common/jit/jit_cache.h"
#include "plugins/common/jit/jit_tools.h"

#include <filesystem>
#include <gtest/gtest.h>

namespace ferry {
namespace {

namespace files = std::filesystem;
using llvm::cantFail;

class Cache : public testing::Test {
protected:
  void TearDown() override { files::remove_all(root); }

  /// Whether the image had to be made.
  bool makes(const std::string &name) {
    bool isMade = false;
    std::string image = name + std::string(1000, '.');
    auto make = [&] {
      isMade = true;
      return image;
    };
    EXPECT_EQ(cantFail(cache.findOrMake(JitCache::keyOf({name}), make)), image);
    return isMade;
  }
  std::string pathOf(const std::string &name) const {
    return folder + '/' + JitCache::keyOf({name}) + ".ferry-jit";
  }

  std::string root = testing::TempDir() + "ferry-cache-" + std::to_string(getpid());
  std::string folder = root + "/a b/jit";
  JitCache cache = cantFail(JitCache::open(folder, 2500));
};

TEST_F(Cache, KeysTellPartsApart) {
  EXPECT_NE(JitCache::keyOf({"ab", "c"}), JitCache::keyOf({"a", "bc"}));
}

TEST_F(Cache, DamagedEntriesAreMadeAgain) {
  ASSERT_TRUE(makes("a") && makes("b"));
  std::string good = cantFail(readWholeFile(pathOf("a")));
  for (const std::string &bad :
       {std::string(), good.substr(0, 500), good + "x",
        good.substr(0, 900) + "!" + good.substr(901), cantFail(readWholeFile(pathOf("b")))}) {
    cantFail(writeWholeFile(pathOf("a"), bad));
    EXPECT_TRUE(makes("a"));
    EXPECT_FALSE(makes("a"));
  }
}

TEST_F(Cache, FailuresAreNotKept) {
  auto fail = []() -> Expected<std::string> { return makeError(ErrorCode::InvalidImage, "no"); };
  EXPECT_TRUE(llvm::errorToBool(cache.findOrMake(JitCache::keyOf({"a"}), fail).takeError()));
  EXPECT_TRUE(makes("a"));
}

TEST_F(Cache, OnlyItsOwnLeastRecentlyUsedEntriesGo) {
  cantFail(writeWholeFile(folder + "/thesis.tex", std::string(9000, 'x')));
  ASSERT_TRUE(makes("a") && makes("b"));
  auto now = files::last_write_time(pathOf("b"));
  files::last_write_time(pathOf("a"), now - std::chrono::hours(2));
  files::last_write_time(pathOf("b"), now - std::chrono::hours(1));
  EXPECT_FALSE(makes("a"));
  EXPECT_TRUE(makes("c"));
  EXPECT_TRUE(files::exists(pathOf("a")) && files::exists(pathOf("c")));
  EXPECT_FALSE(files::exists(pathOf("b")));
  EXPECT_TRUE(files::exists(folder + "/thesis.tex"));
}

TEST_F(Cache, NothingThatOthersCanWriteIsTrusted) {
  EXPECT_EQ(files::status(folder).permissions(), files::perms::owner_all);
  ASSERT_TRUE(makes("a"));
  files::permissions(pathOf("a"), files::perms::others_write, files::perm_options::add);
  EXPECT_TRUE(makes("a"));
  files::permissions(folder, files::perms::group_write, files::perm_options::add);
  EXPECT_EQ(takeFailure(JitCache::open(folder, 1).takeError()).message,
            "other users can write to '" + folder + "'");
}

} // namespace
} // namespace ferry

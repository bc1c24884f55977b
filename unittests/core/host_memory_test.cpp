// The gauge of the host's free memory, on made-up files of /proc and /sys.
#include "plugins/common/host_memory.h"

#include "llvm/Support/FileSystem.h"

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>

namespace ferry::test {
namespace {

class HostMemory : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("ferry-gauge", root));
    write("/proc/meminfo", "MemTotal:  900 kB\nMemAvailable:     500 kB\nCommitLimit: 300 kB\n"
                           "Committed_AS: 100 kB\n");
  }
  void TearDown() override { std::filesystem::remove_all(root.c_str()); }

  void write(const std::string &name, const std::string &text) {
    std::filesystem::path path = root.c_str() + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  uint64_t freeBytes() { return HostMemoryGauge(root.c_str()).freeBytes(); }

  llvm::SmallString<128> root;
};

TEST_F(HostMemory, IsWhatTheMachineHasOrWillCommit) {
  EXPECT_EQ(freeBytes(), 500U * 1024);
  write("/proc/sys/vm/overcommit_memory", "2\n");
  EXPECT_EQ(freeBytes(), 200U * 1024);
}

TEST_F(HostMemory, FollowsTheTightestGroupOfVersion2) {
  write("/proc/self/cgroup", "0::/job/step\n");
  write("/proc/self/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda rw\n"
                                "2 1 0:2 / /groups rw shared:4 - cgroup2 cgroup2 rw\n");
  write("/groups/job/step/memory.max", "max\n");
  write("/groups/job/step/memory.current", "1000\n");
  write("/groups/job/memory.max", "9000\n");
  write("/groups/job/memory.current", "5000\n");
  write("/groups/job/memory.stat", "anon 4700\ninactive_file 200\nactive_file 100\n");
  HostMemoryGauge gauge(root.c_str());
  EXPECT_EQ(gauge.freeBytes(), 4300U);
  write("/groups/job/step/memory.high", "3000\n");
  EXPECT_EQ(gauge.freeBytes(), 2000U);
  write("/groups/job/memory.current", "9900\n");
  EXPECT_EQ(gauge.freeBytes(), 0U);
}

TEST_F(HostMemory, FindsAGroupOfVersion1InsideAContainer) {
  write("/proc/self/cgroup", "5:cpu:/other\n4:hugetlb,memory:/box/task\n0::/\n");
  write("/proc/self/mountinfo", "2 1 0:2 / /cpu rw - cgroup cgroup rw,cpu\n"
                                "3 1 0:3 /box /memory rw - cgroup cgroup rw,hugetlb,memory\n");
  write("/memory/task/memory.limit_in_bytes", "9223372036854771712\n");
  write("/memory/memory.limit_in_bytes", "8000\n");
  write("/memory/memory.usage_in_bytes", "6000\n");
  write("/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n");
  EXPECT_EQ(freeBytes(), 2500U);
}

TEST_F(HostMemory, IsUnboundedWithoutProc) {
  std::filesystem::remove_all(root.c_str());
  EXPECT_GT(freeBytes(), uint64_t{1} << 60);
}

} // namespace
} // namespace ferry::test

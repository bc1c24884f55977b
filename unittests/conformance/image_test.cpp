#include "unittests/conformance/fixture.h"

#include <thread>

namespace ferry {
namespace {

class Images : public Conformance {
protected:
  static constexpr Dimensions kOne{1, 1, 1};

  void SetUp() override {
    Conformance::SetUp();
    image = open();
    ASSERT_OK(image->load());
    out = allocate(6 * sizeof(uint64_t));
  }

  std::unique_ptr<Image> open() {
    std::string temporary = imageBytes.str();
    ImageTarget target = valueOf(identifyImage(temporary));
    EXPECT_OK(device.checkImage(target));
    return valueOf(device.openImage(target, {.deviceNumber = 2, .deviceCount = 7}));
  }

  Kernel &kernel(const char *name) { return *valueOf(image->findKernel(name)); }

  template <typename Arguments> static Launch plain(const Arguments &arguments) {
    return {.abi = KernelAbi::Plain,
            .packed = {reinterpret_cast<const std::byte *>(&arguments), sizeof arguments},
            .teams = kOne,
            .threads = kOne};
  }

  /// Runs an OpenMP kernel. Returns its launch environment's address, then that many of its words.
  std::vector<uint64_t> environmentOf(const char *name, Launch launch, uint64_t count) {
    std::array<uint64_t, 2> words{out.value(), count};
    launch.words = words;
    EXPECT_OK(queue->launch(kernel(name), launch));
    words = {};
    EXPECT_EQ(read<uint64_t>(out, 1)[0], count);
    return read<uint64_t>(out + sizeof(uint64_t), count + 1);
  }

  std::unique_ptr<Image> image;
  DeviceAddress out;
};

TEST_F(Images, UnknownNamesAndForeignImagesAreRefused) {
  EXPECT_EQ(codeOf(image->findKernel("absent").takeError()), ErrorCode::NotFound);
  EXPECT_EQ(codeOf(image->findGlobal("absent").takeError()), ErrorCode::NotFound);
  ImageTarget foreign{isGpu() ? DeviceKind::Host : DeviceKind::Cuda, "other", false, imageBytes};
  EXPECT_NE(codeOf(device.checkImage(foreign)), std::nullopt);
}

TEST_F(Images, ADamagedImageFailsToLoadEveryTime) {
  ImageTarget cut = valueOf(identifyImage(imageBytes.take_front(200)));
  Expected<std::unique_ptr<Image>> damaged = device.openImage(cut, {});
  for (int attempt = 0; attempt < 2 && damaged; ++attempt)
    EXPECT_EQ(codeOf((*damaged)->load()), ErrorCode::InvalidImage);
  if (!damaged) {
    EXPECT_EQ(codeOf(damaged.takeError()), ErrorCode::InvalidImage);
  }
}

TEST_F(Images, EachCopyLoadsOnceAndHasItsOwnGlobals) {
  std::unique_ptr<Image> second = open();
  std::thread rival([&] { EXPECT_OK(second->load()); });
  EXPECT_OK(second->load());
  rival.join();
  DeviceRange counter = valueOf(image->findGlobal("counter"));
  EXPECT_EQ(counter.size(), sizeof(int64_t));
  int64_t value = 5;
  ASSERT_OK(queue->upload(counter.begin, HostAddress(&value), sizeof value, HostMemory::Settled));
  ASSERT_OK(queue->launch(kernel("readCounter"), plain(out)));
  EXPECT_EQ(read<int64_t>(out, 1)[0], 5);
  ASSERT_OK(queue->launch(*valueOf(second->findKernel("readCounter")), plain(out)));
  EXPECT_EQ(read<int64_t>(out, 1)[0], 100);
}

TEST_F(Images, PlainArgumentsArePackedOrPointedTo) {
  struct {
    DeviceAddress out;
    int32_t value; // Padding follows.
  } arguments{out, -7};
  ASSERT_OK(
      queue->launch(kernel("nothing"), {.abi = KernelAbi::Plain, .teams = kOne, .threads = kOne}));
  ASSERT_OK(queue->launch(kernel("store"), plain(arguments)));
  arguments = {out + 8, 9};
  std::array<void *, 2> pointers{&arguments.out, &arguments.value};
  ASSERT_OK(queue->launch(
      kernel("storePointed"),
      {.abi = KernelAbi::Plain, .pointers = pointers, .teams = kOne, .threads = kOne}));
  arguments = {};
  EXPECT_EQ(read<int64_t>(out, 2), (std::vector<int64_t>{-7, 9}));
  EXPECT_GE(valueOf(device.bestTeamSize(kernel("store"), 0)), 1U);
}

TEST_F(Images, OpenMpArgumentsArriveInBothOrders) {
  uint64_t first = environmentOf("first", {}, 0)[0];
  uint64_t last = environmentOf("last", {.abi = KernelAbi::EnvironmentLast}, 0)[0];
  if (isGpu()) {
    EXPECT_EQ(first, UINT64_MAX);
    EXPECT_EQ(last, UINT64_MAX);
  }
}

class GpuImages : public Images {
protected:
  void SetUp() override {
    if (!isGpu())
      GTEST_SKIP() << "a CPU kernel has no geometry, environments or shared memory";
    Images::SetUp();
  }

  /// Succeeds only if all of the range is the device's memory.
  void expectWritable(uint64_t address, size_t size) {
    EXPECT_OK(queue->fill(DeviceRange::ofSize(DeviceAddress(address), size), std::byte{1}));
    EXPECT_EQ(read(DeviceAddress(address + size - 1), 1)[0], std::byte{1});
  }

  void faultAndExit();
};

TEST_F(GpuImages, TheDeviceEnvironmentHasOpenMpNumbersAndTheCallTable) {
  std::array<IndirectFunction, 2> functions{
      {{HostAddress(16), DeviceAddress(1)}, {HostAddress(32), DeviceAddress(2)}}};
  ASSERT_OK(image->setIndirectFunctions(functions));
  auto words = read<uint64_t>(valueOf(image->findGlobal("__omp_rtl_device_environment")).begin, 6);
  EXPECT_EQ(words[0], uint64_t{7} << 32);
  EXPECT_EQ(words[1], 2U);
  EXPECT_GT(words[2], 0U);
  EXPECT_EQ(read<uint64_t>(DeviceAddress(words[3]), 4), (std::vector<uint64_t>{16, 1, 32, 2}));
  EXPECT_EQ(words[4], 2U);
  EXPECT_GE(words[5], device.properties().computeUnits);
}

TEST_F(GpuImages, EachQueueKeepsOneReductionEnvironment) {
  auto words = environmentOf("reduceFirst", {}, 2);
  EXPECT_EQ(words[1], 0U);
  expectWritable(words[2], size_t{8} * 1024);
  EXPECT_EQ(environmentOf("reduceFirst", {}, 2), words);

  std::unique_ptr<Queue> firstQueue = std::exchange(queue, valueOf(device.createQueue()));
  auto others = environmentOf("reduceFirst", {}, 2);
  EXPECT_NE(others[0], words[0]);
  EXPECT_NE(others[2], words[2]);
}

TEST_F(GpuImages, Clang23ReductionsHaveASlotForEachTeam) {
  for (uint32_t teams : {3, 20000, 5}) {
    auto words =
        environmentOf("reduceLast", {.abi = KernelAbi::EnvironmentLast, .teams = {teams, 1, 1}}, 4);
    expectWritable(words[1], size_t{24} * teams);
    EXPECT_EQ(words[2] | words[3] | words[4], 0U);
    EXPECT_EQ(environmentOf("reduceFirst", {}, 2)[1], 0U); // The other layout in between.
  }
}

TEST_F(GpuImages, SharedMemoryFitsOrFallsBack) {
  auto all = static_cast<uint32_t>(device.properties().groupMemoryBytes);
  Launch launch{.abi = KernelAbi::EnvironmentLast, .teams = {3, 1, 1}, .groupMemory = all};
  auto words = environmentOf("last", launch, 4);
  EXPECT_EQ(words[3], uint64_t{all} << 32);
  EXPECT_EQ(words[2] | words[4], 0U);

  launch.groupMemory = all + 8;
  EXPECT_EQ(codeOf(queue->launch(kernel("last"), launch)), ErrorCode::InvalidArgument);
  launch.groupMemoryFallback = GroupMemoryFallback::Null;
  words = environmentOf("last", launch, 4);
  EXPECT_EQ(words[2] | words[3], 0U);
  EXPECT_EQ(words[4], 1U);
  launch.groupMemoryFallback = GroupMemoryFallback::GlobalMemory;
  words = environmentOf("last", launch, 4);
  expectWritable(words[2], size_t{3} * launch.groupMemory);
  EXPECT_EQ(words[3], uint64_t{launch.groupMemory} << 32);
  EXPECT_EQ(words[4], 2U);
}

TEST_F(GpuImages, AnImpossibleLaunchIsRefusedAndHarmsNothing) {
  Launch launch = plain(out);
  launch.threads = {device.properties().maxThreadsPerTeam, 2, 1};
  EXPECT_EQ(codeOf(queue->launch(kernel("readCounter"), launch)), ErrorCode::InvalidArgument);
  launch.threads = {4, 3, 2};
  launch.teams = {2, 0, 1};
  EXPECT_EQ(codeOf(queue->launch(kernel("readCounter"), launch)), ErrorCode::InvalidArgument);
  launch.teams = {2, 3, 4};
  EXPECT_EQ(codeOf(queue->launch(kernel("store"), launch)), ErrorCode::InvalidArgument);
  ASSERT_OK(queue->launch(kernel("readCounter"), launch));
  EXPECT_EQ(read<int64_t>(out, 1)[0], 100);
}

void GpuImages::faultAndExit() {
  DeviceAddress nowhere(8);
  Launch launch = plain(nowhere);
  launch.location = ";/src/solver.c;relax;42;3;;";
  auto block = DeviceRange::ofSize(valueOf(device.allocateRaw(MemoryKind::Device, 64)), 64);
  Error launched = queue->launch(kernel("fault"), launch);
  llvm::errs() << takeFailure(firstFailure(std::move(launched), queue->wait())).text() << "\n";
  bool staysLost = codeOf(queue->wait()) == ErrorCode::DeviceLost &&
                   codeOf(device.start()) == ErrorCode::DeviceLost &&
                   !codeOf(device.freeRaw(MemoryKind::Device, block));
  queue.reset();
  image.reset();
  _exit(staysLost ? 0 : 1);
}

TEST_F(GpuImages, AFaultNamesTheKernelAndLosesTheDevice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // A forked child has no GPU.
  EXPECT_EXIT(faultAndExit(), testing::ExitedWithCode(0),
              "faulted.*kernel in flight: fault, at solver.c:42:3 in relax");
}

} // namespace
} // namespace ferry

#include "plugins/host/plugin.h"

#include "llvm/Object/ELF.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <sys/resource.h>
#include <thread>

namespace ferry::host {
namespace {

using llvm::cantFail;

std::string contentsOf(const char *path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

Expected<std::unique_ptr<Image>> openOn(int device, llvm::StringRef bytes) {
  return plugin().devices()[device]->openImage({DeviceKind::Host, "x86_64", false, bytes},
                                               {device + 2, 6});
}

std::unique_ptr<Image> loadSample(int device) {
  std::unique_ptr<Image> image = cantFail(openOn(device, contentsOf(SAMPLE_IMAGE)));
  cantFail(image->load());
  return image;
}

void launch(Image &image, const char *kernel, const Launch &request) {
  cantFail(cantFail(plugin().devices()[0]->createQueue())
               ->launch(*cantFail(image.findKernel(kernel)), request));
}

void launchWith(Image &image, const char *kernel, void *argument) {
  auto *bytes = reinterpret_cast<const std::byte *>(&argument);
  launch(image, kernel, {.abi = KernelAbi::Plain, .packed = {bytes, sizeof argument}});
}

int countOn(Image &image) {
  int result = 0;
  launchWith(image, "count", &result);
  return result;
}

int &variableOf(Image &image, const char *name) {
  return *cantFail(image.findGlobal(name)).begin.pointer<int>();
}

auto openDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST(HostImage, EachCopyHasItsOwnVariables) {
  std::unique_ptr<Image> first = loadSample(0);
  std::unique_ptr<Image> second = loadSample(1);
  EXPECT_EQ(countOn(*first), 42);
  EXPECT_EQ(countOn(*first), 43);
  variableOf(*second, "opterr") = 10;
  EXPECT_EQ(countOn(*second), 11);
  EXPECT_EQ(variableOf(*first, "constant")++, 7);
  EXPECT_EQ(variableOf(*second, "constant"), 7);
  EXPECT_EQ(takeFailure(first->findKernel("opterr").takeError()).code, ErrorCode::NotFound);
  EXPECT_EQ(takeFailure(first->findGlobal("absent").takeError()).code, ErrorCode::NotFound);
}

TEST(HostImage, KnowsItsDeviceInConstructorsAndOnAnyThread) {
  std::unique_ptr<Image> image = loadSample(3);
  std::array<int, 2> numbers{};
  launchWith(*image, "identify", numbers.data());
  EXPECT_EQ(numbers, (std::array{5, 6}));
  EXPECT_EQ(variableOf(*image, "numberInConstructor"), 5);
}

TEST(HostImage, RacingLoadsMakeOneCopyAndLeaveNothing) {
  auto descriptors = openDescriptors();
  for (int round = 0; round < 20; ++round) {
    std::unique_ptr<Image> image = cantFail(openOn(0, contentsOf(SAMPLE_IMAGE)));
    std::vector<std::jthread> loaders(4);
    for (std::jthread &loader : loaders)
      loader = std::jthread([&] { cantFail(image->load()); });
    loaders.clear();
    EXPECT_EQ(countOn(*image), 42);
    EXPECT_EQ(openDescriptors(), descriptors + 1);
  }
  EXPECT_EQ(openDescriptors(), descriptors);
  EXPECT_EQ(contentsOf("/proc/self/maps").find("ferry-image"), std::string::npos);
}

TEST(HostImage, MoreImagesThanDescriptorsLeaveMostToTheProgram) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit scarce{64, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &scarce), 0);
  auto descriptors = openDescriptors();
  std::vector<std::unique_ptr<Image>> images(100);
  for (std::unique_ptr<Image> &image : images)
    image = loadSample(0);
  EXPECT_EQ(countOn(*images.back()), 42);
  EXPECT_LE(openDescriptors(), descriptors + 16);
  setrlimit(RLIMIT_NOFILE, &before);
}

TEST(HostImage, RefusesWhatTheLoaderCannotUse) {
  std::string bytes = contentsOf(SAMPLE_IMAGE);
  EXPECT_EQ(takeFailure(openOn(0, bytes.substr(0, bytes.size() / 2)).takeError()).code,
            ErrorCode::InvalidImage);
  bytes.replace(bytes.find("omp_get_device_num"), 3, "pmo");
  Failure failure = takeFailure(cantFail(openOn(0, bytes))->load());
  EXPECT_NE(failure.message.find("undefined symbol: pmo_get_device_num"), std::string::npos);
}

TEST(HostImage, RefusesDamagedSymbolTables) {
  using namespace llvm::ELF;
  auto refuses = [](uint32_t sectionType, size_t offset) {
    std::string bytes = contentsOf(SAMPLE_IMAGE);
    auto file = cantFail(llvm::object::ELF64LEFile::create(bytes));
    for (const auto &section : cantFail(file.sections()))
      if (section.sh_type == sectionType)
        bytes.replace(section.sh_offset + std::min(offset, section.sh_size - sizeof(Elf64_Sym)), 4,
                      "\xff\xff\xff\x7f");
    Expected<std::unique_ptr<Image>> image = openOn(0, bytes);
    return !image && takeFailure(image.takeError()).code == ErrorCode::InvalidImage;
  };
  constexpr size_t kBucketCount = 0, kFilterSize = 8, kLastSymbolsName = SIZE_MAX;
  EXPECT_TRUE(refuses(SHT_GNU_HASH, kBucketCount));
  EXPECT_TRUE(refuses(SHT_GNU_HASH, kFilterSize));
  EXPECT_TRUE(refuses(SHT_DYNSYM, kLastSymbolsName));
}

TEST(HostImage, BoundImportIsNotOneOfItsSymbols) {
  std::unique_ptr<Image> image = loadSample(0);
  EXPECT_EQ(takeFailure(image->findKernel("omp_get_device_num").takeError()).code,
            ErrorCode::NotFound);
  EXPECT_EQ(takeFailure(image->findGlobal("omp_get_device_num").takeError()).code,
            ErrorCode::NotFound);
}

TEST(HostImage, LoadsAfterTheThreadThatOpenedItHasEnded) {
  std::unique_ptr<Image> image;
  std::thread([&] { image = cantFail(openOn(0, contentsOf(SAMPLE_IMAGE))); }).join();
  cantFail(image->load());
  EXPECT_EQ(countOn(*image), 42);
}

TEST(HostKernel, TakesAnyNumberOfWords) {
  std::unique_ptr<Image> image = loadSample(0);
  for (uint64_t count = 0; count < 140; ++count) {
    uint64_t sum = 0;
    std::vector<uint64_t> words{reinterpret_cast<uintptr_t>(&sum), count};
    for (uint64_t position = 1; position <= count; ++position)
      words.push_back(position << 32);
    launch(*image, "weigh", {.words = words});
    EXPECT_EQ(sum, count * (count + 1) * (2 * count + 1) / 6 << 32);
  }
}

TEST(HostKernel, TakesAnArrayOfAddresses) {
  std::unique_ptr<Image> image = loadSample(0);
  int result = 0;
  std::array<uint64_t, 2> words{reinterpret_cast<uintptr_t>(&result), 8};
  launch(*image, "storeThroughAddresses", {.abi = KernelAbi::EnvironmentLast, .words = words});
  EXPECT_EQ(result, 8);
  int value = 9;
  std::array<void *, 2> pointers{words.data(), &value};
  launch(*image, "storeThroughAddresses", {.abi = KernelAbi::Plain, .pointers = pointers});
  EXPECT_EQ(result, 9);
}

TEST(HostImage, TranslatesTheFunctionsOfAllImagesOnItsDevice) {
  auto translatedBy = [](Image &image, uintptr_t function) {
    launchWith(image, "translate", &function);
    return function;
  };
  std::unique_ptr<Image> first = loadSample(0);
  std::unique_ptr<Image> second = loadSample(0);
  cantFail(first->setIndirectFunctions({{HostAddress(20), DeviceAddress(2)}}));
  cantFail(second->setIndirectFunctions(
      {{HostAddress(10), DeviceAddress(1)}, {HostAddress(30), DeviceAddress(3)}}));
  EXPECT_EQ(translatedBy(*first, 20), 2U);
  EXPECT_EQ(translatedBy(*first, 30), 3U);
  EXPECT_EQ(translatedBy(*first, 25), 25U);
  EXPECT_EQ(translatedBy(*loadSample(1), 20), 20U);
  second.reset();
  EXPECT_EQ(translatedBy(*first, 30), 30U);
  EXPECT_EQ(translatedBy(*first, 20), 2U);
}

} // namespace
} // namespace ferry::host

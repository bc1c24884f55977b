#include "plugins/common/image_target.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Bitcode/LLVMBitCodes.h"
#include "llvm/Bitstream/BitstreamWriter.h"

#include <gtest/gtest.h>

namespace ferry {
namespace {

using namespace std::string_literals;

template <typename T> std::string bytesOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

std::string elfImage(uint16_t machine, uint8_t abiVersion, uint32_t flags) {
  llvm::ELF::Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', 2, 1, 1, 0, abiVersion}};
  header.e_machine = machine;
  header.e_flags = flags;
  return bytesOf(header);
}

std::string wrapped(const std::string &image) {
  // The header, then one entry, whose last two words place the image.
  std::array<uint64_t, 9> words{0x1'AD10FF10, 72 + image.size(), 32, 40, 0, 0, 0, 72, image.size()};
  return bytesOf(words) + image;
}

std::string bitcodeImage(const std::string &triple, const std::string &cpu,
                         const std::string &features) {
  llvm::SmallVector<char> bytes;
  {
    llvm::BitstreamWriter out(bytes);
    auto characters = [](const std::string &text) {
      return std::vector<uint64_t>(text.begin(), text.end());
    };
    out.Emit(0xDEC04342, 32);
    out.EnterSubblock(llvm::bitc::MODULE_BLOCK_ID, 3);
    out.EnterSubblock(llvm::bitc::PARAMATTR_GROUP_BLOCK_ID, 3);
    out.EmitRecord(3,
                   characters("\1\1\4target-cpu\0"s + cpu + "\0\4target-features\0"s + features));
    out.ExitBlock();
    out.EmitRecord(llvm::bitc::MODULE_CODE_TRIPLE, characters(triple));
    out.ExitBlock();
  }
  return {bytes.begin(), bytes.end()};
}

std::string identify(const std::string &bytes) {
  Expected<ImageTarget> target = identifyImage(bytes);
  if (!target)
    return takeFailure(target.takeError()).code == ErrorCode::InvalidImage ? "invalid" : "?";
  return format("{0} {1}{2}", kindName(target->kind), target->architecture,
                target->isBitcode ? " bitcode" : "");
}

TEST(ImageTargetTest, CubinsOfBothLayouts) {
  EXPECT_EQ(identify(elfImage(190, 7, 0x5a055a)), "CUDA sm_90");
  EXPECT_EQ(identify(elfImage(190, 7, 0x5a0d5a)), "CUDA sm_90a");
  EXPECT_EQ(identify(elfImage(190, 8, 0x6005a04)), "CUDA sm_90");
  EXPECT_EQ(identify(elfImage(190, 8, 0x6006402)), "CUDA sm_100");
  EXPECT_EQ(identify(elfImage(190, 8, 0x600640a)), "CUDA sm_100a");
}

TEST(ImageTargetTest, AmdgpuFeaturesAreNamedOnlyWhenFixed) {
  EXPECT_EQ(identify(elfImage(224, 3, 0x53f)), "AMDGPU gfx90a");
  EXPECT_EQ(identify(elfImage(224, 4, 0x73f)), "AMDGPU gfx90a:xnack+");
  EXPECT_EQ(identify(elfImage(224, 4, 0xe4c)), "AMDGPU gfx942:sramecc+:xnack-");
  EXPECT_EQ(identify(elfImage(224, 4, 0x1000053)), "AMDGPU gfx10-3-generic");
}

TEST(ImageTargetTest, OtherForms) {
  EXPECT_EQ(identify(elfImage(llvm::ELF::EM_MIPS, 0, 0)), "invalid");
  EXPECT_EQ(identify("// x\n.version 8.0\n.target sm_80, debug\n"), "CUDA compute_80");
  EXPECT_EQ(identify(kFatBinaryMagic.str()), "CUDA fatbin");
  EXPECT_EQ(identify("some text"), "invalid");
  EXPECT_EQ(identify(bitcodeImage("nvptx64-nvidia-cuda", "sm_80", "+ptx80")), "CUDA sm_80 bitcode");
  EXPECT_EQ(identify(bitcodeImage("amdgcn-amd-amdhsa", "gfx90a", "+dpp,+xnack")),
            "AMDGPU gfx90a:xnack+ bitcode");
  EXPECT_EQ(identify(bitcodeImage("amdgcn-amd-amdhsa", "../x y", "")), "invalid");
  EXPECT_EQ(identify(bitcodeImage("spirv64-intel", "", "")), "invalid");
}

TEST(ImageTargetTest, TheWrapperIsRemoved) {
  std::string cubin = elfImage(190, 7, 0x5a055a);
  std::string whole = wrapped(cubin);
  EXPECT_EQ(llvm::cantFail(identifyImage(whole)).bytes, cubin);
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_EQ(identify(whole.substr(0, size)), "invalid") << size;
}

TEST(ImageTargetTest, AnyFlippedBitGivesAnAnswerOrAnError) {
  std::string whole = wrapped(bitcodeImage("nvptx64-nvidia-cuda", "sm_80", ""));
  for (size_t bit = 0; bit < whole.size() * 8; ++bit) {
    std::string damaged = whole;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    EXPECT_NE(identify(damaged), "?") << bit;
  }
}

} // namespace
} // namespace ferry

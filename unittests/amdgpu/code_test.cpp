// Matching, reading and launching code, none of which needs a driver.
#include "plugins/amdgpu/kernel.h"
#include "plugins/amdgpu/target_id.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"

#include <gtest/gtest.h>

namespace ferry::amdgpu {
namespace {

std::string verdict(Error error) { return error ? takeFailure(std::move(error)).message : "fits"; }

TEST(TargetId, ModesMustAgreeOnlyIfTheImageNamesThem) {
  std::vector<std::string> agent = {"gfx942:sramecc+:xnack-", "gfx9-4-generic:sramecc+:xnack-"};
  for (const char *image : {"gfx942", "gfx942:xnack-", "gfx942:sramecc+:xnack-", "gfx9-4-generic"})
    EXPECT_EQ(verdict(checkTargetId(image, agent)), "fits") << image;
  for (const char *image : {"gfx90a", "gfx94", "gfx942:sramecc-", "gfx9-generic", ""})
    EXPECT_NE(verdict(checkTargetId(image, agent)), "fits") << image;
  EXPECT_EQ(verdict(checkTargetId("gfx942:xnack+", agent)),
            "the image is for gfx942:xnack+, and the device is gfx942:sramecc+:xnack-; run with "
            "HSA_XNACK=1");
  EXPECT_EQ(verdict(checkTargetId("gfx1100:xnack-", {"gfx1100"})),
            "the image is for gfx1100:xnack-, and the device is gfx1100");
  EXPECT_EQ(targetIdOfIsa("amdgcn-amd-amdhsa--gfx9-generic:xnack-"), "gfx9-generic:xnack-");
}

std::string packedMetadata() {
  llvm::msgpack::Document document;
  document.fromYAML(R"(
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .symbol: k.kd
    .other: {nested: [1, {deeper: [2, 3]}]}
    .max_flat_workgroup_size: 256
    .wavefront_size: 32
    .uses_dynamic_stack: true
    .args:
      - {.offset: 0, .size: 1, .value_kind: by_value}
      - {.offset: 8, .size: 8, .value_kind: global_buffer}
      - {.offset: 16, .size: 4, .value_kind: by_value}
      - {.offset: 24, .size: 4, .value_kind: hidden_block_count_x}
)");
  std::string bytes;
  document.writeToBlob(bytes);
  return bytes;
}

std::string codeObjectWith(const std::string &metadata, uint8_t abiVersion = 3) {
  using namespace llvm::ELF;
  struct {
    Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                      .e_phoff = sizeof(Elf64_Ehdr),
                      .e_phentsize = sizeof(Elf64_Phdr),
                      .e_phnum = 1};
    Elf64_Phdr segment{.p_type = PT_NOTE, .p_offset = 120, .p_align = 4};
    Elf64_Nhdr note{.n_namesz = 7, .n_type = NT_AMDGPU_METADATA};
    char owner[8] = "AMDGPU";
  } start;
  constexpr size_t kStartSize = 140;
  start.header.e_ident[EI_ABIVERSION] = abiVersion;
  start.note.n_descsz = metadata.size();
  start.segment.p_filesz = 20 + llvm::alignTo(metadata.size(), 4);
  return std::string(reinterpret_cast<char *>(&start), kStartSize) + metadata + std::string(3, 0);
}

TEST(CodeObject, RefusesWhatItCannotRead) {
  std::string metadata = packedMetadata();
  for (size_t size = 0; size < metadata.size(); ++size)
    EXPECT_NE(verdict(CodeObject::parse(codeObjectWith(metadata.substr(0, size))).takeError()),
              "fits");
  EXPECT_EQ(
      verdict(CodeObject::parse(codeObjectWith(metadata, 1)).takeError()),
      "the AMDGPU code object cannot be used: it has version 3, and the oldest that runs is 4");
}

class Encoding : public testing::Test {
protected:
  template <typename Value> Value at(size_t offset) {
    Value value;
    std::memcpy(&value, &block[offset], sizeof(value));
    return value;
  }
  hsa_kernel_dispatch_packet_t encode(uint32_t argumentBytes, uint32_t version) {
    Kernel kernel("k", {0x1000, argumentBytes, 16, 100, 8}, object.kernels["k.kd"], version);
    block.assign(400, std::byte{0xff});
    EXPECT_EQ(verdict(kernel.check(dispatch)), "fits");
    return kernel.encode(dispatch, block.data());
  }

  CodeObject object = llvm::cantFail(CodeObject::parse(codeObjectWith(packedMetadata())));
  uint8_t first = 1;
  uint64_t second = 2;
  uint32_t third = 3;
  std::array<void *, 3> pointers{&first, &second, &third};
  Dispatch dispatch{{{5, 6, 1}, {7, 8, 1}}, 28, {}, pointers, true};
  std::vector<std::byte> block;
};

TEST_F(Encoding, PlacesOwnAndImplicitArguments) {
  hsa_kernel_dispatch_packet_t packet = encode(24 + 256, 5);
  EXPECT_EQ((std::tuple(at<uint64_t>(0), at<uint64_t>(8), at<uint64_t>(16))), std::tuple(1, 2, 3));
  EXPECT_EQ(at<Dimensions>(24), (Dimensions{5, 6, 1}));
  EXPECT_EQ((at<std::array<uint16_t, 4>>(24 + 12)), (std::array<uint16_t, 4>{7, 8, 1, 0}));
  EXPECT_EQ(at<uint16_t>(24 + 64), 2);
  EXPECT_EQ(at<uint32_t>(24 + 120), 28U);
  EXPECT_EQ((std::tuple(packet.setup, packet.grid_size_x, packet.grid_size_y, packet.grid_size_z)),
            std::tuple(2, 35, 48, 1));
  EXPECT_EQ(packet.group_segment_size, 128U);
  EXPECT_EQ(packet.private_segment_size, 16384U);
}

TEST_F(Encoding, WritesOnlyTheImplicitArgumentsThatTheKernelHas) {
  encode(24 + 8, 5);
  EXPECT_EQ(at<Dimensions>(24), (Dimensions{5, 6, UINT32_MAX}));
  encode(20, 6);
  EXPECT_EQ(at<uint64_t>(20), UINT64_MAX);
  encode(24 + 56, 4);
  EXPECT_EQ(at<Dimensions>(24), (Dimensions{0, 0, 0}));
}

TEST_F(Encoding, RefusesLaunchesThatDoNotSuit) {
  Kernel kernel("k", {}, object.kernels["k.kd"], 5);
  std::array<std::byte, 32> bytes{};
  EXPECT_EQ(verdict(kernel.check({.packed = bytes, .isPlain = true})), "fits");
  EXPECT_EQ(verdict(kernel.check({.packed = bytes})),
            "kernel 'k' takes 20 bytes of arguments, not 32");
  EXPECT_NE(verdict(kernel.check({.packed = {bytes.data(), 16}, .isPlain = true})), "fits");
  EXPECT_EQ(verdict(kernel.check({.pointers = {pointers.data(), 2}})),
            "kernel 'k' takes 3 arguments, not 2");
  dispatch.geometry.teams[1] = 1 << 29;
  EXPECT_NE(verdict(kernel.check(dispatch)).find("at most 4294967295 threads"), std::string::npos);
}

} // namespace
} // namespace ferry::amdgpu

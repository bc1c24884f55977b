// What test/gpu/gpu_libc.c cannot make the real client do: use the layout of later versions, die in
// mid request, send unknown requests, and run under the sanitizers.
#include "unittests/rpc/simulated_warp.h"

#include <gtest/gtest.h>
#include <thread>

namespace ferry {
namespace {

using enum RpcOpcode;

class CountingMemory final : public MemoryDriver {
public:
  Expected<DeviceAddress> allocateRaw(MemoryKind, size_t size) override {
    if (size > size_t{1} << 30)
      return makeError(ErrorCode::OutOfMemory, "too large");
    ++allocations;
    return DeviceAddress(std::memset(std::malloc(size), 0xa5, size));
  }
  Error freeRaw(MemoryKind, DeviceRange block) override {
    std::free(block.begin.pointer());
    ++frees;
    return Error::success();
  }
  Expected<DeviceAddress> pinRaw(HostRange) override { std::abort(); }
  Error unpinRaw(HostRange) override { std::abort(); }
  Expected<std::optional<PinnedRange>> findPinnedRaw(HostAddress) override { std::abort(); }

  std::atomic<int> allocations{0};
  std::atomic<int> frees{0};
};

struct Shape {
  size_t clientSize;
  uint32_t warpSize;
};

class Rpc : public testing::TestWithParam<Shape> {
protected:
  void start(RpcServer::Protocol protocol = RpcServer::Protocol::Current) {
    server = llvm::cantFail(
        RpcServer::start(protocol, GetParam().clientSize, {memory, GetParam().warpSize, 9}));
    demand.raise();
  }
  void TearDown() override {
    server.reset();
    EXPECT_EQ(memory.allocations, memory.frees);
  }

  SimulatedWarp open(RpcOpcode opcode, uint64_t laneMask = 1, uint32_t port = 0) {
    return {*server, GetParam().warpSize, port, laneMask, opcode};
  }
  /// Sends the texts, then the packet if there is one, and gives word 0 of the answer.
  uint64_t call(RpcOpcode opcode, std::optional<RpcPacket> packet,
                const SimulatedWarp::Texts &texts = {}) {
    SimulatedWarp warp = open(opcode);
    for (const std::string &text : texts)
      warp.sendBytes({text + '\0'});
    if (packet)
      warp.send({*packet});
    return warp.receive()[0][0];
  }
  void endProgram(RpcOpcode opcode) {
    start();
    SimulatedWarp warp = open(opcode);
    warp.send({{}});
    warp.receive();
    warp.send({{7}});
    demand.drop();
  }
  void sendAndHang(RpcServer::Protocol protocol, RpcOpcode opcode) {
    start(protocol);
    call(opcode, RpcPacket{});
  }

  CountingMemory memory;
  std::unique_ptr<RpcServer> server;
  RpcDemand demand;
};

INSTANTIATE_TEST_SUITE_P(Layouts, Rpc, testing::Values(Shape{552, 32}, Shape{2096, 64}));

// LLVM 22's ftell sends the request to seek instead.
TEST_P(Rpc, TellsThePlaceInAFile) {
  start();
  FILE *file = std::tmpfile();
  std::fputs("seven..", file);
  EXPECT_EQ(call(Tell, RpcPacket{reinterpret_cast<uint64_t>(file)}), 7U);
  std::fclose(file);
}

TEST_P(Rpc, CallsHostFunctions) {
  start();
  auto length = +[](void *text) -> unsigned long long { return std::strlen((char *)text); };
  for (RpcOpcode opcode : {HostCall, OpenMpHostCall})
    EXPECT_EQ(call(opcode, RpcPacket{reinterpret_cast<uint64_t>(length)}, {"seven.."}), 7U);
}

TEST_P(Rpc, GivesMemoryBackOnlyWhileNoKernelRuns) {
  start();
  uint64_t block = call(Malloc, RpcPacket{1000});
  open(Free).send({{block}});
  EXPECT_EQ(call(Malloc, RpcPacket{1001}), block);
  EXPECT_EQ(call(Malloc, RpcPacket{uint64_t{1} << 40}), 0U);
  EXPECT_EQ(call(Malloc, RpcPacket{UINT64_MAX}), 0U);
  open(Free).send({{block}});
  open(Nothing).send({{}});
  EXPECT_EQ(memory.frees, 0);

  demand.drop();
  for (Backoff backoff; memory.frees == 0;)
    backoff.pause();
  demand.raise(); // The server is asleep now.
  EXPECT_NE(call(Malloc, RpcPacket{8}), 0U);
}

TEST_P(Rpc, ServesManyWarpsAtOnce) {
  start();
  std::vector<std::jthread> warps;
  warps.reserve(4);
  for (uint32_t port = 0; port < 4; ++port)
    warps.emplace_back([this, port] {
      for (uint32_t round = 0; round < 30; ++round) {
        SimulatedWarp warp = open(Malloc, 0b11, port);
        warp.send({{64}, {64}});
        SimulatedWarp::Packets blocks = warp.receive();
        EXPECT_NE(blocks[0][0], blocks[1][0]);
        open(Free, 0b11, port).send(blocks);
      }
    });
}

TEST_P(Rpc, StopsWhenAKernelDiedInMidRequest) {
  start();
  SimulatedWarp warp = open(PrintToStdout);
  warp.sendBytes({"%d"});
  EXPECT_EQ(warp.receive()[0][0], 4U);
}

TEST_P(Rpc, EndsTheProgramInsteadOfHanging) {
  using enum RpcServer::Protocol;
  EXPECT_EXIT(endProgram(Exit), testing::ExitedWithCode(7), "");
  EXPECT_DEATH(endProgram(Abort), "a kernel called abort");
  EXPECT_DEATH(sendAndHang(Current, RpcOpcode(0x12345678)), "host request 0x12345678");
  EXPECT_DEATH(sendAndHang(Llvm19, WriteToStdout), "LLVM 19's GPU libc");

  auto refused = RpcServer::start(Current, 1000, {memory, 32, 9});
  ASSERT_FALSE(bool(refused));
  EXPECT_EQ(takeFailure(refused.takeError()).code, ErrorCode::Unsupported);
}

} // namespace
} // namespace ferry

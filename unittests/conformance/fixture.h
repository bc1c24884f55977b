// The device under test, with a queue and with memory that goes back when the test ends.
#pragma once

#include "plugins/common/plugin.h"

#include "llvm/Support/MemoryBuffer.h"

#include <gtest/gtest.h>

#include <cstring>

namespace ferry {

using Bytes = std::vector<std::byte>;

inline testing::AssertionResult succeeds(Error error) {
  if (!error)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << takeFailure(std::move(error)).text();
}
#define ASSERT_OK(error) ASSERT_TRUE(succeeds(error))
#define EXPECT_OK(error) EXPECT_TRUE(succeeds(error))

/// Ends the run with the failure's text if there is no value.
template <typename T> T valueOf(Expected<T> result) {
  return llvm::ExitOnError()(std::move(result));
}

inline std::optional<ErrorCode> codeOf(Error error) {
  return error ? std::optional(takeFailure(std::move(error)).code) : std::nullopt;
}

/// No shift by a power of two maps it onto itself, so a misplaced chunk shows.
inline Bytes patterned(size_t size, unsigned seed = 1) {
  constexpr size_t kPeriod = 4099;
  Bytes bytes(size);
  for (size_t i = 0; i < std::min(size, kPeriod); ++i)
    bytes[i] = static_cast<std::byte>((i * i + seed * (i + 1)) % 251);
  for (size_t filled = kPeriod; filled < size; filled *= 2)
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, size - filled));
  return bytes;
}

inline bool sameBytes(llvm::ArrayRef<std::byte> left, llvm::ArrayRef<std::byte> right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

class Conformance : public testing::Test {
public:
  static inline Plugin *plugin = nullptr;
  static inline llvm::StringRef imageBytes;

protected:
  void SetUp() override {
    ASSERT_OK(device.start());
    queue = valueOf(device.createQueue());
  }

  void TearDown() override {
    if (queue) {
      EXPECT_OK(queue->wait());
    }
    for (auto [allocator, block] : blocks_)
      allocator->release(block);
  }

  DeviceAddress allocate(size_t size, MemoryKind kind = MemoryKind::Device, Device *on = nullptr) {
    Allocator &allocator = (on ? *on : device).allocator(kind);
    Allocation allocation = valueOf(allocator.allocate(size));
    blocks_.emplace_back(&allocator, allocation.block);
    return allocation.address;
  }

  /// Device memory that holds `bytes`.
  DeviceAddress allocateWith(const Bytes &bytes) {
    DeviceAddress address = allocate(bytes.size());
    EXPECT_OK(queue->upload(address, HostAddress(bytes.data()), bytes.size(), HostMemory::Settled));
    EXPECT_OK(queue->wait());
    return address;
  }

  /// What device memory holds once the queue is done.
  template <typename T = std::byte> std::vector<T> read(DeviceAddress address, size_t count) {
    std::vector<T> values(count);
    EXPECT_OK(queue->download(HostAddress(values.data()), address, count * sizeof(T),
                              HostMemory::Settled));
    EXPECT_OK(queue->wait());
    return values;
  }

  bool isGpu() const { return device.properties().kind != DeviceKind::Host; }

  /// A second device, started; null if the machine has only one.
  static Device *otherDevice() {
    if (plugin->devices().size() < 2)
      return nullptr;
    EXPECT_OK(plugin->devices()[1]->start());
    return plugin->devices()[1];
  }

  Device &device = *plugin->devices().front();
  std::unique_ptr<Queue> queue;

private:
  std::vector<std::pair<Allocator *, Block>> blocks_;
};

} // namespace ferry

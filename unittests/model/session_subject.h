// The mapping layer alone, on a mock device of its own. Unlike the entry points, it survives a
// failure, so what a failure leaves behind can be examined.
#pragma once

#include "api/map_decoder.h"
#include "mapping/session.h"
#include "support/message.h"
#include "unittests/mock/mock_device.h"
#include "unittests/model/sequence_check.h"

namespace ferry::model {

inline void mockKernel(llvm::ArrayRef<uint64_t> words, uint8_t *global) {
  carryOut(HostAddress(words[0]).pointer<KernelPlan>(), &words[1], global);
}

class SessionSubject final : public Subject {
public:
  SessionSubject(mock::Mode mode, size_t threadCount) : device_(mode), table_(device_, 0) {
    for (size_t thread = 0; thread < threadCount; ++thread)
      sessions_.push_back(std::make_unique<MapSession>(table_, cantFail(device_.createQueue())));
  }

  /// Reports a mismatch unless all that was mapped is gone.
  ~SessionSubject() override {
    sessions_.clear();
    if (!table_.snapshot().empty() || device_.blocksInUse() != 0 || device_.livePins() != 0)
      reportMismatch("a mapping, a block or a locked range is left behind");
  }

  mock::MockDevice &device() { return device_; }

  bool construct(size_t thread, Call &call) override {
    Error error = carryOutCall(*sessions_[thread], call);
    if (!error)
      return true;
    reportError(std::move(error));
    return false;
  }

  bool routine(const Step &, uint8_t *) override { return false; }
  uint64_t deviceAddress(const uint8_t *host) override {
    return table_.translate(HostAddress(host)).value();
  }
  bool read(uint8_t *to, uint64_t device, size_t size) override {
    device_.checkLive(DeviceRange::ofSize(DeviceAddress(device), size), "a mapping");
    std::memcpy(to, DeviceAddress(device).pointer(), size);
    return true;
  }

private:
  Error carryOutCall(MapSession &session, Call &call) {
    // Step::Kind starts with the same four.
    Construct construct{.kind = static_cast<ConstructKind>(call.kind),
                        .isNowait = call.isNowait,
                        .device = 0,
                        .arguments = {static_cast<uint32_t>(call.bases.size()), call.bases.data(),
                                      call.begins.data(), call.sizes.data(), call.types.data(),
                                      call.names.data(), call.mappers.data()}};
    std::vector<uint64_t> words(call.bases.size());
    FERRY_TRY(MapDecoder(construct, session.begin(construct), words.data()).decode());
    if (call.kind == Step::Kind::EnterData)
      return session.enterData();
    if (call.kind == Step::Kind::ExitData)
      return session.exitData();
    if (call.kind == Step::Kind::Update)
      return session.update();

    FERRY_TRY(session.enterRegion());
    Error error = session.plan().queue().launch(kernel_, {.words = words});
    if (!error)
      return session.exitRegion();
    session.plan().noteQueued();
    session.abandonRegion();
    return error;
  }

  mock::MockDevice device_;
  Table table_;
  mock::MockKernel kernel_{mockKernel};
  std::vector<std::unique_ptr<MapSession>> sessions_;
};

} // namespace ferry::model

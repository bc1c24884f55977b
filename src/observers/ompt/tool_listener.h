// Turns the activity stream into a tool's callbacks and its devices' trace records.
//
// Where the tool has both forms of a callback, it gets the EMI one. Thread-safe: what belongs to a
// construct in flight is kept by its thread.
#pragma once

#include "activity/listener.h"
#include "observers/ompt/device_trace.h"
#include "observers/ompt/tool.h"
#include "runtime/device_list.h"

namespace ferry::ompt {

class ToolListener final : public Listener {
public:
  explicit ToolListener(Tool &tool) : tool_(tool) {}

  void initializeDevices();
  /// Hands back all buffers. The tool hears nothing more afterwards.
  void finalizeDevices();

  /// Tools take the time between a begin and an end for the operation's.
  bool needsCompletion() const override { return true; }

  void imageLoaded(const ImageEvent &image) override;
  void imageUnloading(const ImageEvent &image) override;
  void itemResolved(const Construct &construct, const ItemEvent &event) override;
  void taskMade(TaskTags &tags) override { tags.generating = tool_.taskData(); }
  void taskBegun(TaskTags &tags) override { tags.target = tool_.taskData(); }
  void constructBegin(const Construct &construct) override;
  void constructEnd(const Construct &construct) override;
  void storageAcquired(const Construct &construct, const StorageEvent &event) override;
  void storageReleasing(const Construct &construct, const StorageEvent &event) override;
  void transferBegin(const Construct &construct, const TransferEvent &event) override;
  void transferEnd(const Construct &construct, const TransferEvent &event) override;
  void launchBegin(const Construct &construct, const LaunchEvent &event) override;
  void launchEnd(const Construct &construct, const LaunchEvent &event) override;

private:
  struct Scope;
  using DataOperation = ompt_record_target_data_op_t;

  Scope &open(const Construct &construct);
  std::unique_ptr<Scope> close();
  bool usesEmi(ompt_callbacks_t plain) const;
  int toolNumber(int32_t device) const;

  ompt_data_t *targetTaskOf(const Construct &construct) const;
  void reportTarget(const Construct &construct, ompt_scope_endpoint_t endpoint, Scope &scope);
  void reportMaps(Scope &scope);
  void reportData(DataOperation operation, ompt_scope_endpoint_t endpoint, Scope &scope);
  void beginData(const Construct &construct, const DataOperation &operation);
  void endData(DataOperation operation);
  DataOperation describe(const Construct &construct, const TransferEvent &event) const;
  void trace(int device, const Scope &scope, ompt_record_ompt_t record);

  /// The innermost construct or operation of the calling thread.
  static inline constinit thread_local Scope *current_ = nullptr;

  Tool &tool_;
  /// TAU needs the ids of constructs to be close to each other, so operations have a range apart.
  std::atomic<ompt_id_t> lastConstructId_{0}, lastOperationId_{ompt_id_t{1} << 48};
  std::array<std::atomic<DeviceTrace *>, DeviceList::kMostDevices> traces_{};
  std::atomic<int> hostNumber_{0};
};

} // namespace ferry::ompt

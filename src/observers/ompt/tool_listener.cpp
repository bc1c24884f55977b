#include "observers/ompt/tool_listener.h"

#include "platform/thread.h"
#include "runtime/news.h"

#include <unistd.h>

namespace ferry::ompt {

/// A construct, or one operation of a construct or routine, from its begin to its end.
struct ToolListener::Scope {
  Scope *outer;
  const Construct *construct;
  /// The construct's own scope, which holds what all its operations share. A routine has none, so
  /// its operation stands for itself.
  Scope *region = this;
  ompt_id_t id = 0;
  ompt_device_time_t start = 0;
  /// What the tool keeps through the EMI callbacks: for a construct, and for an operation.
  ompt_data_t targetData{};
  ompt_id_t operationData = 0;
  /// The items that are resolved, and that the tool has not heard of.
  std::vector<void *> hostAddresses, deviceAddresses;
  std::vector<size_t> sizes;
  std::vector<unsigned> flags;
  RecordGroup records;

  bool isInRoutine() const { return construct->kind == ConstructKind::Routine; }
  ompt_id_t targetId() const { return isInRoutine() ? 0 : region->id; }
  /// A record has the ids that the tool chose, if it chose any.
  ompt_id_t recordedTargetId() const {
    return region->targetData.value ? region->targetData.value : targetId();
  }
  ompt_id_t recordedOperationId() const { return operationData ? operationData : id; }
};

namespace {

constexpr int kNoDevice = -1;

ompt_target_t targetKind(const Construct &construct) {
  switch (construct.kind) {
  case ConstructKind::EnterData:
    return construct.isNowait ? ompt_target_enter_data_nowait : ompt_target_enter_data;
  case ConstructKind::ExitData:
    return construct.isNowait ? ompt_target_exit_data_nowait : ompt_target_exit_data;
  case ConstructKind::Update:
    return construct.isNowait ? ompt_target_update_nowait : ompt_target_update;
  default:
    return construct.isNowait ? ompt_target_nowait : ompt_target;
  }
}

unsigned mapFlagsOf(const ItemEvent &event) {
  const MapType type = event.type;
  unsigned flags = (type.any(MapType::To) ? ompt_target_map_flag_to : 0) |
                   (type.any(MapType::From) ? ompt_target_map_flag_from : 0) |
                   (type.any(MapType::Delete) ? ompt_target_map_flag_delete : 0);
  if (flags == 0)
    flags =
        event.phase == MapPhase::Enter ? ompt_target_map_flag_alloc : ompt_target_map_flag_release;
  return flags | (type.any(MapType::Implicit) ? ompt_target_map_flag_implicit : 0);
}

/// The names that LLVM gives, which tools look for.
const char *deviceType(const DeviceProperties &properties) {
  return properties.family.isGpu ? properties.architecture.c_str() : "generic-64bit";
}

/// Global variables belong to their image, and the host's own memory to no device.
bool isDataOperation(const StorageEvent &event) {
  return event.use != StorageEvent::Use::Global && event.device != kHostDevice;
}

} // namespace

void ToolListener::initializeDevices() {
  auto turn = takeTurnForNews();
  hostNumber_ = DeviceList::count();
  DeviceList::forEachKnown([this](OffloadDevice &device) {
    if (traces_[device.number])
      return;
    auto *trace = new DeviceTrace(device.number, device.driver);
    if (DeviceTrace *none = nullptr; !traces_[device.number].compare_exchange_strong(none, trace))
      return delete trace;
    if (auto callback = FERRY_OMPT_CALLBACK(tool_, device_initialize))
      callback(device.number, deviceType(device.driver.properties()), trace, lookUpTracing,
               "Ferry " FERRY_VERSION ". Trace records are ompt_record_ompt_t, for the target, "
               "target_data_op and target_submit events. Times are in nanoseconds.");
  });
}

void ToolListener::finalizeDevices() {
  auto turn = takeTurnForNews();
  for (DeviceTrace *trace : traces_) {
    if (!trace || !tool_.isActive())
      break;
    trace->stop();
    if (auto callback = FERRY_OMPT_CALLBACK(tool_, device_finalize))
      callback(trace->number);
  }
  tool_.silence();
}

void ToolListener::imageLoaded(const ImageEvent &image) {
  if (auto callback = FERRY_OMPT_CALLBACK(tool_, device_load))
    callback(image.device, /*filename=*/nullptr, /*offset_in_file=*/0, /*vma_in_file=*/nullptr,
             image.bytes.size(), const_cast<char *>(image.bytes.data()), /*device_addr=*/nullptr,
             /*module_id=*/HostAddress(image.library).value());
}

void ToolListener::imageUnloading(const ImageEvent &image) {
  if (auto callback = FERRY_OMPT_CALLBACK(tool_, device_unload))
    callback(image.device, /*module_id=*/HostAddress(image.library).value());
}

void ToolListener::itemResolved(const Construct &construct, const ItemEvent &event) {
  // A region's items are told once, as it begins.
  if (!current_ || current_->construct != &construct || !event.mapping.device ||
      event.phase == MapPhase::Update || event.range.empty() ||
      event.type.any(MapType::Attach | MapType::LookupOnly) ||
      (construct.kind == ConstructKind::Target && event.phase == MapPhase::Exit) ||
      !(FERRY_OMPT_CALLBACK(tool_, target_map_emi) || FERRY_OMPT_CALLBACK(tool_, target_map)))
    return;
  Scope &scope = *current_->region;
  scope.hostAddresses.push_back(event.range.begin.pointer());
  scope.deviceAddresses.push_back(
      (event.mapping.device + (event.range.begin - event.mapping.range.begin)).pointer());
  scope.sizes.push_back(event.range.size());
  scope.flags.push_back(mapFlagsOf(event));
}

void ToolListener::reportMaps(Scope &scope) {
  const auto count = static_cast<unsigned>(scope.sizes.size());
  if (count == 0)
    return;
  auto tell = [&](auto callback, auto target) {
    callback(target, count, scope.hostAddresses.data(), scope.deviceAddresses.data(),
             scope.sizes.data(), scope.flags.data(), scope.construct->returnAddress);
  };
  if (auto emi = FERRY_OMPT_CALLBACK(tool_, target_map_emi))
    tell(emi, &scope.targetData);
  else if (auto plain = FERRY_OMPT_CALLBACK(tool_, target_map))
    tell(plain, scope.id);
  scope.sizes.clear();
}

ToolListener::Scope &ToolListener::open(const Construct &construct) {
  // Not a thread_local container, as constructs also run after those are destroyed.
  current_ = new Scope{current_, &construct};
  if (current_->outer && current_->outer->construct == &construct)
    current_->region = current_->outer->region;
  auto &lastId = current_->region == current_ && !current_->isInRoutine() ? lastConstructId_
                                                                          : lastOperationId_;
  current_->id = lastId.fetch_add(1, std::memory_order_relaxed) + 1;
  return *current_;
}

std::unique_ptr<ToolListener::Scope> ToolListener::close() {
  return std::unique_ptr<Scope>(std::exchange(current_, current_->outer));
}

int ToolListener::toolNumber(int32_t device) const {
  return device == kHostDevice ? hostNumber_.load(std::memory_order_relaxed) : device;
}

bool ToolListener::usesEmi(ompt_callbacks_t plain) const {
  return tool_.callback<ompt_callback_t>(emiFormOf(plain)) != nullptr;
}

void ToolListener::trace(int device, const Scope &scope, ompt_record_ompt_t record) {
  DeviceTrace *trace = traces_[device];
  if (!trace || !trace->isRecording() || !tool_.isActive())
    return;
  record.thread_id = static_cast<ompt_id_t>(systemThreadId());
  record.target_id = scope.recordedTargetId();
  scope.region->records.add(*trace, record, usesEmi(record.type));
}

void ToolListener::constructBegin(const Construct &construct) {
  if (construct.kind != ConstructKind::Routine)
    reportTarget(construct, ompt_scope_begin, open(construct));
}

void ToolListener::constructEnd(const Construct &construct) {
  if (construct.kind == ConstructKind::Routine)
    return;
  reportMaps(*current_);
  reportTarget(construct, ompt_scope_end, *close());
}

ompt_data_t *ToolListener::targetTaskOf(const Construct &construct) const {
  return construct.task ? static_cast<ompt_data_t *>(construct.task->target)
                        : tool_.targetTaskData();
}

void ToolListener::reportTarget(const Construct &construct, ompt_scope_endpoint_t endpoint,
                                Scope &scope) {
  if (!tool_.isActive())
    return;
  ompt_target_t kind = targetKind(construct);
  ompt_data_t *task =
      construct.task ? static_cast<ompt_data_t *>(construct.task->generating) : tool_.taskData();
  if (auto emi = FERRY_OMPT_CALLBACK(tool_, target_emi))
    emi(kind, endpoint, construct.device, task, targetTaskOf(construct), &scope.targetData,
        construct.returnAddress);
  else if (auto plain = FERRY_OMPT_CALLBACK(tool_, target))
    plain(kind, endpoint, construct.device, task, scope.id, construct.returnAddress);
  trace(construct.device, scope,
        {.type = ompt_callback_target,
         .time = deviceTime(),
         .record = {.target = {kind, endpoint, construct.device, task ? task->value : 0,
                               scope.recordedTargetId(), construct.returnAddress}}});
}

void ToolListener::reportData(DataOperation operation, ompt_scope_endpoint_t endpoint,
                              Scope &scope) {
  if (auto emi = FERRY_OMPT_CALLBACK(tool_, target_data_op_emi))
    emi(endpoint, scope.isInRoutine() ? nullptr : targetTaskOf(*scope.construct),
        &scope.region->targetData, &scope.operationData, operation.optype, operation.src_addr,
        operation.src_device_num, operation.dest_addr, operation.dest_device_num, operation.bytes,
        operation.codeptr_ra);
  else if (auto plain = FERRY_OMPT_CALLBACK(tool_, target_data_op);
           plain && endpoint == ompt_scope_begin)
    plain(scope.targetId(), scope.id, operation.optype, operation.src_addr,
          operation.src_device_num, operation.dest_addr, operation.dest_device_num, operation.bytes,
          operation.codeptr_ra);
}

void ToolListener::beginData(const Construct &construct, const DataOperation &operation) {
  Scope &scope = open(construct);
  reportData(operation, ompt_scope_begin, scope);
  scope.start = deviceTime();
}

void ToolListener::endData(DataOperation operation) {
  operation.end_time = deviceTime();
  std::unique_ptr<Scope> scope = close();
  reportData(operation, ompt_scope_end, *scope);
  operation.host_op_id = scope->recordedOperationId();
  // Tools look for a deletion's device in either field.
  if (operation.optype == ompt_target_data_delete)
    operation.dest_device_num = operation.src_device_num;
  bool isOfSource = operation.optype == ompt_target_data_transfer_from_device;
  trace(isOfSource ? operation.src_device_num : operation.dest_device_num, *scope,
        {.type = ompt_callback_target_data_op,
         .time = scope->start,
         .record = {.target_data_op = operation}});
}

void ToolListener::storageAcquired(const Construct &construct, const StorageEvent &event) {
  if (!isDataOperation(event))
    return;
  bool isAssociation = event.use == StorageEvent::Use::Association;
  DataOperation operation{.optype =
                              isAssociation ? ompt_target_data_associate : ompt_target_data_alloc,
                          .src_addr = event.host.pointer(),
                          .src_device_num = toolNumber(kHostDevice),
                          .dest_addr = event.storage.begin.pointer(),
                          .dest_device_num = event.device,
                          .bytes = event.storage.size(),
                          .codeptr_ra = construct.returnAddress};
  beginData(construct, operation);
  endData(operation);
}

void ToolListener::storageReleasing(const Construct &construct, const StorageEvent &event) {
  if (!isDataOperation(event))
    return;
  DataOperation operation{.optype = ompt_target_data_delete,
                          .src_addr = event.storage.begin.pointer(),
                          .src_device_num = event.device,
                          .dest_device_num = kNoDevice,
                          .bytes = event.storage.size(),
                          .codeptr_ra = construct.returnAddress};
  if (event.use == StorageEvent::Use::Association) {
    operation.optype = ompt_target_data_disassociate;
    operation.dest_addr = std::exchange(operation.src_addr, event.host.pointer());
    operation.dest_device_num = std::exchange(operation.src_device_num, toolNumber(kHostDevice));
  }
  beginData(construct, operation);
  endData(operation);
}

ToolListener::DataOperation ToolListener::describe(const Construct &construct,
                                                   const TransferEvent &event) const {
  return {.optype = event.destinationDevice == kHostDevice ? ompt_target_data_transfer_from_device
                                                           : ompt_target_data_transfer_to_device,
          .src_addr = HostAddress(event.source).pointer(),
          .src_device_num = toolNumber(event.sourceDevice),
          .dest_addr = HostAddress(event.destination).pointer(),
          .dest_device_num = toolNumber(event.destinationDevice),
          .bytes = event.size,
          .codeptr_ra = construct.returnAddress};
}

void ToolListener::transferBegin(const Construct &construct, const TransferEvent &event) {
  beginData(construct, describe(construct, event));
}

void ToolListener::transferEnd(const Construct &construct, const TransferEvent &event) {
  endData(describe(construct, event));
}

void ToolListener::launchBegin(const Construct &construct, const LaunchEvent &event) {
  if (current_ && current_->construct == &construct)
    reportMaps(*current_);
  Scope &scope = open(construct);
  if (auto emi = FERRY_OMPT_CALLBACK(tool_, target_submit_emi))
    emi(ompt_scope_begin, &scope.region->targetData, &scope.operationData, event.launch.teams[0]);
  else if (auto plain = FERRY_OMPT_CALLBACK(tool_, target_submit))
    plain(scope.targetId(), scope.id, event.launch.teams[0]);
  scope.start = deviceTime();
}

void ToolListener::launchEnd(const Construct &construct, const LaunchEvent &event) {
  ompt_device_time_t end = deviceTime();
  std::unique_ptr<Scope> scope = close();
  if (auto emi = FERRY_OMPT_CALLBACK(tool_, target_submit_emi))
    emi(ompt_scope_end, &scope->region->targetData, &scope->operationData, event.launch.teams[0]);
  const Dimensions &teams = event.geometry.teams;
  trace(construct.device, *scope,
        {.type = ompt_callback_target_submit,
         .time = scope->start,
         .record = {.target_kernel = {scope->recordedOperationId(), event.launch.teams[0],
                                      teams[0] * teams[1] * teams[2], end}}});
}

} // namespace ferry::ompt

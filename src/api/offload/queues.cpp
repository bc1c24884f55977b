#include "api/offload/queues.h"

#include "api/offload/allocations.h"

namespace ferry::ol {

Error olCreateQueue(ListedDevice &listed, Required<ol_queue_handle_t *> out) {
  FERRY_TRY_ASSIGN(std::unique_ptr<Queue> ofPlugin, listed.takeQueue());
  auto queue = std::make_shared<OrderedQueue>(listed, std::move(ofPlugin));
  FERRY_TRY_ASSIGN(queue->handle, handleTable<OrderedQueue>().add(queue));
  *out.value = queue->handle;
  return Error::success();
}

Error olDestroyQueue(OrderedQueue &queue) {
  FERRY_TRY(queue.finishUnowned());
  handleTable<OrderedQueue>().remove(queue.handle);
  return Error::success();
}

Error olSyncQueue(OrderedQueue &queue) {
  Error waited = queue.wait();
  releaseUnusedBlocks();
  return waited;
}

Error olQueryQueue(OrderedQueue &queue, bool *isComplete) {
  FERRY_TRY_ASSIGN(bool answer, queue.poll());
  if (isComplete)
    *isComplete = answer;
  return Error::success();
}

Error olLaunchHostFunction(OrderedQueue &queue, Required<ol_host_function_cb_t> function,
                           void *argument) {
  return queue.addHostFunction(function.value, argument);
}

Expected<Info> queueInfo(OrderedQueue &queue, ol_queue_info_t property) {
  if (property == OL_QUEUE_INFO_DEVICE)
    return valueInfo(queue.listed.handle);
  FERRY_TRY_ASSIGN(bool isEmpty, queue.poll());
  return valueInfo(isEmpty);
}

Error olCreateEvent(OrderedQueue &queue, Required<ol_event_handle_t *> out) {
  return olCreateEventWithFlags(queue, OL_EVENT_FLAGS_NONE, out);
}

Error olCreateEventWithFlags(OrderedQueue &queue, ol_event_flags_t flags,
                             Required<ol_event_handle_t *> out) {
  FERRY_TRY_ASSIGN(std::shared_ptr<Milestone> milestone,
                   queue.mark(flags == OL_EVENT_FLAGS_NONE ? EventTiming::Off : EventTiming::On));
  Milestone &added = *milestone;
  FERRY_TRY_ASSIGN(added.handle, handleTable<Milestone>().add(std::move(milestone)));
  *out.value = added.handle;
  return Error::success();
}

Error olGetEventElapsedTime(Milestone &start, Milestone &end, Required<float *> milliseconds) {
  if (&start.queue->listed != &end.queue->listed)
    return apiError(OL_ERRC_INVALID_DEVICE, "`StartEvent` and `EndEvent` are of two devices");
  if (start.timing == EventTiming::Off || end.timing == EventTiming::Off)
    return apiError(OL_ERRC_INVALID_ARGUMENT,
                    "`{0}` was made without OL_EVENT_FLAGS_ENABLE_PROFILING",
                    start.timing == EventTiming::Off ? "StartEvent" : "EndEvent");
  FERRY_TRY(start.wait());
  FERRY_TRY(end.wait());
  FERRY_TRY_ASSIGN(const uint64_t forwards, end.nanosecondsSince(start));
  FERRY_TRY_ASSIGN(const uint64_t backwards, start.nanosecondsSince(end));
  *milliseconds.value = static_cast<float>(static_cast<int64_t>(forwards - backwards)) / 1e6F;
  return Error::success();
}

Error olDestroyEvent(Milestone &milestone) {
  handleTable<Milestone>().remove(milestone.handle);
  return Error::success();
}

Error olSyncEvent(Milestone &milestone) { return milestone.wait(); }

Error olWaitEvents(OrderedQueue &queue, Required<ol_event_handle_t *> events, size_t count) {
  if (count > kLargestObject / sizeof(ol_event_handle_t))
    return apiError(OL_ERRC_INVALID_SIZE, "{0} events pass the end of memory", count);
  llvm::SmallVector<Milestone *> milestones;
  for (size_t index = 0; index < count; ++index) {
    Argument<Milestone &> event;
    if (Refusal refusal = event.read(events.value[index]))
      return refusal.toError(format("Events[{0}]", index));
    milestones.push_back(event.value);
  }
  for (Milestone *milestone : milestones)
    FERRY_TRY(queue.addWaitFor(handleTable<Milestone>().share(milestone->handle)));
  return Error::success();
}

Expected<Info> eventInfo(Milestone &milestone, ol_event_info_t property) {
  if (property == OL_EVENT_INFO_QUEUE)
    return valueInfo(milestone.queue->handle);
  FERRY_TRY_ASSIGN(bool isComplete, milestone.poll());
  return valueInfo(isComplete);
}

} // namespace ferry::ol

// The ol* functions for queues and events.
#pragma once

#include "api/offload/ordered_queue.h"

namespace ferry::ol {

/// Adds `work` to `queue`, or without one does it on `listed` and waits.
template <typename Work>
Error addOrRun(Optional<OrderedQueue> queue, ListedDevice &listed, Bytes bytes, Work work) {
  if (queue.value)
    return queue.value->add(Blocks::Never, bytes, work);
  return listed.runNow([&](Queue &ofDevice) { return work(ofDevice, bytes); });
}

Expected<Info> queueInfo(OrderedQueue &queue, ol_queue_info_t property);
Expected<Info> eventInfo(Milestone &milestone, ol_event_info_t property);

Error olCreateQueue(ListedDevice &listed, Required<ol_queue_handle_t *> out);
Error olDestroyQueue(OrderedQueue &queue);
Error olSyncQueue(OrderedQueue &queue);
Error olQueryQueue(OrderedQueue &queue, bool *isComplete);
Error olLaunchHostFunction(OrderedQueue &queue, Required<ol_host_function_cb_t> function,
                           void *argument);
inline constexpr auto olGetQueueInfo = InfoPair<queueInfo>::value;
inline constexpr auto olGetQueueInfoSize = InfoPair<queueInfo>::size;

Error olCreateEvent(OrderedQueue &queue, Required<ol_event_handle_t *> out);
Error olCreateEventWithFlags(OrderedQueue &queue, ol_event_flags_t flags,
                             Required<ol_event_handle_t *> out);
Error olGetEventElapsedTime(Milestone &start, Milestone &end, Required<float *> milliseconds);
Error olDestroyEvent(Milestone &milestone);
Error olSyncEvent(Milestone &milestone);
Error olWaitEvents(OrderedQueue &queue, Required<ol_event_handle_t *> events, size_t count);
inline constexpr auto olGetEventInfo = InfoPair<eventInfo>::value;
inline constexpr auto olGetEventInfoSize = InfoPair<eventInfo>::size;

} // namespace ferry::ol

// Queues and events of the CPU devices. Every call does its work before it returns, so a queue has
// no state and an event is always reached.
#pragma once

#include "plugins/common/queue.h"

namespace ferry::host {

std::unique_ptr<Queue> makeQueue();
std::unique_ptr<Event> makeEvent(EventTiming timing);

} // namespace ferry::host

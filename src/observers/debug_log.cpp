#include "observers/debug_log.h"

#include "plugins/common/device.h"
#include "support/message.h"
#include "support/source_location.h"

namespace ferry {
namespace {

std::string debugSide(int32_t device, uintptr_t address) {
  return format("{0} {1}", device == kHostDevice ? "host" : format("device {0}", device),
                hex(address));
}

template <typename Enum, size_t kCount>
const char *debugWord(Enum value, const char *const (&words)[kCount]) {
  return words[static_cast<size_t>(value)];
}

void logStorage(const char *verb, const StorageEvent &event) {
  FERRY_DEBUG("{0} {1} bytes at {2} for {3}", verb, event.storage.size(),
              debugSide(event.device, event.storage.begin.value()),
              debugWord(event.use, {"a mapping", "a private copy", "the program", "an association",
                                    "a global"}));
}

} // namespace

void DebugLog::deviceStarted(int32_t number, Device &device) {
  FERRY_DEBUG("started device {0}, with {1}", number,
              readableSize(device.properties().memoryBytes));
}

void DebugLog::imageLoaded(const ImageEvent &event) {
  FERRY_DEBUG("loaded {0} bytes of library {1} on device {2}", event.bytes.size(), event.library,
              event.device);
}

void DebugLog::imageUnloading(const ImageEvent &event) {
  FERRY_DEBUG("unloading library {0} from device {1}", event.library, event.device);
}

void DebugLog::constructBegin(const Construct &construct) {
  if (construct.kind != ConstructKind::Routine)
    FERRY_DEBUG("{0}{1} {2} on device {3}",
                debugWord(construct.kind,
                          {"target", "target enter data", "target exit data", "target update"}),
                construct.isNowait ? " nowait" : "", describePlace(construct.location),
                construct.device);
}

void DebugLog::itemResolved(const Construct &, const ItemEvent &event) {
  FERRY_DEBUG(
      "{0} ({1} bytes at {2}, type {3:x}): {4}", describeVariable(event.name), event.range.size(),
      hex(event.range.begin), event.type.bits(),
      debugWord(event.action, {"not mapped", "used in place", "mapped", "one more reference",
                               "one reference less", "unmapped", "present"}));
}

void DebugLog::storageAcquired(const Construct &, const StorageEvent &event) {
  logStorage("took", event);
}

void DebugLog::storageReleasing(const Construct &, const StorageEvent &event) {
  logStorage("released", event);
}

void DebugLog::transferBegin(const Construct &, const TransferEvent &event) {
  std::string destination = debugSide(event.destinationDevice, event.destination);
  if (event.purpose == TransferEvent::Purpose::Fill)
    FERRY_DEBUG("filling {0} bytes at {1}", event.size, destination);
  else
    FERRY_DEBUG("copying {0} bytes from {1} to {2}", event.size,
                debugSide(event.sourceDevice, event.source), destination);
}

void DebugLog::launchBegin(const Construct &construct, const LaunchEvent &event) {
  FERRY_DEBUG("launching {0} on device {1} with {2} arguments", event.kernel.name(),
              construct.device, event.launch.words.size());
}

} // namespace ferry

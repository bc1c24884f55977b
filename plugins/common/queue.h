// Work for a device, which runs in the order given and possibly later.
//
// One thread at a time adds work to a queue; any thread may poll or wait. Host memory that queued
// work uses stays alive and unchanged until the work is known to be complete. A failure may be
// reported by the call that caused it, or by any later one. When wait() returns, even with a
// failure, the queue no longer touches host memory.
#pragma once

#include "plugins/common/image.h"
#include "plugins/common/launch.h"

#include "llvm/ADT/FunctionExtras.h"

#include <memory>

namespace ferry {

class Device;

enum class EventTiming : uint8_t { Off, On };

/// A point in a queue. One that was never recorded counts as reached. Thread-safe.
class Event {
public:
  virtual ~Event() = default;

  virtual Expected<bool> poll() = 0;
  virtual Error wait() = 0;
  /// Device time between two reached events of one device, both made with EventTiming::On.
  virtual Expected<uint64_t> nanosecondsSince(Event &earlier) = 0;
};

/// What the caller knows of the host side of a copy.
enum class HostMemory : uint8_t {
  /// Allocated from this device as MemoryKind::Host, so the device can use it as it is.
  Staging,
  /// Any memory, which no earlier work in the queue writes. The plugin may read it at once, and
  /// may block until the copy is done.
  Settled,
  /// Any memory. It is read or written only when the queue gets there.
  InOrder,
  /// As InOrder, for a caller that can afford to block until then, which is quicker.
  Awaited,
};

/// Rows of equal length, a fixed distance apart on each side. The distances are at least `bytes`.
struct Rows {
  size_t bytes = 0;
  size_t count = 0;
  size_t destinationPitch = 0;
  size_t sourcePitch = 0;
};

enum class Migration : uint8_t { ToDevice, ToHost };

class Queue {
public:
  virtual ~Queue() = default;

  virtual Error upload(DeviceAddress to, HostAddress from, size_t size, HostMemory memory) = 0;
  virtual Error download(HostAddress to, DeviceAddress from, size_t size, HostMemory memory) = 0;
  /// Copies to this queue's device from `source`, which is the same device or one of its plugin.
  virtual Error copy(DeviceAddress to, Device &source, DeviceAddress from, size_t size) = 0;

  /// Strided copies of HostMemory::Settled memory. By default each row is a copy of its own.
  virtual Error uploadRows(DeviceAddress to, HostAddress from, const Rows &rows);
  virtual Error downloadRows(HostAddress to, DeviceAddress from, const Rows &rows);
  virtual Error copyRows(DeviceAddress to, Device &source, DeviceAddress from, const Rows &rows);

  /// Repeats `pattern`, which is read at once and whose length divides the range's.
  virtual Error fill(DeviceRange range, llvm::ArrayRef<std::byte> pattern) = 0;

  /// A hint for memory whose pages the driver moves. Any other is left alone.
  virtual Error prefetch(DeviceRange, Migration) { return Error::success(); }

  virtual Error launch(Kernel &kernel, const Launch &launch) = 0;

  /// Moves `event`, one of this device's, to the end of the work queued so far.
  virtual Error record(Event &event) = 0;
  /// Holds later work back until `event`, of any device of this plugin, is reached.
  virtual Error waitFor(Event &event) = 0;
  /// Runs `callback` on some thread when the queue gets there, before later work. It must not use
  /// a device. It is skipped if the device is lost.
  virtual Error callHost(llvm::unique_function<void()> callback) = 0;

  /// Whether all work so far is complete.
  virtual Expected<bool> poll() = 0;
  virtual Error wait() = 0;

  /// The vendor's own object (a CUstream, an hsa_queue_t), for interop; null if there is none.
  /// From this call on, wait() also covers work that the program put there itself.
  virtual void *nativeHandle() { return nullptr; }
};

} // namespace ferry

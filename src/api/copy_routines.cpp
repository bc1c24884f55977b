// omp_target_memcpy and its relatives. Each checks its arguments at once, and makes one request,
// which is carried out now or in a task.
#include "activity/stream.h"
#include "api/export.h"
#include "api/report.h"
#include "api/target_task.h"
#include "platform/libomp.h"
#include "runtime/user_copies.h"
#include "runtime/user_memory.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <climits>

using namespace ferry;

namespace {

struct CopyRequest {
  const char *routine;
  Construct call;
  Endpoint to;
  Endpoint from;
  Grid grid{0};
  std::optional<std::byte> fillValue;

  Error run() const {
    if (grid.empty())
      return Error::success();
    return fillValue ? fillForUser(call, to, *fillValue, grid.destinationExtent().value_or(0))
                     : copyForUser(call, to, from, grid);
  }
};

/// The `depobj` objects that an asynchronous routine waits for.
struct DependObjects {
  int count;
  Dependence *const *objects;
};

Error invalidCopy(const char *why) { return makeError(ErrorCode::InvalidArgument, "{0}", why); }

/// Points `end` at `offset` bytes into `pointer`, from where `extent` bytes will be used.
Error aim(const CopyRequest &request, Endpoint &end, const void *pointer, size_t offset,
          size_t extent) {
  if (extent == 0)
    return Error::success();
  end.address = HostAddress(pointer).value() + offset;
  Error error = checkUserRange(end.device, pointer, offset, extent);
  auto reach = DeviceRange::ofSize(DeviceAddress(pointer), llvm::SaturatingAdd(offset, extent));
  if (error && end.device && !reach.isImpossible())
    activity::emit(&Listener::copyRefused, request.call, end.device->number, reach,
                   &end == &request.to);
  return error;
}

CopyRequest requestBetween(const char *routine, Construct call, int toDevice, int fromDevice) {
  OffloadDevice *from = routineDevice(fromDevice, call);
  OffloadDevice *to = routineDevice(toDevice, call);
  if (!to && from)
    call.device = from->number;
  return {routine, call, {to}, {from}};
}

Error describeCopy(CopyRequest &request, void *to, const void *from, size_t length, size_t toOffset,
                   size_t fromOffset) {
  request.grid = Grid(length);
  FERRY_TRY(aim(request, request.to, to, toOffset, length));
  return aim(request, request.from, from, fromOffset, length);
}

/// One side of a rectangular copy, followed from the innermost dimension outwards.
struct RectangleSide {
  const void *pointer;
  const size_t *offsets;
  const size_t *dimensions;
  size_t stride = 0;
  size_t offset = 0;
  size_t extent = 0;

  Error addDimension(int index, size_t count) {
    // The outermost size moves nothing, and programs pass anything for it.
    if (index != 0 && count != 0 && llvm::SaturatingAdd(offsets[index], count) > dimensions[index])
      return invalidCopy("the volume and offsets do not fit in the array's dimensions");
    offset = llvm::SaturatingMultiplyAdd(offsets[index], stride, offset);
    extent = count == 0 || extent == 0 ? 0 : llvm::SaturatingMultiplyAdd(count - 1, stride, extent);
    stride = llvm::SaturatingMultiply(stride, dimensions[index]);
    return Error::success();
  }
};

Error describeRectangle(CopyRequest &request, RectangleSide to, RectangleSide from,
                        size_t elementSize, int dimensionCount, const size_t *volume) {
  if (!to.pointer || !from.pointer || !volume || !to.offsets || !from.offsets || !to.dimensions ||
      !from.dimensions)
    return invalidCopy("a pointer is null");
  if (elementSize == 0 || dimensionCount < 1)
    return invalidCopy("the element size and the number of dimensions must be at least 1");
  request.grid = Grid(elementSize);
  to.stride = from.stride = to.extent = from.extent = elementSize;
  for (int index = dimensionCount - 1; index >= 0; --index) {
    request.grid.repeat(volume[index], to.stride, from.stride);
    FERRY_TRY(to.addDimension(index, volume[index]));
    FERRY_TRY(from.addDimension(index, volume[index]));
  }
  FERRY_TRY(aim(request, request.to, to.pointer, to.offset, to.extent));
  return aim(request, request.from, from.pointer, from.offset, from.extent);
}

Error describeFill(CopyRequest &request, void *to, int value, size_t size) {
  request.grid = Grid(size);
  request.fillValue = static_cast<std::byte>(value);
  return aim(request, request.to, to, 0, size);
}

int runNow(const CopyRequest &request, Error described) {
  return reportStatus(described ? std::move(described) : request.run(), request.routine,
                      request.call);
}

class SavedCopy final : public TaskWork {
public:
  explicit SavedCopy(CopyRequest &&request) : TaskWork(request.call), request_(std::move(request)) {
    construct.isNowait = true;
    OffloadDevice *mover = route().isMovedBySource() ? request_.from.device : request_.to.device;
    auto isPlain = [](const Endpoint &end) {
      return !end.device || !end.device->table.shared().any();
    };
    if (mover && request_.grid.isOnePiece() && !route().isRelayed() && isPlain(request_.to) &&
        isPlain(request_.from))
      offerTo(*mover);
  }

  /// The caller was told that it succeeded.
  void carryOut() override {
    request_.call = construct;
    failIf(request_.run(), construct);
  }

  std::optional<Queued> tryQueue(Operation &operation, Offer offer) override {
    CopyRoute way = route();
    size_t size = request_.grid.destinationExtent().value_or(0);
    bool usesHost = !request_.fillValue && (way.to.isHostMemory() || way.from.isHostMemory());
    HostAddress host(way.isMovedBySource() ? way.to.address : way.from.address);
    if (usesHost && (size > offer.room || needsRunner(HostRange::ofSize(host, size))))
      return std::nullopt;
    Queue &queue = operation.plan().queue();
    failIf(request_.fillValue ? queue.fill(DeviceRange::ofSize(DeviceAddress(way.to.address), size),
                                           *request_.fillValue)
                              : way.addTo(queue, {size, 1, size, size}),
           construct);
    return Queued{!way.to.isHostMemory(), usesHost ? size : 0};
  }

private:
  CopyRoute route() const { return {request_.to.at(0), request_.from.at(0), HostMemory::InOrder}; }

  CopyRequest request_;
};

int runInTask(CopyRequest &request, Error described, DependObjects after) {
  if (!described && (after.count < 0 || (after.count > 0 && !after.objects)))
    described = invalidCopy("the list of depend objects is null, or its length is negative");
  if (described)
    return reportStatus(std::move(described), request.routine, request.call);

  llvm::SmallVector<Dependence> dependences;
  for (Dependence *object : llvm::ArrayRef(after.objects, after.count)) {
    if (!object)
      return reportStatus(invalidCopy("a depend object is not initialised"), request.routine,
                          request.call);
    // The record before an object's first holds the number of its dependences.
    dependences.append(object, object + object[-1].address);
  }
  TargetTask::defer(std::make_unique<SavedCopy>(std::move(request)), dependences);
  return 0;
}

} // namespace

FERRY_EXPORT int omp_target_memcpy(void *to, const void *from, size_t length, size_t toOffset,
                                   size_t fromOffset, int toDevice, int fromDevice) {
  CopyRequest request = requestBetween(__func__, FERRY_THIS_CALL, toDevice, fromDevice);
  return runNow(request, describeCopy(request, to, from, length, toOffset, fromOffset));
}

FERRY_EXPORT int omp_target_memcpy_async(void *to, const void *from, size_t length, size_t toOffset,
                                         size_t fromOffset, int toDevice, int fromDevice,
                                         int dependCount, Dependence *const *depend) {
  CopyRequest request = requestBetween(__func__, FERRY_THIS_CALL, toDevice, fromDevice);
  return runInTask(request, describeCopy(request, to, from, length, toOffset, fromOffset),
                   {dependCount, depend});
}

FERRY_EXPORT int omp_target_memcpy_rect(void *to, const void *from, size_t elementSize,
                                        int dimensionCount, const size_t *volume,
                                        const size_t *toOffsets, const size_t *fromOffsets,
                                        const size_t *toDimensions, const size_t *fromDimensions,
                                        int toDevice, int fromDevice) {
  if (!to && !from) // Asks how many dimensions are supported.
    return INT_MAX;
  CopyRequest request = requestBetween(__func__, FERRY_THIS_CALL, toDevice, fromDevice);
  return runNow(request, describeRectangle(request, {to, toOffsets, toDimensions},
                                           {from, fromOffsets, fromDimensions}, elementSize,
                                           dimensionCount, volume));
}

FERRY_EXPORT int omp_target_memcpy_rect_async(void *to, const void *from, size_t elementSize,
                                              int dimensionCount, const size_t *volume,
                                              const size_t *toOffsets, const size_t *fromOffsets,
                                              const size_t *toDimensions,
                                              const size_t *fromDimensions, int toDevice,
                                              int fromDevice, int dependCount,
                                              Dependence *const *depend) {
  if (!to && !from)
    return INT_MAX;
  CopyRequest request = requestBetween(__func__, FERRY_THIS_CALL, toDevice, fromDevice);
  return runInTask(request,
                   describeRectangle(request, {to, toOffsets, toDimensions},
                                     {from, fromOffsets, fromDimensions}, elementSize,
                                     dimensionCount, volume),
                   {dependCount, depend});
}

FERRY_EXPORT void *omp_target_memset(void *to, int value, size_t size, int device) {
  CopyRequest request = requestBetween(__func__, FERRY_THIS_CALL, device, device);
  runNow(request, describeFill(request, to, value, size));
  return to;
}

FERRY_EXPORT void *omp_target_memset_async(void *to, int value, size_t size, int device,
                                           int dependCount, Dependence *const *depend) {
  CopyRequest request = requestBetween(__func__, FERRY_THIS_CALL, device, device);
  runInTask(request, describeFill(request, to, value, size), {dependCount, depend});
  return to;
}

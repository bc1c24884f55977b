// The objects of the fake CUDA driver, and the checks that open each of its calls.
// A Call holds the driver's lock; everything else here needs it.
#pragma once

#include "test/drivers/common/scheduler.h"
#include "test/drivers/cuda/api.h"

#include <map>

struct CUstream_st {
  int device;
  bool waitsForNullStream;
  ferry::fake::WorkPtr last;
};

// A device's primary context. There are no others.
struct CUctx_st {
  int device = 0;
  int references = 0;
  unsigned flags = 0;
  size_t limits[3] = {1024, 1 << 20, 8 << 20};
  bool hasLaunched = false;
  ferry::fake::DeviceSet peers = 0;
  CUstream_st nullStream{};
};

namespace ferry::fake::cuda {

constexpr size_t kAllocationAlignment = 256;

class Call {
public:
  Call(const char *name, unsigned traits);
  CUresult status = CUDA_SUCCESS;

private:
  std::unique_lock<std::mutex> lock_;
};

#define CUDA_ENTER(traits)                                                                         \
  ferry::fake::cuda::Call call(__func__, traits);                                                  \
  CUDA_TRY(call.status)

#define CUDA_TRY(expression)                                                                       \
  if (CUresult status_ = (expression))                                                             \
  return status_

// Refuses a call as the real driver would, and traces why.
#define CUDA_REQUIRE(condition, error)                                                             \
  if (!(condition))                                                                                \
  return ferry::fake::trace("%s returns %s: needs %s", __func__, #error, #condition), error

// Handles are checked against a table, so that a stale one is an error and not a crash.
template <class Object> class Handles {
public:
  template <class... Arguments> Object *create(Arguments &&...arguments) {
    auto object = std::make_shared<Object>(Object{std::forward<Arguments>(arguments)...});
    return (objects_[object.get()] = object).get();
  }
  bool contains(const Object *handle) const { return objects_.contains(handle); }
  void destroy(const Object *handle) { objects_.erase(handle); }
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

private:
  std::map<const Object *, std::shared_ptr<Object>> objects_;
};

CUcontext currentContext();
bool isLiveContext(const CUctx_st *context);
CUcontext contextOf(int device);
int attributeOf(int attribute);
// 90 for sm_90.
int computeCapability();

// The error that has ended this process's use of CUDA, if any.
CUresult stickyError();
void setStickyError(CUresult error);
// Set while a thread runs a host callback, which may not call the driver.
void markInCallback(bool inside);

// Checks a stream handle, and replaces a null one by the current context's null stream.
CUresult resolveStream(CUstream &stream);
// New work that is ordered as the stream's next. Fill it in, then enqueue it.
WorkPtr nextWork(CUstream stream, Work::Kind kind);
void enqueue(CUstream stream, const WorkPtr &work);
// Waits without counting a wait, as calls do that block by the way.
CUresult finish(WorkPtr work);

inline char *bytesAt(CUdeviceptr address) { return reinterpret_cast<char *>(address); }

} // namespace ferry::fake::cuda

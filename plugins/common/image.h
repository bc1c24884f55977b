// A device image on one device, and its kernels.
#pragma once

#include "support/address.h"
#include "support/error.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>
#include <string>
#include <vector>

namespace ferry {

class Image;

/// What `ferry tune` has found best for a kernel. 0 leaves a number as it is.
struct TunedGeometry {
  uint32_t teams = 0;
  uint32_t threads = 0;
};

/// Each plugin derives its own. It belongs to its Image.
class Kernel {
public:
  explicit Kernel(std::string name) : name_(std::move(name)) {}
  virtual ~Kernel() = default;

  const std::string &name() const { return name_; }
  /// Nothing if the image or the driver does not say.
  virtual std::optional<std::vector<uint32_t>> parameterSizes() { return std::nullopt; }

  /// The image through which the OpenMP runtime found it, which sets this.
  const Image *image = nullptr;
  /// The OpenMP runtime sets it too, before the first launch.
  TunedGeometry tuned;

private:
  std::string name_;
};

/// What OpenMP code in an image is told about its device.
struct ImageOptions {
  int32_t deviceNumber = 0;
  int32_t deviceCount = 1;
  /// An address in the executable or library whose device code this is, if it is any one's.
  const void *library = nullptr;
};

/// A function that host code may name and device code may call.
struct IndirectFunction {
  HostAddress host;
  DeviceAddress device;
};

/// Made by Device::openImage. All methods are thread-safe, and only load() and the destructor may
/// call the dynamic loader. Destroying it runs its destructors and frees it; no kernel of it may
/// be running.
class Image {
public:
  virtual ~Image() = default;

  /// Puts the image on the device and runs its constructors, once, however many threads call this.
  /// One of them may be inside the dynamic loader, in a library's constructor. So a thread must
  /// not make the others wait for it while it needs the loader's lock.
  virtual Error load() = 0;

  /// Before load(): has a variable start out as `value`, which another image has constructed and
  /// will destroy. Returns false if the image cannot do that, or no longer.
  virtual bool inherit(llvm::StringRef /*name*/, llvm::ArrayRef<std::byte> /*value*/) {
    return false;
  }
  /// Whether its kernels may run the code of other images, or name their variables.
  virtual bool usesOtherImages() const { return false; }

  /// These fail with NotFound if the image has no such symbol.
  virtual Expected<Kernel *> findKernel(llvm::StringRef name) = 0;
  virtual Expected<DeviceRange> findGlobal(llvm::StringRef name) = 0;

  /// Gives device code the table with which it translates host function pointers. `functions` is
  /// sorted by host address. Called at most once, after load() and before any launch.
  virtual Error setIndirectFunctions(llvm::ArrayRef<IndirectFunction> functions) = 0;
};

} // namespace ferry

// A vendor's driver, opened at run time and never closed.
//
// A plugin lists the functions that it uses once, in a .def file, and expands that list into a
// table of pointers and into the calls to require() that fill it. Everything here may call the
// dynamic loader, so callers hold no lock.
#pragma once

#include "plugins/common/image_target.h"

namespace ferry {

class DriverLibrary {
public:
  /// Loads the library and calls none of its functions, so a child forked later can still use it.
  /// The first call for a `kind` fixes the driver's place in the order of exit: see exit_order.h.
  /// Fails with NotFound.
  static Expected<DriverLibrary> open(const char *name, DeviceKind kind);

  /// Leaves `function` null if this version of the driver lacks it.
  template <typename Function> void find(const char *symbol, Function *&function) const {
    function = reinterpret_cast<Function *>(address(symbol));
  }

  template <typename Function> Error require(const char *symbol, Function *&function) const {
    find(symbol, function);
    return function ? Error::success() : missing(symbol);
  }

private:
  DriverLibrary(const char *name, void *handle) : name_(name), handle_(handle) {}

  void *address(const char *symbol) const;
  Error missing(const char *symbol) const;

  const char *name_;
  void *handle_;
};

} // namespace ferry

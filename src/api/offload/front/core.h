// How a front library reaches the ol* API in Ferry's core.
//
// LLVM's runtime has the core's soname, so an ordinary dependency could be met by the wrong
// library. A front therefore opens the file that lies beside it, while it is itself being loaded.
// The pointers are constant from then on.
#pragma once

#include "ferry/OffloadAPI.h"

namespace ferry::front {

/// The core's functions. All are null if it could not be loaded.
struct Core {
#define OL_LIFETIME_FUNCTION(name) decltype(&name##WithCodeLoc) name;
#define OL_FUNCTION(name, parameters, arguments) OL_LIFETIME_FUNCTION(name)
#include "ferry/OffloadFunctions.def"
};
extern Core core;
extern const ol_error_struct_t kCoreIsMissing;

template <typename... Parameters, typename... Arguments>
ol_result_t call(ol_result_t (*function)(Parameters...), Arguments... arguments) {
  return function ? function(arguments...) : &kCoreIsMissing;
}

} // namespace ferry::front

// With these two, OffloadFunctions.def defines a front's functions.
#define FERRY_FORWARD_LIFETIME(name)                                                               \
  ol_result_t name() { return ferry::front::call(ferry::front::core.name, nullptr); }              \
  ol_result_t name##WithCodeLoc(ol_code_location_t *CodeLocation) {                                \
    return ferry::front::call(ferry::front::core.name, CodeLocation);                              \
  }
#define FERRY_FORWARD(name, parameters, arguments)                                                 \
  ol_result_t name parameters {                                                                    \
    return ferry::front::call(ferry::front::core.name, OL_UNPACK arguments, nullptr);              \
  }                                                                                                \
  ol_result_t name##WithCodeLoc(OL_UNPACK parameters, ol_code_location_t *CodeLocation) {          \
    return ferry::front::call(ferry::front::core.name, OL_UNPACK arguments, CodeLocation);         \
  }

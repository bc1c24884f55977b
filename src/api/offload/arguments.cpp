#include "api/offload/arguments.h"

namespace ferry::ol {

Error Refusal::toError(llvm::StringRef argumentName) const {
  if (noun)
    return apiError(code, "`{0}` is not the handle of any {1}; it may have been destroyed",
                    argumentName, noun);
  if (code == OL_ERRC_INVALID_ENUMERATION)
    return apiError(code, "`{0}` is not one of its enumeration's values", argumentName);
  return apiError(code, "`{0}` is {1}", argumentName, code == OL_ERRC_INVALID_SIZE ? "0" : "null");
}

Error checkFlags(uint32_t flags, uint32_t limit) {
  if (flags >= limit)
    return apiError(OL_ERRC_INVALID_ENUMERATION, "`Flags`, {0:x}, has unknown bits", flags);
  return Error::success();
}

} // namespace ferry::ol

#include "activity/fortran_arrays.h"

#include "platform/peek.h"
#include "support/source_location.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace ferry {
namespace {

/// The descriptor through which entry `index` reaches its data, or null.
HostAddress descriptorBefore(const MapArguments &arguments, uint32_t index) {
  constexpr size_t kVersionOffset = 16;
  const HostAddress base(arguments.bases[index]);
  if (!base || !MapType::fromCompiler(arguments.types[index]).any(MapType::PointerAndObject))
    return {};
  // CFI_VERSION is the date of an edition of ISO_Fortran_binding.h.
  const auto version =
      static_cast<uint32_t>(peek<uint64_t>(base + kVersionOffset, base).value_or(0));
  return version == 20240719 || version == 20180515 ? base : HostAddress();
}

bool isNamed(const char *name) { return SourceLocation::ofVariable(name).name != "unknown"; }

} // namespace

const char *nameForUser(const Construct &construct, HostAddress begin, const char *given) {
  const MapArguments &arguments = construct.arguments;
  if (!arguments.names || isNamed(given))
    return given;
  for (uint32_t data : llvm::seq(arguments.count))
    if (HostAddress(arguments.begins[data]) == begin && descriptorBefore(arguments, data))
      for (uint32_t other : llvm::reverse(llvm::seq(data)))
        if (arguments.begins[other] == arguments.bases[data] && isNamed(arguments.name(other)))
          return arguments.name(other);
  return given;
}

bool isInDescriptor(const Construct &construct, HostAddress begin) {
  // Its pointer and the rest of it are copied apart.
  for (uint32_t data : llvm::seq(construct.arguments.count))
    if (HostRange::ofSize(HostAddress(construct.arguments.bases[data]), 2 * sizeof begin)
            .contains(begin) &&
        descriptorBefore(construct.arguments, data))
      return true;
  return false;
}

} // namespace ferry

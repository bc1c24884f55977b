#include "support/source_location.h"

#include "support/error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Demangle/Demangle.h"

namespace ferry {
namespace {

/// The numbers are taken from the right, because the two names before them may hold a ';'.
bool splitLocation(const char *text, llvm::StringRef &names, SourceLocation &location) {
  llvm::StringRef rest = text;
  if (!rest.consume_front(";") || !rest.consume_back(";;"))
    return false;
  auto [beforeColumn, column] = rest.rsplit(';');
  auto [beforeLine, line] = beforeColumn.rsplit(';');
  names = beforeLine;
  return names.contains(';') && !line.getAsInteger(10, location.line) &&
         !column.getAsInteger(10, location.column);
}

bool isFortranFile(llvm::StringRef name) {
  llvm::StringRef extension = name.rsplit('.').second;
  constexpr llvm::StringLiteral kExtensions[] = {"f",   "for", "ftn", "fpp", "f77", "f90",
                                                 "f95", "f03", "f08", "f18", "cuf"};
  return llvm::any_of(kExtensions, [&](auto known) { return extension.equals_insensitive(known); });
}

} // namespace

SourceLocation SourceLocation::ofConstruct(const char *text) {
  SourceLocation location;
  llvm::StringRef names;
  if (!splitLocation(text, names, location))
    return {};
  std::tie(location.file, location.name) = names.rsplit(';');
  return location;
}

SourceLocation SourceLocation::ofVariable(const char *text) {
  SourceLocation location;
  llvm::StringRef names;
  // For a variable in an included file, flang gives its own record of the place, and no name.
  if (llvm::StringRef(text).starts_with("loc("))
    return {};
  // A declare target variable is known only by its symbol.
  if (llvm::StringRef symbol = text; !symbol.empty() && !symbol.contains(';')) {
    location.name = symbol;
    return location;
  }
  if (!splitLocation(text, names, location))
    return {};
  std::tie(location.name, location.file) = names.split(';');
  // A C member such as `s.f` also ends like a Fortran file, but a Fortran name has no dot.
  if (isFortranFile(location.name) && !location.file.contains('.'))
    std::swap(location.name, location.file);
  return location;
}

std::string SourceLocation::place() const {
  return (file.substr(file.rfind('/') + 1) + ":" + llvm::Twine(line) + ":" + llvm::Twine(column))
      .str();
}

std::optional<RegionName> RegionName::ofKernel(llvm::StringRef kernel) {
  if (!kernel.consume_front("__omp_offloading_"))
    return std::nullopt;
  auto [function, line] = kernel.split('_').second.split('_').second.rsplit("_l");
  return RegionName{llvm::demangle(function), line.split('_').first};
}

std::string describeVariable(const char *text) {
  llvm::StringRef name = SourceLocation::ofVariable(text).name;
  return name == "unknown" ? "a variable" : format("'{0}'", name);
}

std::string describePlace(const char *constructText) {
  SourceLocation location = SourceLocation::ofConstruct(constructText);
  return location.isKnown() ? "at " + location.place() : "at an unknown place";
}

} // namespace ferry

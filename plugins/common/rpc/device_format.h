// A printf format whose arguments lie in a block copied from a GPU. The host's printf does the
// converting; this class only finds the arguments, and never lets it see a device pointer.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace ferry {

/// NVPTX aligns each variadic argument to its size; AMDGPU leaves no gaps.
enum class VarargLayout : uint8_t { Aligned, Packed };

class DeviceFormat {
public:
  DeviceFormat() = default;
  /// `text` ends at its first null, and must outlive this object.
  DeviceFormat(llvm::StringRef text, VarargLayout layout);

  size_t argumentBytes() const { return argumentBytes_; }

  /// The device addresses of the `%s` arguments that are not null, in order of use.
  std::vector<uint64_t> stringAddresses(llvm::StringRef arguments) const;

  /// `strings` holds the text at each of stringAddresses(). Nothing if the result is too long for
  /// printf to count, if a wide character has no encoding, or for `%n` and `%ls`.
  std::optional<std::string> render(llvm::StringRef arguments,
                                    llvm::ArrayRef<std::string> strings) const;

private:
  /// A width or a precision.
  struct Amount {
    int value = -1;
    std::optional<size_t> argument;
  };
  /// Literal text, then one conversion unless `type` is 0.
  struct Piece {
    llvm::StringRef literal;
    llvm::StringRef flags;
    Amount width;
    Amount precision;
    unsigned bits = 32;
    char type = 0;
    size_t argument = 0;
  };
  struct Argument {
    size_t size = sizeof(int);
    size_t offset = 0;
  };

  bool parseConversion(llvm::StringRef &text, Piece &piece);
  Amount parseAmount(llvm::StringRef &text);
  size_t claimArgument(std::optional<size_t> position, size_t size);
  uint64_t read(llvm::StringRef arguments, size_t index) const;
  bool convert(const Piece &piece, llvm::StringRef arguments, const char *string,
               std::string &out) const;

  std::vector<Piece> pieces_;
  std::vector<Argument> arguments_;
  size_t nextArgument_ = 0;
  size_t argumentBytes_ = 0;
};

} // namespace ferry

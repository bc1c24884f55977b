// The ol* functions for programs and their symbols. Thread-safe.
#pragma once

#include "api/offload/ordered_queue.h"

#include "llvm/ADT/StringMap.h"

namespace ferry::ol {

struct Symbol {
  using Handle = ol_symbol_handle_t;
  static constexpr ol_errc_t kInvalidHandle = OL_ERRC_INVALID_VALUE;
  static constexpr const char *kNoun = "symbol";

  ListedDevice *listed = nullptr;
  std::string name;
  Kernel *kernel = nullptr; ///< Null for a variable.
  std::optional<std::vector<uint32_t>> parameterSizes;
  DeviceRange variable;
};

struct Program {
  using Handle = ol_program_handle_t;
  static constexpr ol_errc_t kInvalidHandle = OL_ERRC_INVALID_ARGUMENT;
  static constexpr const char *kNoun = "program";

  ListedDevice *listed = nullptr;
  std::unique_ptr<Image> image;
  Handle handle = nullptr;

  DriverMutex mutex;
  /// The symbols that have been asked for, by ol_symbol_kind_t and name.
  std::array<llvm::StringMap<ol_symbol_handle_t>, OL_SYMBOL_KIND_LAST> symbols
      FERRY_GUARDED_BY(mutex);
};

Expected<Info> symbolInfo(Symbol &symbol, ol_symbol_info_t property);

Error olIsValidBinary(ListedDevice &listed, Required<const void *> data, size_t size,
                      Required<bool *> out);
Error olCreateProgram(ListedDevice &listed, Required<const void *> data, size_t size,
                      Required<ol_program_handle_t *> out);
Error olDestroyProgram(Program &program);

Error olGetSymbol(Program &program, Required<const char *> name, ol_symbol_kind_t kind,
                  Required<ol_symbol_handle_t *> out);
inline constexpr auto olGetSymbolInfo = InfoPair<symbolInfo>::value;
inline constexpr auto olGetSymbolInfoSize = InfoPair<symbolInfo>::size;

} // namespace ferry::ol

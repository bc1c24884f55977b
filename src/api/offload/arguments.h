// The one layer that checks the ol* API's arguments.
//
// An implementation states what it needs by the types of its parameters, and Argument<Type> turns
// what the program passed into that, or gives the code to fail with:
//
//     Object &      a live handle            Required<T *>   a pointer that is not null
//     Optional<O>   a live handle, or null   Positive        a size that is not 0
//     an enum       one of its values        anything else   as it is
#pragma once

#include "api/offload/handle_table.h"

#include <type_traits>

namespace ferry::ol {

template <typename Pointer> struct Required {
  Pointer value = nullptr;
};
template <typename Object> struct Optional {
  Object *value = nullptr;
};
struct Positive {
  size_t value = 0;
};

constexpr uint32_t valueCount(ol_alloc_type_t) { return OL_ALLOC_TYPE_LAST; }
constexpr uint32_t valueCount(ol_device_info_t) { return OL_DEVICE_INFO_LAST; }
constexpr uint32_t valueCount(ol_event_flags_t) { return OL_EVENT_FLAGS_LAST; }
constexpr uint32_t valueCount(ol_event_info_t) { return OL_EVENT_INFO_LAST; }
constexpr uint32_t valueCount(ol_mem_info_t) { return OL_MEM_INFO_LAST; }
constexpr uint32_t valueCount(ol_platform_info_t) { return OL_PLATFORM_INFO_LAST; }
constexpr uint32_t valueCount(ol_queue_info_t) { return OL_QUEUE_INFO_LAST; }
constexpr uint32_t valueCount(ol_symbol_info_t) { return OL_SYMBOL_INFO_LAST; }
constexpr uint32_t valueCount(ol_symbol_kind_t) { return OL_SYMBOL_KIND_LAST; }

/// `limit` is the first flag that is not in use.
Error checkFlags(uint32_t flags, uint32_t limit);

/// Why an argument was refused.
struct Refusal {
  ol_errc_t code = OL_ERRC_SUCCESS;
  const char *noun = nullptr; ///< What a handle should have stood for.

  explicit operator bool() const { return code != OL_ERRC_SUCCESS; }
  [[gnu::cold]] Error toError(llvm::StringRef argumentName) const;
};

template <typename Value> struct Argument {
  Refusal read(Value given) {
    value = given;
    if constexpr (std::is_enum_v<Value>)
      if (static_cast<uint32_t>(given) >= valueCount(given))
        return {OL_ERRC_INVALID_ENUMERATION};
    return {};
  }
  Value get() const { return value; }

  Value value{};
};

template <typename Pointer> struct Argument<Required<Pointer>> {
  Refusal read(Pointer given) {
    value = given;
    return {given ? OL_ERRC_SUCCESS : OL_ERRC_INVALID_NULL_POINTER};
  }
  Required<Pointer> get() const { return {value}; }

  Pointer value = nullptr;
};

template <> struct Argument<Positive> {
  Refusal read(size_t given) {
    value = given;
    return {given != 0 ? OL_ERRC_SUCCESS : OL_ERRC_INVALID_SIZE};
  }
  Positive get() const { return {value}; }

  size_t value = 0;
};

template <typename Object> struct Argument<Object &> {
  Refusal read(typename Object::Handle given) {
    if (!given)
      return {OL_ERRC_INVALID_NULL_HANDLE};
    value = handleTable<Object>().find(given);
    return {value ? OL_ERRC_SUCCESS : Object::kInvalidHandle, Object::kNoun};
  }
  Object &get() const { return *value; }

  Object *value = nullptr;
};

template <typename Object> struct Argument<Optional<Object>> {
  Refusal read(typename Object::Handle given) { return given ? object.read(given) : Refusal{}; }
  Optional<Object> get() const { return {object.value}; }

  Argument<Object &> object;
};

} // namespace ferry::ol

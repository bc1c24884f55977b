#include "observers/profile/json_parts.h"

#include "llvm/Support/JSON.h"

namespace ferry::profile {
namespace {

/// Where `mark` first stands outside all strings and brackets, or else the text's end. Nothing if
/// they are unbalanced.
std::optional<size_t> findOutermost(llvm::StringRef text, char mark) {
  int64_t depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < text.size() && depth >= 0; ++at) {
    const char each = text[at];
    if (each == '"')
      isInString = !isInString;
    else if (isInString)
      at += each == '\\';
    else if (each == mark && depth == 0)
      return at;
    else
      depth += (each == '[' || each == '{') - (each == ']' || each == '}');
  }
  return depth == 0 && !isInString ? std::optional(text.size()) : std::nullopt;
}

bool forEachPart(llvm::StringRef text, const char *opening, const char *closing,
                 llvm::function_ref<bool(llvm::StringRef)> visit) {
  text = text.trim();
  if (!text.consume_front(opening) || !text.consume_back(closing))
    return false;
  for (bool hasMore = !text.ltrim().empty(); hasMore;) {
    std::optional<size_t> end = findOutermost(text, ',');
    if (!end || !visit(text.take_front(*end).trim()))
      return false;
    hasMore = *end != text.size();
    text = text.substr(*end + 1);
  }
  return true;
}

} // namespace

bool forEachElement(llvm::StringRef array, llvm::function_ref<bool(llvm::StringRef)> visit) {
  return forEachPart(array, "[", "]", visit);
}

bool forEachMember(llvm::StringRef object,
                   llvm::function_ref<bool(llvm::StringRef, llvm::StringRef)> visit) {
  return forEachPart(object, "{", "}", [&](llvm::StringRef member) {
    const size_t colon = findOutermost(member, ':').value_or(member.size());
    if (colon + 1 >= member.size() || !member.starts_with("\""))
      return false;
    auto name = llvm::expectedToOptional(llvm::json::parse(member.take_front(colon)));
    return name && visit(name->getAsString().value_or(""), member.substr(colon + 1).ltrim());
  });
}

} // namespace ferry::profile

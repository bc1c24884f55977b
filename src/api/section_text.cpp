#include "api/section_text.h"

#include "support/source_location.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace ferry {
namespace {

using llvm::StringRef;

/// Reads sums and products of decimal numbers, which is what macros usually expand to.
class Arithmetic {
public:
  static std::optional<uint64_t> valueOf(StringRef text) {
    if (text.empty() || llvm::isAlpha(text.front()))
      return std::nullopt;
    Arithmetic reader(text);
    int64_t value = reader.sum(0);
    bool isNumber = reader.isValid_ && reader.rest_.empty() && value >= 0;
    return isNumber ? std::optional<uint64_t>(value) : std::nullopt;
  }

private:
  static constexpr int kDeepest = 16;

  explicit Arithmetic(StringRef text) : rest_(text) {}

  bool take(StringRef token) {
    rest_.consume_front(" ");
    return isValid_ && rest_.consume_front(token);
  }

  // NOLINTBEGIN(misc-no-recursion): kDeepest bounds it.
  int64_t sum(int depth) {
    int64_t value = product(depth);
    for (bool adds = take("+"); adds || take("-"); adds = take("+")) {
      int64_t term = product(depth);
      isValid_ &= adds ? !__builtin_add_overflow(value, term, &value)
                       : !__builtin_sub_overflow(value, term, &value);
    }
    return value;
  }

  int64_t product(int depth) {
    int64_t value = operand(depth);
    for (bool multiplies = take("*"); multiplies || take("/"); multiplies = take("*")) {
      int64_t factor = operand(depth);
      if (multiplies)
        isValid_ &= !__builtin_mul_overflow(value, factor, &value);
      else if (factor > 0)
        value /= factor;
      else
        isValid_ = false;
    }
    return value;
  }

  int64_t operand(int depth) {
    int64_t value = 0;
    if (depth < kDeepest && take("(")) {
      value = sum(depth + 1);
      isValid_ &= take(")");
      return value;
    }
    isValid_ &= !rest_.consumeInteger(10, value);
    if (rest_.consume_front("_")) // Fortran's kind.
      rest_ = rest_.drop_while(llvm::isDigit);
    rest_ = rest_.drop_while([](char c) { return c == 'U' || c == 'L'; });
    return value;
  }
  // NOLINTEND(misc-no-recursion)

  StringRef rest_;
  bool isValid_ = true;
};

int nestingChange(char c) { return (c == '[' || c == '(') - (c == ']' || c == ')'); }

/// Where the bracket that ends `text` opens, or npos.
size_t openingOfLast(StringRef text) {
  int depth = 0;
  for (size_t at = text.size(); at-- != 0;)
    if ((depth += nestingChange(text[at])) == 0)
      return at;
  return StringRef::npos;
}

/// Splits `text` at each character outside brackets for whose place `isSeparator` holds.
llvm::SmallVector<StringRef, 4> splitOutsideBrackets(StringRef text, auto isSeparator) {
  llvm::SmallVector<StringRef, 4> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    depth += nestingChange(text[at]);
    if (depth == 0 && isSeparator(at))
      parts.push_back(text.slice(std::exchange(start, at + 1), at));
  }
  parts.push_back(text.substr(start));
  return parts;
}

bool isWordCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

/// clang prints `lower: :step` without the space, so in C++ it looks like `scope::name`.
bool startsScopeOperator(StringRef text, size_t at) {
  StringRef after = text.substr(at);
  if (!after.consume_front("::") || after.empty() || !isWordCharacter(after[0]) ||
      llvm::isDigit(after[0]))
    return false;
  StringRef before = text.take_front(at);
  size_t word = at;
  while (word != 0 && isWordCharacter(text[word - 1]))
    --word;
  return word == at ? !before.ends_with(")") && !before.ends_with("]") : !llvm::isDigit(text[word]);
}

Subscript readCSubscript(StringRef text, bool hasScopes) {
  auto parts = splitOutsideBrackets(text, [&](size_t at) {
    if (text[at] != ':' || (at != 0 && (text[at - 1] == ' ' || text[at - 1] == '?')))
      return false; // A conditional has one of these before its colon.
    return !hasScopes ||
           !(startsScopeOperator(text, at) || (at != 0 && startsScopeOperator(text, at - 1)));
  });
  Subscript subscript{.isSection = parts.size() > 1, .omitsLower = parts[0].empty()};
  subscript.lower = subscript.omitsLower ? 0 : Arithmetic::valueOf(parts[0]);
  if (subscript.isSection) {
    subscript.omitsLength = parts[1].empty();
    subscript.length = Arithmetic::valueOf(parts[1]);
  }
  if (parts.size() > 2 && !parts[2].empty())
    subscript.step = Arithmetic::valueOf(parts[2]);
  return subscript;
}

Subscript readFortranSubscript(StringRef text) {
  auto parts = splitOutsideBrackets(text, [&](size_t at) { return text[at] == ':'; });
  Subscript subscript{.isSection = parts.size() > 1,
                      .omitsLower = parts[0].empty(),
                      .omitsLength = parts.back().empty(),
                      .lower = Arithmetic::valueOf(parts[0])};
  if (parts[0] == parts.back() && !subscript.omitsLower)
    return subscript;
  std::optional<uint64_t> upper = Arithmetic::valueOf(parts.back());
  subscript.length = std::nullopt;
  if (subscript.lower && upper)
    subscript.length = *upper < *subscript.lower ? 0 : *upper - *subscript.lower + 1;
  return subscript;
}

} // namespace

SectionText SectionText::ofC(const char *name) {
  SectionText section;
  if (!name)
    return section;
  SourceLocation location = SourceLocation::ofVariable(name);
  StringRef text = location.name;
  llvm::SmallVector<Subscript, 4> all;
  while (text.ends_with("]") || text.ends_with("])")) {
    size_t opening = openingOfLast(text);
    if (opening == StringRef::npos || (text.ends_with(")") && opening != 0))
      break;
    StringRef inside = text.substr(opening + 1).drop_back();
    if (text.ends_with(")")) { // (a[i])[0:n]
      text = inside;
      continue;
    }
    all.push_back(readCSubscript(inside, !location.file.ends_with(".c")));
    text = text.take_front(opening);
  }
  section.variable = text;
  for (const Subscript &each : llvm::reverse(all))
    if (each.isSection || !section.dimensions.empty())
      section.dimensions.push_back(each);
    else
      section.leading.push_back(each);
  return section;
}

llvm::SmallVector<Subscript, 4> fortranSubscripts(const char *name) {
  StringRef text = SourceLocation::ofVariable(name).name;
  size_t opening = text.ends_with(")") ? openingOfLast(text) : StringRef::npos;
  llvm::SmallVector<Subscript, 4> subscripts;
  if (opening == StringRef::npos || opening == 0)
    return subscripts;
  StringRef inside = text.substr(opening + 1).drop_back();
  for (StringRef each : splitOutsideBrackets(inside, [&](size_t at) { return inside[at] == ','; }))
    subscripts.push_back(readFortranSubscript(each));
  return subscripts;
}

} // namespace ferry

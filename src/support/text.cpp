#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

#include <fnmatch.h>

namespace ferry {

std::string validText(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

std::string jsonString(llvm::StringRef text) {
  std::string literal;
  llvm::raw_string_ostream stream(literal);
  llvm::json::OStream(stream).value(validText(text));
  return literal;
}

std::string printable(llvm::StringRef text) {
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    // UTF-8 spells the second set of controls, U+0080 to U+009F, with 0xC2 in front.
    bool isInSecondSet =
        text[at] == '\xC2' && at + 1 < text.size() && (text[at + 1] & 0xE0) == 0x80;
    at += isInSecondSet;
    if (auto code = static_cast<unsigned char>(text[at]);
        isInSecondSet || code < ' ' || code == 0x7F)
      shown += format("\\x{0:x-2}", unsigned{code});
    else
      shown += text[at];
  }
  return shown;
}

bool matches(llvm::StringRef pattern, llvm::StringRef text) {
  std::string escaped;
  for (char each : pattern)
    escaped += each == '*' ? std::string("*") : std::string{'\\', each};
  return fnmatch(escaped.c_str(), text.str().c_str(), 0) == 0;
}

Error forEachTypedLine(llvm::StringRef path, llvm::function_ref<Error(llvm::StringRef)> visit) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return makeError(ErrorCode::NotFound, "cannot read '{0}': {1}", path,
                     file.getError().message());
  llvm::StringRef text = (*file)->getBuffer();
  if (text.contains('\0'))
    return makeError(ErrorCode::InvalidArgument, "'{0}' is not UTF-8 text; save it as that", path);
  text.consume_front("\xEF\xBB\xBF");
  for (unsigned number = 1; !text.empty(); ++number) {
    const llvm::StringRef line = text.take_front(text.find_first_of("\r\n"));
    text = text.substr(line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1));
    if (llvm::StringRef content = line.split('#').first.trim(); !content.empty())
      if (Error error = visit(content)) {
        Failure failure = takeFailure(std::move(error));
        failure.message = format("{0}, line {1}: {2}", path, number, failure.message);
        return makeError(std::move(failure));
      }
  }
  return Error::success();
}

} // namespace ferry

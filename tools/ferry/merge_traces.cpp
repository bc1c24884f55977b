// `ferry report --trace`: puts the traces of a job's processes in one file, on one clock. A trace
// has one event on each line, so none is held in memory.
#include "commands.h"

#include "support/message.h"
#include "support/text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/MemoryBuffer.h"

namespace ferry::tool {
namespace {

struct TraceFile {
  const char *path;
  std::unique_ptr<llvm::MemoryBuffer> text;
  std::optional<uint64_t> start;
};

Expected<TraceFile> openTrace(const char *path) {
  auto refuse = [&](llvm::StringRef why) {
    return makeError(ErrorCode::InvalidArgument, "cannot read '{0}': {1}", printable(path), why);
  };
  auto text = llvm::MemoryBuffer::getFile(path);
  if (!text)
    return refuse(text.getError().message());
  const llvm::StringRef first =
      (*text)->getBuffer().take_front(4096).split('\n').first.rtrim(",\r");
  const auto heading = llvm::expectedToOptional(llvm::json::parse(first.str() + "}"));
  const llvm::json::Object *about =
      heading && heading->getAsObject() ? heading->getAsObject()->getObject("otherData") : nullptr;
  if (!about || about->getString("format") != "ferry-trace")
    return refuse("it is not a trace as 'ferry profile --trace FILE' saves it");
  if (about->getInteger("version") != 1)
    return refuse("the trace is of a newer version; use a newer Ferry");
  return TraceFile{path, std::move(*text), about->getInteger("start_unix_us")};
}

/// Within a name a quote is escaped, so the key is found only where it is one.
void changeNumber(std::string &event, llvm::StringRef key,
                  llvm::function_ref<uint64_t(uint64_t)> change) {
  const size_t at = event.find(key);
  if (at == std::string::npos)
    return;
  const llvm::StringRef digits =
      llvm::StringRef(event).substr(at + key.size()).take_while(llvm::isDigit);
  if (uint64_t number = 0; !digits.getAsInteger(10, number))
    event.replace(at + key.size(), digits.size(), std::to_string(change(number)));
}

} // namespace

Expected<int> mergeTraces(const Request &request) {
  std::vector<TraceFile> traces;
  uint64_t start = UINT64_MAX;
  for (const char *path : request.operands) {
    FERRY_TRY_ASSIGN(TraceFile trace, openTrace(path));
    start = std::min(start, trace.start.value_or(start));
    traces.push_back(std::move(trace));
  }
  Error error = llvm::writeToOutput(*request.trace, [&](llvm::raw_ostream &out) {
    out << R"({"otherData": {"format": "ferry-merged-trace", "version": 1},)" << '\n'
        << R"("displayTimeUnit": "ns", "traceEvents": [)";
    llvm::ListSeparator separator(",");
    for (auto [index, trace] : llvm::enumerate(traces)) {
      if (!trace.text->getBuffer().rtrim().ends_with("\n]}"))
        warn(format("'{0}' is cut short; its whole events are kept", printable(trace.path)));
      for (llvm::line_iterator line(*trace.text); !line.is_at_end(); ++line) {
        std::string event = line->rtrim(",\r").str();
        const bool isArrow = event.contains(R"("cat":"arrow")");
        if (!event.starts_with(R"({"ph":)") || !event.ends_with(isArrow ? "}" : "}}"))
          continue;
        // Processes on different machines may have the same number.
        changeNumber(event, R"(,"pid":)", [&](uint64_t) { return index + 1; });
        changeNumber(event, R"(,"id":)", [&](uint64_t id) { return id * traces.size() + index; });
        changeNumber(event, R"(,"ts":)",
                     [&](uint64_t time) { return time + trace.start.value_or(start) - start; });
        out << separator << '\n' << event;
      }
    }
    out << "\n]}\n";
    return Error::success();
  });
  if (error)
    return makeError(ErrorCode::InvalidArgument, "cannot write {0}",
                     takeFailure(std::move(error)).message);
  return 0;
}

} // namespace ferry::tool

#include "observers/check/report/sarif.h"

#include "support/settings.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace ferry::check {
namespace {

using llvm::json::Array;
using llvm::json::Object;

/// Code hosts want paths from the top of the repository, where CI mostly runs.
std::string uriOf(llvm::StringRef file) {
  llvm::SmallString<128> path(file), folder;
  llvm::sys::path::remove_dots(path, true);
  llvm::StringRef rest = path;
  if (!llvm::sys::fs::current_path(folder))
    rest.consume_front((folder + "/").str());
  std::string uri = rest.starts_with("/") ? "file://" : "";
  for (char each : rest)
    uri += llvm::isAlnum(each) || llvm::StringRef("/-._~").contains(each)
               ? std::string(1, each)
               : "%" + llvm::toHex(llvm::StringRef(&each, 1));
  return uri;
}

Object locationOf(const CodePlace &place) {
  Object location;
  if (place.line != 0) {
    Object region{{"startLine", place.line}};
    if (place.column != 0)
      region["startColumn"] = place.column;
    location["physicalLocation"] = Object{{"artifactLocation", Object{{"uri", uriOf(place.file)}}},
                                          {"region", std::move(region)}};
  }
  location["logicalLocations"] =
      Array{Object{{"name", validText(place.function.empty() ? place.file : place.function)}}};
  return location;
}

const char *levelOf(Mistake kind) { return isError(kind) ? "error" : "warning"; }

llvm::json::Value resultOf(const Finding &finding) {
  std::string text = finding.message;
  for (const std::string &note : finding.notes)
    text += "\n" + note;
  Object result{{"ruleId", nameOf(finding.kind)},
                {"level", levelOf(finding.kind)},
                {"message", Object{{"text", validText(text)}}}};
  if (!finding.place.file.empty())
    result["locations"] = Array{locationOf(finding.place)};
  Array frames;
  for (const CodePlace &place : finding.stack)
    frames.push_back(Object{{"location", locationOf(place)}});
  if (!frames.empty())
    result["stacks"] = Array{Object{{"frames", std::move(frames)}}};
  return result;
}

} // namespace

std::string sarifOf(llvm::ArrayRef<Finding> findings) {
  Array rules;
  for (auto [index, kind] : llvm::enumerate(kMistakeNames))
    rules.push_back(Object{{"id", kind.name},
                           {"shortDescription", Object{{"text", kind.meaning}}},
                           {"defaultConfiguration", Object{{"level", levelOf(Mistake(index))}}}});
  // Keys are printed in the order of the alphabet, so the run's name comes near the start.
  llvm::json::Value log = Object{
      {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
      {"version", "2.1.0"},
      {"properties", Object{{"run", validText(settings().profileRun)}}},
      {"runs", Array{Object{{"tool", Object{{"driver", Object{{"name", "ferry check"},
                                                              {"version", FERRY_VERSION},
                                                              {"rules", std::move(rules)}}}}},
                            {"results", Array(llvm::map_range(findings, resultOf))}}}}};
  return format("{0:1}\n", log);
}

} // namespace ferry::check

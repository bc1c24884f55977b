#include "platform/source_lines.h"

#include "platform/subprocess.h"
#include "support/error.h"

#include "llvm/Support/MemoryBuffer.h"

#include <sys/mman.h>
#include <unistd.h>

namespace ferry {
namespace {

/// Empty if it cannot be run.
std::string outputOf(std::vector<std::string> command) {
  const int file = memfd_create("ferry-lines", MFD_CLOEXEC);
  runToEnd({.command = std::move(command), .output = file});
  auto text = llvm::MemoryBuffer::getOpenFile(file, "", -1, false, true);
  close(file);
  return text ? (*text)->getBuffer().str() : "";
}

} // namespace

std::vector<std::vector<SourceLine>> findSourceLines(llvm::StringRef path,
                                                     llvm::ArrayRef<uint64_t> offsets) {
  std::vector<std::string> command{"addr2line", "-afiCe",
                                   path.empty() ? format("/proc/{0}/exe", getpid()) : path.str()};
  for (uint64_t offset : offsets)
    command.push_back(format("{0:x}", offset));
  const std::string answer = outputOf(std::move(command));
  llvm::StringRef rest = answer;
  auto takeLine = [&] { return std::exchange(rest, rest.split('\n').second).split('\n').first; };
  // Each address is answered with itself, and then two lines for each function.
  std::vector<std::vector<SourceLine>> all(offsets.size());
  for (std::vector<SourceLine> &lines : all) {
    takeLine();
    do {
      const llvm::StringRef function = takeLine();
      auto [file, number] = takeLine().split(" (discriminator").first.rsplit(':');
      SourceLine &line = lines.emplace_back(file == "??" ? "" : file.str(), 0,
                                            function == "??" ? "" : function.str());
      number.consumeInteger(10, line.line);
    } while (!rest.empty() && !rest.starts_with("0x"));
  }
  return all;
}

} // namespace ferry

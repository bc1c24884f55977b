// `ferry flags`: what to add to a compiler's command line.
#include "commands.h"
#include "run.h"

#include "support/message.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace ferry::tool {

Expected<int> printFlags(const Request &request) {
  // As in a Makefile, the compiler may have a folder and a version.
  std::string compiler = llvm::sys::path::filename(request.operands.front()).trim().lower();
  const bool isFlang = compiler.contains("flang");
  if (!isFlang && !compiler.contains("clang"))
    return makeError(ErrorCode::InvalidArgument, "'{0}' is neither clang nor flang",
                     request.operands.front());
  FERRY_TRY_ASSIGN(std::string folder, ownLibraryFolder());

  std::vector<std::string> flags;
  if (request.forCompiling || !request.forLinking) {
    flags.emplace_back("-gline-tables-only");
    if (isFlang && !request.forGpu)
      flags.insert(flags.end(),
                   {"-Xflang", "-mlink-builtin-bitcode", "-Xflang", folder + "/ferry-loops.bc"});
  }
  if (request.forLinking || !request.forCompiling)
    flags.insert(flags.end(), {"-L" + folder, "-Xlinker", "-rpath", "-Xlinker", folder});

  // These stay text in a Makefile's recipe or under `eval`.
  constexpr llvm::StringLiteral kSpecial = " \t\n\"'`$\\&|<>()[]{}*?#~!";
  const bool needsQuotes = llvm::StringRef(folder).find_first_of(kSpecial) != llvm::StringRef::npos;
  if (needsQuotes)
    printMessage(messageLine("note", "Ferry's path has to be quoted, so a shell needs 'eval'"));
  for (const std::string &flag : flags) {
    if (needsQuotes && flag.contains(folder))
      llvm::outs() << '\'' << llvm::join(llvm::split(flag, '\''), R"('\'')") << '\'';
    else
      llvm::outs() << flag;
    llvm::outs() << (&flag == &flags.back() ? '\n' : ' ');
  }
  return 0;
}

} // namespace ferry::tool

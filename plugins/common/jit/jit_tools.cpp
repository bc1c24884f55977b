#include "plugins/common/jit/jit_tools.h"

#include "platform/libomp.h"
#include "platform/module.h"
#include "platform/subprocess.h"
#include "support/message.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <fcntl.h>
#include <unistd.h>

namespace ferry {
namespace {

std::string toolInFolder(llvm::StringRef name, llvm::StringRef folder) {
  auto found = llvm::sys::findProgramByName(name, {folder});
  return found ? *found : "";
}

/// The folders of LLVM installations that PATH may lack: that of the program's libomp, and those
/// to which the compilers on PATH are links.
std::vector<std::string> foldersOfCompilers(const std::string &suffix) {
  std::vector<std::string> folders;
  auto addFolderOf = [&](llvm::StringRef file, const char *below) {
    if (llvm::SmallString<256> real; !llvm::sys::fs::real_path(file, real))
      folders.push_back((llvm::sys::path::parent_path(real) + below).str());
  };
  if (libomp::isBound())
    // Upstream keeps it in lib/TRIPLE, and others in lib.
    for (const char *below : {"/../bin", "/../../bin"})
      addFolderOf(moduleOf(reinterpret_cast<void *>(libomp::offloadPolicy)).path, below);
  for (const char *compiler : {"clang", "flang"})
    if (auto link = llvm::sys::findProgramByName(compiler + suffix))
      addFolderOf(*link, "");
  return folders;
}

/// In FERRY_JIT_TOOLS if that is set, and otherwise on PATH. Empty if it is not there.
std::string installedTool(const std::string &name) {
  llvm::SmallString<256> folder;
  llvm::sys::fs::expand_tilde(settings().jitTools, folder);
  auto found = folder.empty() ? llvm::sys::findProgramByName(name) : toolInFolder(name, folder);
  return found ? *found : "";
}

/// Those on PATH, each with its suffix, and then those beside the user's compiler.
std::vector<std::pair<std::string, std::string>> candidatesForLlc(uint32_t version) {
  constexpr uint32_t kLaterVersionsTried = 10;
  const std::string own = format("-{0}", version);
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string &suffix : {own, std::string()})
    found.emplace_back(installedTool("llc" + suffix), suffix);
  for (uint32_t later = 1; later <= kLaterVersionsTried; ++later)
    found.emplace_back(installedTool(format("llc-{0}", version + later)),
                       format("-{0}", version + later));
  // Each search costs file-system calls, which a thousand ranks make at once.
  if (settings().jitTools.empty() && found.front().first.empty())
    for (const std::string &suffix : {own, std::string()})
      for (const std::string &folder : foldersOfCompilers(suffix))
        found.emplace_back(toolInFolder("llc", folder), "");
  return found;
}

std::string findPtxas() {
  std::string found = installedTool("ptxas");
  if (auto onPath = llvm::sys::findProgramByName("ptxas"); found.empty() && onPath)
    found = *onPath;
  for (const char *root : std::initializer_list<const char *>{
           std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"), "/usr/local/cuda"})
    if (found.empty() && root != nullptr)
      found = toolInFolder("ptxas", std::string(root) + "/bin");
  return found;
}

/// Distributions link `llc-N` to a folder that holds the whole of version N.
std::string companionTool(llvm::StringRef name, llvm::StringRef llc, const std::string &suffix) {
  std::string found = toolInFolder(name, llvm::sys::path::parent_path(llc));
  return found.empty() ? installedTool(name.str() + suffix) : found;
}

Error missingTools(const std::string &what, const char *remedy) {
  return makeError(Failure{ErrorCode::Unsupported,
                           "the device image is LLVM bitcode (-fopenmp-target-jit), and " + what,
                           {remedy}});
}

/// Runs `command` with its output in `log`, and says what went wrong, if anything.
std::string runLogged(std::vector<std::string> command, const std::string &log) {
  int file = open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0)
    return llvm::errnoAsErrorCode().message();
  Subprocess tool{.command = std::move(command), .output = file, .errors = file};
  // A library preloaded into the program, such as a profiler's, has no business in the tools.
  for (char **each = environ; each != nullptr && *each != nullptr; ++each)
    if (!llvm::StringRef(*each).starts_with("LD_PRELOAD="))
      tool.environment.emplace_back(*each);
  std::string trouble = runToEnd(tool);
  close(file);
  return trouble;
}

} // namespace

std::string JitTools::identity() const {
  std::string text;
  for (const std::string *tool : {&opt, &llc, &linker}) {
    llvm::sys::fs::file_status status;
    std::ignore = llvm::sys::fs::status(*tool, status);
    text += format("{0} {1} {2}\n", *tool, status.getSize(),
                   status.getLastModificationTime().time_since_epoch().count());
  }
  return text;
}

Expected<std::vector<JitTools>> findJitTools(DeviceKind kind, uint32_t version) {
  std::string ptxas = kind == DeviceKind::Cuda ? findPtxas() : "";
  const char *linker = kind == DeviceKind::Amdgpu ? "ld.lld" : "clang";
  const char *missing = "llc";
  std::vector<JitTools> sets;
  for (const auto &[link, suffix] : candidatesForLlc(version)) {
    llvm::SmallString<256> llc;
    if (link.empty() || llvm::sys::fs::real_path(link, llc) ||
        llvm::any_of(sets, [&](const JitTools &set) { return set.llc == llc; }))
      continue;
    JitTools tools{companionTool("opt", llc, suffix), llc.str().str(),
                   kind == DeviceKind::Cuda ? ptxas : companionTool(linker, llc, suffix)};
    if (tools.linker.empty() && kind != DeviceKind::Cuda)
      tools.linker = installedTool(linker); // Any version can link.
    if (tools.opt.empty() || (tools.linker.empty() && kind != DeviceKind::Cuda))
      missing = tools.opt.empty() ? "opt" : linker;
    else
      sets.push_back(std::move(tools));
  }

  if (sets.empty())
    return missingTools(
        format("'{0}' of LLVM {1} or later was not found {2}", missing, version,
               settings().jitTools.empty() ? "on PATH" : "in '" + settings().jitTools + "'"),
        "install LLVM's tools, name their folder in FERRY_JIT_TOOLS, or build "
        "without -fopenmp-target-jit");
  if (kind == DeviceKind::Cuda && ptxas.empty())
    return missingTools("the CUDA toolkit's 'ptxas' was not found",
                        "put it on PATH, set CUDA_HOME, or build without -fopenmp-target-jit");
  return sets;
}

JitWorkshop::~JitWorkshop() {
  if (!folder_.empty())
    std::ignore = llvm::sys::fs::remove_directories(folder_);
}

Error JitWorkshop::create() {
  llvm::SmallString<256> parent;
  llvm::sys::path::system_temp_directory(true, parent);
  std::ignore = llvm::sys::fs::make_absolute(parent); // So that no path looks like an option.
  std::string folder = parent.str().str() + "/ferry-jit-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    return makeError(ErrorCode::Unsupported, "cannot make a folder in '{0}' (TMPDIR): {1}",
                     parent.str().str(), llvm::errnoAsErrorCode().message());
  folder_ = std::move(folder);
  return Error::success();
}

Expected<std::string> JitWorkshop::write(llvm::StringRef name, llvm::StringRef bytes) const {
  std::string path = folder_ + '/' + name.str();
  FERRY_TRY(writeWholeFile(path, bytes));
  return path;
}

Expected<std::string> JitWorkshop::run(const std::string &tool, std::vector<std::string> arguments,
                                       llvm::StringRef output) const {
  constexpr size_t kLinesQuoted = 6;
  std::string path = folder_ + '/' + output.str();
  std::string log = path + ".log";
  arguments.insert(arguments.begin(), {tool, "-o", path});
  FERRY_DEBUG("running {0}", llvm::join(arguments, " "));

  std::string trouble = runLogged(std::move(arguments), log);
  if (trouble.empty() && llvm::sys::fs::exists(path)) // A tool that fails leaves no output.
    return path;

  Failure failure{ErrorCode::InvalidImage, format("{0} failed on the image's bitcode ({1})", tool,
                                                  trouble.empty() ? "no output" : trouble)};
  std::string said = llvm::expectedToOptional(readWholeFile(log)).value_or("");
  for (llvm::StringRef line : llvm::split(said, '\n'))
    if (!line.empty() && failure.notes.size() < kLinesQuoted)
      failure.notes.push_back(line.str());
  return makeError(std::move(failure));
}

Expected<std::string> readWholeFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return makeError(ErrorCode::NotFound, "cannot read '{0}': {1}", path,
                     buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

Error writeWholeFile(const std::string &path, llvm::StringRef bytes) {
  std::error_code code;
  llvm::raw_fd_ostream out(path, code);
  if (!code) {
    out << bytes;
    out.flush();
    code = out.error();
    out.clear_error();
  }
  if (code)
    return makeError(ErrorCode::InvalidArgument, "cannot write '{0}': {1}", path, code.message());
  return Error::success();
}

} // namespace ferry

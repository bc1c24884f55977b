// `ferry run`, `check` and `profile`. Each sets variables and then becomes the program, so signals,
// the exit status and the process's number are the program's own. None reads the settings: the
// program does, and says once what is wrong with them.
#include "run.h"

#include "amd_compiler.h"
#include "commands.h"
#include "program.h"
#include "supervisor.h"

#include "observers/check/report/suppressions.h"
#include "observers/record/folder.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <chrono>
#include <cstring>
#include <unistd.h>

namespace ferry::tool {
namespace {

constexpr const char *kRuntimeName = "libomptarget.so";

void prependToList(const char *variable, const std::string &entry) {
  llvm::StringRef old = std::getenv(variable);
  setenv(variable, (old.empty() ? entry : entry + ":" + old.str()).c_str(), true);
}

/// Whether LD_LIBRARY_PATH alone is sure to make Ferry the program's runtime.
bool followsLibraryPath(const ProgramFile &program, const std::string &folder) {
  return !program.hasRpath && llvm::any_of(program.neededNames, [&](llvm::StringRef name) {
    return name.starts_with(kRuntimeName) && llvm::sys::fs::exists(folder + "/" + name);
  });
}

void redirectLoader(const std::string &folder) {
  prependToList("LD_AUDIT", folder + "/libferry-redirect.so");
  // With an auditor, glibc sizes the static thread-local block before it has seen the libraries
  // that need room in it, such as jemalloc.
  prependToList("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
}

/// A check that had nothing to look at must not pass in silence.
void warnIfBuiltForHostOnly(const ProgramFile &program) {
  if (program.needs(kRuntimeName) || !(program.needs("libomp.") || program.needs("libgomp.")))
    return;
  auto libraries = llvm::expectedToOptional(readNeededLibraries(program));
  if (libraries &&
      llvm::none_of(libraries->found, [](auto &library) { return library.needs(kRuntimeName); }))
    warn(format("'{0}' does not link libomptarget, so Ferry sees only the libraries that it opens "
                "later; build it with clang or flang and -fopenmp-targets",
                program.path));
}

Error putFerryUnder(const char *name) {
  std::optional<ProgramFile> program = llvm::expectedToOptional(readProgram(locateProgram(name)));
  if (std::optional<std::string> why = program.and_then(whyLinkedForAmd)) {
    warn(*why + ". It is started without Ferry");
    return Error::success();
  }
  FERRY_TRY_ASSIGN(std::string folder, preferOwnLibraries());
  if (program)
    warnIfBuiltForHostOnly(*program);
  if (!program || !followsLibraryPath(*program, folder))
    redirectLoader(folder);
  return Error::success();
}

Expected<int> becomeProgram(const Request &request) {
  const char *name = request.operands.front();
  FERRY_TRY(putFerryUnder(name));
  if (request.devicePerRank)
    setenv("FERRY_DEVICE_PER_RANK", "on", true);
  execvp(name, request.operands.data());

  int cause = errno;
  Failure failure{ErrorCode::NotFound, format("cannot run '{0}': {1}", name, std::strerror(cause))};
  if (cause == ENOENT && llvm::sys::fs::exists(name))
    failure.notes.push_back(std::strchr(name, '/')
                                ? "the file is there, but the interpreter that it names is not"
                                : format("for the one in this folder, write './{0}'", name));
  reportError(makeError(std::move(failure)));
  constexpr int kNotRunnableStatus = 126, kNotFoundStatus = 127; // As a shell's.
  return cause == ENOENT ? kNotFoundStatus : kNotRunnableStatus;
}

/// Fails now rather than after a long run. The path is made absolute, as scripts change folder.
Error setOutputFile(const char *variable, const std::optional<std::string> &path) {
  if (!path)
    return Error::success();
  namespace fs = llvm::sys::fs;
  llvm::SmallString<128> absolute(*path);
  std::error_code problem = fs::make_absolute(absolute);
  if (!problem)
    problem =
        fs::access(fs::exists(absolute) ? absolute.str() : llvm::sys::path::parent_path(absolute),
                   fs::AccessMode::Write);
  if (!problem && fs::is_directory(absolute))
    problem = std::make_error_code(std::errc::is_a_directory);
  if (problem)
    return makeError(ErrorCode::InvalidArgument, "cannot write '{0}': {1}", *path,
                     problem.message());
  setenv(variable, absolute.c_str(), true);
  return Error::success();
}

void nameThisRun() {
  auto now = std::chrono::system_clock::now().time_since_epoch().count();
  setenv("FERRY_PROFILE_RUN", format("{0:x-}-{1}", now, getpid()).c_str(), false);
}

bool isSureToLoadFerry(const ProgramFile &program) {
  return !whyLinkedForAmd(program) && llvm::any_of(program.neededNames, [](llvm::StringRef name) {
    std::optional<std::string> folder = llvm::expectedToOptional(ownLibraryFolder());
    return name.starts_with(kRuntimeName) && folder && llvm::sys::fs::exists(*folder + "/" + name);
  });
}

std::string whyNeverLoaded(const std::optional<ProgramFile> &program) {
  if (program && program->needs("libgomp."))
    return "it uses GCC's OpenMP runtime; build it with clang or flang and -fopenmp-targets";
  if (program && program->needs(kRuntimeName))
    return "it is linked to a libomptarget that Ferry does not stand in for";
  if (program && program->needs("libomp."))
    return "it does not link libomptarget; build it with -fopenmp-targets or --offload-arch";
  return "neither it nor any program that it started links libomptarget. If it starts them on "
         "other "
         "machines or with another environment, put 'ferry check' directly before those";
}

} // namespace

Expected<std::string> ownLibraryFolder() {
  llvm::SmallString<128> folder;
  FERRY_TRY(llvm::errorCodeToError(llvm::sys::fs::real_path("/proc/self/exe", folder)));
  llvm::sys::path::append(folder, "../../lib");
  llvm::sys::path::remove_dots(folder, true);
  if (!llvm::sys::fs::exists(folder + "/libomptarget.so.22.1"))
    return makeError({ErrorCode::NotFound,
                      format("Ferry's libraries are not in '{0}'", folder),
                      {"keep bin and lib side by side; link to the command rather than copy it"}});
  if (folder.find_first_of(":;") != llvm::StringRef::npos)
    return makeError(ErrorCode::Unsupported,
                     "the dynamic loader cannot search '{0}', as it holds a ':' or ';'; move Ferry",
                     folder.str().str());
  return folder.str().str();
}

Expected<std::string> preferOwnLibraries() {
  FERRY_TRY_ASSIGN(std::string folder, ownLibraryFolder());
  prependToList("LD_LIBRARY_PATH", folder);
  return folder;
}

Expected<int> runProgram(const Request &request) { return becomeProgram(request); }

Expected<int> checkProgram(const Request &request) {
  if (request.suppressions) {
    FERRY_TRY(check::Suppressions::read(*request.suppressions).takeError());
    llvm::SmallString<128> absolute(*request.suppressions);
    FERRY_TRY(llvm::errorCodeToError(llvm::sys::fs::make_absolute(absolute)));
    setenv("FERRY_CHECK_SUPPRESSIONS", absolute.c_str(), true);
  }
  FERRY_TRY(setOutputFile("FERRY_CHECK_LOG", request.log));
  FERRY_TRY(setOutputFile("FERRY_CHECK_SARIF", request.sarif));
  setenv("FERRY_CHECK", "on", true);
  if (request.isStrict)
    setenv("FERRY_CHECK_STRICT", "on", true);
  nameThisRun();
  const char *name = request.operands.front();
  std::optional<ProgramFile> program = llvm::expectedToOptional(readProgram(locateProgram(name)));
  if (program && isSureToLoadFerry(*program))
    return becomeProgram(request);
  return superviseCheck(name, whyNeverLoaded(program), [&] { return becomeProgram(request); });
}

Expected<int> recordProgram(const Request &request) {
  if (!request.output) {
    printMessage(messageLine("error", "'ferry record' needs --output DIR"));
    return kUsageStatus;
  }
  FERRY_TRY_ASSIGN(uint32_t launch, positiveOption("--launch", request.launch));
  llvm::SmallString<128> folder(*request.output);
  FERRY_TRY(llvm::errorCodeToError(llvm::sys::fs::make_absolute(folder)));
  FERRY_TRY(record::Folder(folder.str().str()).create());
  setenv("FERRY_RECORD", folder.c_str(), true);
  if (request.kernel)
    setenv("FERRY_RECORD_KERNEL", request.kernel->c_str(), true);
  if (launch != 0)
    setenv("FERRY_RECORD_LAUNCH", std::to_string(launch).c_str(), true);
  return becomeProgram(request);
}

Expected<int> profileProgram(const Request &request) {
  if (request.isQuiet && !request.json && !request.trace) {
    printMessage(messageLine("error", "--quiet would leave no result; add --json or --trace"));
    return kUsageStatus;
  }
  FERRY_TRY(setOutputFile("FERRY_PROFILE_JSON", request.json));
  FERRY_TRY(setOutputFile("LIBOMPTARGET_PROFILE", request.trace));
  setenv("FERRY_PROFILE", request.isQuiet ? "off" : "on", true);
  nameThisRun();
  return becomeProgram(request);
}

} // namespace ferry::tool

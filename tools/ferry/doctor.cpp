// `ferry doctor`: what this machine has and whether it works, in the form of a bug report.
#include "commands.h"
#include "device_trial.h"
#include "program.h"
#include "run.h"

#include "observers/profile/text_table.h"
#include "platform/libomp.h"
#include "platform/module.h"
#include "platform/pages.h"
#include "runtime/plugins.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

namespace ferry::tool {
namespace {

void printLine(llvm::StringRef label, llvm::StringRef text) {
  llvm::outs() << format("  {0,-10}{1}\n", label, printable(text));
  llvm::outs().flush(); // A driver may hang or crash in the next step.
}

std::string realPathOf(llvm::StringRef path) {
  llvm::SmallString<256> real;
  return llvm::sys::fs::real_path(path, real) ? path.str() : real.str().str();
}

/// The file that the loader gives for this name.
Expected<std::string> openLibrary(const std::string &name, const char *function) {
  void *library = dlopen(name.c_str(), RTLD_LAZY);
  void *found = library ? dlsym(library, function) : nullptr;
  if (!found)
    return makeError(ErrorCode::NotFound, "{0}", dlerror());
  return realPathOf(moduleOf(found).path);
}

bool isLibomp(llvm::StringRef path) {
  const llvm::StringRef name = llvm::sys::path::filename(path);
  return name.starts_with("libomp.so") || name.starts_with("libiomp5.so");
}

/// Returns false if the program could not start, or would have two.
bool printLibomp(const Request &request) {
  std::vector<std::string> found;
  bool isMissing = false;
  if (!request.operands.empty()) {
    auto program = llvm::expectedToOptional(readProgram(locateFile(request.operands.front())));
    auto needed = program ? llvm::expectedToOptional(readNeededLibraries(*program)) : std::nullopt;
    for (const std::string &name : needed ? needed->missing : std::vector<std::string>()) {
      isMissing = true;
      printLine(isLibomp(name) ? "libomp" : "Library",
                "FAILED: the program needs " + name + ", which is not on LD_LIBRARY_PATH");
    }
    for (size_t index = 0; needed && index < needed->found.size(); ++index)
      if (isLibomp(needed->found[index].path))
        found.push_back(realPathOf(needed->found[index].path));
  }
  if (found.size() > 1)
    printLine("libomp", "FAILED: the program loads several: " + llvm::join(found, ", "));
  else if (!found.empty())
    printLine("libomp", found.front() + ", which the program loads");
  if (!found.empty() || isMissing)
    return found.size() <= 1 && !isMissing;
  for (const char *name : libomp::kFileNames)
    if (auto path = llvm::expectedToOptional(openLibrary(name, "__kmpc_fork_call"))) {
      printLine("libomp", *path + "; a program uses its own");
      return true;
    }
  printLine("libomp", "none on the loader's path; a program uses its own");
  return true;
}

bool printSystem(const Request &request, const std::string &folder) {
  llvm::outs() << "Ferry " FERRY_VERSION ":\n";
  utsname system{};
  uname(&system);
  printLine("System", format("Linux {0} on {1}, glibc {2}, pages of {3}", system.release,
                             system.machine, gnu_get_libc_version(), readableSize(pageSize())));
  Expected<std::string> runtime = openLibrary(folder + "/libomptarget.so.22.1", "ferry_olInit");
  const bool loads = static_cast<bool>(runtime);
  printLine("Runtime", loads ? *runtime : "FAILED: " + takeFailure(runtime.takeError()).message);
  const bool hasLibomp = printLibomp(request);
  for (char **each = environ; *each; ++each)
    for (const char *prefix : {"OMP_", "KMP_", "LIBOMP", "FERRY_", "CUDA_VISIBLE", "ROCR_", "HSA_"})
      if (llvm::StringRef(*each).starts_with(prefix))
        printLine("Setting", *each);
  return loads && hasLibomp;
}

bool printTrial(Device &device, const std::string &images) {
  Expected<TrialFigures> figures = tryDevice(device, images);
  if (!figures) {
    printLine(deviceLabel(device),
              "FAILED: " +
                  llvm::join(llvm::split(takeFailure(figures.takeError()).text(), '\n'), "; "));
    return false;
  }
  auto speed = [](double bytes) { return readableSize(static_cast<uint64_t>(bytes)) + "/s"; };
  const std::string copies = format("{0} to it, {1} from it", speed(figures->uploadBytesPerSecond),
                                    speed(figures->downloadBytesPerSecond));
  printLine(
      deviceLabel(device),
      figures->launchSeconds
          ? format("ok: launch {0}; {1}",
                   profile::readableTime(static_cast<uint64_t>(*figures->launchSeconds * 1e9)),
                   copies)
          : format("copies ok: {0}; there is no test kernel for {1}", copies,
                   device.properties().architecture));
  return true;
}

} // namespace

Expected<int> examineMachine(const Request &request) {
  FERRY_TRY_ASSIGN(std::string folder, preferOwnLibraries());
  bool isWell = printSystem(request, folder);
  for (Plugin *plugin : allPlugins())
    if (!plugin->devices().empty() && plugin->devices().front()->isGpu())
      printLine(kindName(plugin->kind()),
                "driver " + plugin->devices().front()->properties().driverVersion);
  llvm::outs() << "\n";
  FERRY_TRY(listDevices(request).takeError());
  llvm::outs() << "\nCopies, a kernel and a reduction:\n";
  for (Plugin *plugin : allPlugins())
    for (Device *device : plugin->devices())
      isWell &= printTrial(*device, folder + "/ferry-doctor");
  return isWell ? 0 : 1;
}

} // namespace ferry::tool

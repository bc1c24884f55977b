// `ferry devices`: what this machine has, what a program holds, and which of them fit.
#include "amd_compiler.h"
#include "commands.h"
#include "program.h"
#include "run.h"

#include "api/descriptor.h"
#include "plugins/common/jit/jit_image.h"
#include "runtime/device_choice.h"
#include "runtime/plugins.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

namespace ferry::tool {
namespace {

using llvm::outs;

void printMachine() {
  outs() << "Devices:\n";
  for (Plugin *plugin : allPlugins()) {
    if (plugin->devices().empty())
      outs() << format("  {0,-10}none: {1}\n", kindName(plugin->kind()), plugin->whyNoDevices());
    for (Device *device : plugin->devices()) {
      const DeviceProperties &properties = device->properties();
      outs() << format("  {0,-10}{1} ({2}, {3})\n", deviceLabel(*device), properties.name,
                       properties.architecture, readableSize(properties.memoryBytes));
    }
  }
}

constexpr llvm::StringLiteral kMatches = "matches";

std::string verdict(const Device &device, const ImageTarget &image, const Library &library) {
  if (Error mismatch = checkImageOn(device, image))
    return "does not match: " + takeFailure(std::move(mismatch)).message;
  if (library.requiresSharedMemory && !admitsSharedMemory(device.properties()))
    return "does not match: the program requires unified_shared_memory, which the device lacks";
  if (library.requiresSharedMemory && !device.properties().accessesHostMemory)
    return format("{0}, but without HMM its kernels can share only managed and pinned memory",
                  kMatches);
  return kMatches.str();
}

/// Prints a line for each run of devices with the same verdict, and adds those that fit to
/// `usable`.
void printMatches(const ImageTarget &image, const Library &library, std::vector<Device *> &usable) {
  outs() << format("  {0} {1}{2}, {3}\n", kindName(image.kind),
                   image.architecture.empty() ? "for any processor" : image.architecture,
                   image.isBitcode ? " (bitcode)" : "", readableSize(image.bytes.size()));
  for (Plugin *plugin : allPlugins()) {
    llvm::ArrayRef<Device *> devices = plugin->devices();
    if (devices.empty() && plugin->kind() == image.kind)
      outs() << format("    {0,-12}no device: {1}\n", kindName(image.kind), plugin->whyNoDevices());
    while (!devices.empty()) {
      std::string why = verdict(*devices.front(), image, library);
      auto alike =
          devices.take_while([&](Device *each) { return verdict(*each, image, library) == why; });
      std::string label = deviceLabel(*alike.front());
      if (alike.size() > 1)
        label += format("-{0}", alike.back()->properties().index);
      outs() << format("    {0,-12}{1}\n", label, why);
      if (llvm::StringRef(why).starts_with(kMatches))
        llvm::append_range(usable, alike);
      devices = devices.drop_front(alike.size());
    }
  }
}

void printImages(const ProgramFile &file, std::vector<Device *> &usable) {
  // Only what the library requires is wanted, which holds no pointer.
  Library library;
  const auto *entries = reinterpret_cast<const std::byte *>(file.offloadEntries.data());
  llvm::consumeError(decodeEntries({entries, file.offloadEntries.size()}, library));
  outs() << format("\nImages in {0}:\n", file.path);
  for (llvm::StringRef bytes : file.images) {
    if (Expected<ImageTarget> image = identifyImage(bytes))
      printMatches(*image, library, usable);
    else
      outs() << format("  unusable: {0}\n", takeFailure(image.takeError()).message);
  }
}

void printNumbers(llvm::ArrayRef<Device *> usable) {
  if (usable.empty()) {
    outs() << "\nNo image matches a device, so target regions run on the host.\n";
    return;
  }
  std::vector<std::string> numbered;
  for (Plugin *plugin : allPlugins())
    for (Device *device : plugin->devices())
      if (llvm::is_contained(usable, device))
        numbered.push_back(format("{0} is {1}", numbered.size(), deviceLabel(*device)));
  outs() << format("\nOpenMP's device numbers: {0}.\n", llvm::join(numbered, ", "));
}

std::vector<ProgramFile> withNeededLibraries(ProgramFile program) {
  // Searching as `ferry run` would keeps a runtime that is not installed from counting as missing.
  llvm::consumeError(preferOwnLibraries().takeError());
  Expected<NeededLibraries> libraries = readNeededLibraries(program);
  std::vector<ProgramFile> files;
  if (libraries) {
    for (const std::string &name : libraries->missing)
      if (!llvm::StringRef(name).starts_with("libomptarget.so")) // A runtime holds none.
        warn(format("{0} was not found, so any images in it are not listed", name));
    files = std::move(libraries->found);
  } else {
    warn(format("cannot list the libraries of '{0}': {1}", program.path,
                takeFailure(libraries.takeError()).message));
  }
  files.insert(files.begin(), std::move(program));
  return files;
}

} // namespace

std::string deviceLabel(const Device &device) {
  return format("{0} {1}", kindName(device.properties().kind), device.properties().index);
}

Expected<int> listDevices(const Request &request) {
  if (request.operands.empty()) {
    printMachine();
    return 0;
  }
  llvm::StringRef name = request.operands.front();
  FERRY_TRY_ASSIGN(ProgramFile program, readProgram(locateFile(name)));
  std::vector<ProgramFile> files = withNeededLibraries(std::move(program));

  printMachine();
  for (const ProgramFile &file : files)
    if (std::optional<std::string> why = whyBuiltForAmd(file)) {
      outs() << format("\n{0}.\n", *why);
      return 0;
    }
  llvm::erase_if(files, [](const ProgramFile &file) { return file.images.empty(); });
  std::vector<Device *> usable;
  for (const ProgramFile &file : files)
    printImages(file, usable);
  if (files.empty())
    outs() << format("\n{0} and its libraries hold no device image; -fopenmp-targets adds one.\n",
                     name);
  else
    printNumbers(usable);
  return 0;
}

} // namespace ferry::tool

// What can be learnt about an executable or shared object from its file, without running it.
#pragma once

#include "support/error.h"

#include "llvm/Support/MemoryBuffer.h"

namespace ferry::tool {

struct ProgramFile {
  std::string path;
  /// Holds the bytes to which the rest refers.
  std::unique_ptr<llvm::MemoryBuffer> contents;
  llvm::StringRef interpreter;
  std::vector<llvm::StringRef> neededNames;
  /// The symbols that it must get from a library.
  std::vector<llvm::StringRef> imports;
  /// What the compilers and the linker wrote of themselves.
  llvm::StringRef compilers;
  /// DT_RPATH, which unlike DT_RUNPATH is searched before LD_LIBRARY_PATH.
  bool hasRpath = false;
  /// Each in its offload wrapper.
  std::vector<llvm::StringRef> images;
  /// With no pointer relocated.
  llvm::StringRef offloadEntries;

  /// Whether it names a library whose name starts with `prefix`.
  bool needs(llvm::StringRef prefix) const;
};

/// The file that a shell would run for `name`; `name` itself if PATH has none.
std::string locateProgram(llvm::StringRef name);
/// The same, but a file of that name in the current folder comes first.
std::string locateFile(llvm::StringRef name);

Expected<ProgramFile> readProgram(const std::string &path);

struct NeededLibraries {
  std::vector<ProgramFile> found;
  std::vector<std::string> missing;
};

/// All that `program` loads at its start, as this machine's dynamic loader resolves them.
Expected<NeededLibraries> readNeededLibraries(const ProgramFile &program);

} // namespace ferry::tool

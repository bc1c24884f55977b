// The Chrome trace. It is written as the run goes, so it takes a fixed amount of memory.
// The profiler's lock guards it.
#pragma once

#include "support/output_file.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallString.h"

#include <chrono>
#include <map>

namespace ferry::profile {

/// Times are nanoseconds since the profile began.
struct Slice {
  /// The calling thread's track, or that of its queue on `device`.
  enum class Track : uint8_t { Thread, Queue };

  Track track;
  const char *name;
  llvm::StringRef quotedLabel;
  uint64_t begin;
  uint64_t end;
  int32_t device;
  /// What `amount` is, if there is one.
  const char *amountName = nullptr;
  uint64_t amount = 0;
  llvm::StringRef quotedVariable;
  uint64_t teams = 0, threads = 0;
  /// The number of a target task that this slice makes, or carries out.
  uint64_t makesTask = 0, doesTask = 0;
};

class Trace {
public:
  explicit Trace(llvm::StringRef path) : file_(path) {}

  bool isOn() const { return file_.isWanted() && !isClosed_; }
  /// A slice of a queue gets an arrow from the thread, where its construct is.
  void add(const Slice &slice);
  void nameDevice(int32_t number, std::string name) { deviceNames_[number] = std::move(name); }
  void close();
  void restartInChild();

private:
  void open();
  int queueTrack(int32_t device);
  void nameTrack(int track, llvm::StringRef name);
  void addArrowEnd(char phase, uint64_t arrow, int track, uint64_t time);

  OutputFile file_;
  llvm::SmallString<0> buffer_;
  /// What a signal handler that calls exit() may keep of it.
  size_t wholeSize_ = 0;
  std::chrono::system_clock::time_point began_ = std::chrono::system_clock::now();
  std::map<int32_t, std::string> deviceNames_;
  std::map<int32_t, uint32_t> queueCounts_;
  /// By thread and device.
  llvm::DenseMap<std::pair<int, int32_t>, int> queueTracks_;
  uint64_t arrows_ = 0;
  int process_ = 0;
  bool isClosed_ = false;
};

} // namespace ferry::profile

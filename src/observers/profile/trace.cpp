#include "observers/profile/trace.h"

#include "platform/signals.h"
#include "platform/thread.h"
#include "support/message.h"
#include "support/rank.h"
#include "support/text.h"

#include <cerrno>
#include <unistd.h>

namespace ferry::profile {
namespace {

constexpr size_t kTraceBufferSize = 256UZ << 10;

constinit thread_local pid_t tracedThread = 0;

void writeMicroseconds(llvm::raw_ostream &out, uint64_t nanoseconds) {
  out << nanoseconds / 1000 << '.';
  llvm::write_integer(out, nanoseconds % 1000, 3, llvm::IntegerStyle::Integer);
}

} // namespace

void Trace::open() {
  if (process_ != 0)
    return;
  const SignalsHeld held;
  process_ = getpid();
  buffer_.reserve(2 * kTraceBufferSize);
  std::string name = program_invocation_short_name;
  if (jobPlace().rank)
    name += format(", rank {0}", *jobPlace().rank);
  llvm::raw_svector_ostream(buffer_)
      << R"({"otherData": {"format": "ferry-trace", "version": 1, "run": )"
      << jsonString(settings().profileRun) << R"(, "start_unix_us": )"
      << std::chrono::floor<std::chrono::microseconds>(began_.time_since_epoch()).count() << "},\n"
      << R"("displayTimeUnit": "ns", "traceEvents": [)" << '\n'
      << R"({"ph":"M","name":"process_name","pid":)" << process_ << R"(,"tid":)" << process_
      << R"(,"ts":0,"args":{"name":)" << jsonString(name) << "}}";
  wholeSize_ = buffer_.size();
}

void Trace::nameTrack(int track, llvm::StringRef name) {
  llvm::raw_svector_ostream(buffer_)
      << ",\n"
      << R"({"ph":"M","name":"thread_name","pid":)" << process_ << R"(,"tid":)" << track
      << R"(,"ts":0,"args":{"name":)" << jsonString(name) << "}}";
}

int Trace::queueTrack(int32_t device) {
  // No thread has such a number.
  constexpr int kFirstQueueTrack = 1 << 23;
  if (int known = queueTracks_.lookup({tracedThread, device}))
    return known;
  const SignalsHeld held;
  const int track = kFirstQueueTrack + static_cast<int>(queueTracks_.size());
  nameTrack(track, format("{0}, queue {1}", deviceNames_[device], queueCounts_[device]++));
  return queueTracks_[{tracedThread, device}] = track;
}

void Trace::addArrowEnd(char phase, uint64_t arrow, int track, uint64_t time) {
  llvm::raw_svector_ostream out(buffer_);
  out << ",\n"
      << R"({"ph":")" << phase << R"(","cat":"arrow","name":"arrow","bp":"e","id":)" << arrow
      << R"(,"pid":)" << process_ << R"(,"tid":)" << track << R"(,"ts":)";
  writeMicroseconds(out, time);
  out << '}';
}

void Trace::add(const Slice &slice) {
  if (!isOn() || (slice.end - slice.begin) / 1000 < settings().profileGranularity)
    return;
  open();
  if (tracedThread == 0)
    tracedThread = systemThreadId();
  const bool isWork = slice.track == Slice::Track::Queue;
  const int track = isWork ? queueTrack(slice.device) : tracedThread;
  llvm::raw_svector_ostream out(buffer_);
  out << ",\n"
      << R"({"ph":"X","cat":")" << slice.name << R"(","name":")" << slice.name << ' '
      << slice.quotedLabel.drop_front() << R"(,"pid":)" << process_ << R"(,"tid":)" << track
      << R"(,"ts":)";
  writeMicroseconds(out, slice.begin);
  out << R"(,"dur":)";
  writeMicroseconds(out, slice.end - slice.begin);
  out << R"(,"args":{"device":)" << slice.device;
  if (slice.amountName)
    out << ",\"" << slice.amountName << "\":" << slice.amount;
  if (!slice.quotedVariable.empty())
    out << R"(,"variable":)" << slice.quotedVariable;
  if (slice.teams != 0)
    out << R"(,"teams":)" << slice.teams << R"(,"threads":)" << slice.threads;
  out << "}}";
  // The arrows of tasks have the odd numbers.
  if (isWork) {
    addArrowEnd('s', arrows_ += 2, tracedThread, slice.begin);
    addArrowEnd('f', arrows_, track, slice.begin);
  } else if (slice.makesTask != 0 || slice.doesTask != 0) {
    addArrowEnd(slice.makesTask != 0 ? 's' : 'f', 2 * (slice.makesTask | slice.doesTask) + 1, track,
                slice.begin);
  }
  wholeSize_ = buffer_.size();

  if (file_.size() + buffer_.size() >= settings().profileTraceLimit) {
    warn(format("the trace '{0}' ends here, at FERRY_PROFILE_TRACE_LIMIT; raise that, or "
                "LIBOMPTARGET_PROFILE_GRANULARITY",
                file_.path()));
    close();
  } else if (buffer_.size() >= kTraceBufferSize) {
    const SignalsHeld held;
    file_.append(buffer_);
    buffer_.clear();
    wholeSize_ = 0;
  }
}

void Trace::close() {
  if (!isOn())
    return;
  open();
  const SignalsHeld held;
  buffer_.resize(wholeSize_);
  buffer_ += "\n]}\n";
  file_.append(buffer_);
  isClosed_ = true;
}

void Trace::restartInChild() {
  file_.takeOwnName();
  buffer_.clear();
  queueTracks_.clear();
  queueCounts_.clear();
  began_ = std::chrono::system_clock::now();
  process_ = tracedThread = 0;
  isClosed_ = false;
}

} // namespace ferry::profile

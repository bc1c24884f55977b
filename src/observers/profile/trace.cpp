#include "observers/profile/trace.h"

#include "observers/profile/sites.h"
#include "platform/thread.h"
#include "support/message.h"
#include "support/rank.h"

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
  process_ = getpid();
  std::string name = program_invocation_short_name;
  if (jobPlace().rank)
    name += format(", rank {0}", *jobPlace().rank);
  llvm::raw_svector_ostream(buffer_)
      << R"({"otherData": {"format": "ferry-trace", "version": 1, "run": )"
      << jsonString(settings().profileRun) << "},\n"
      << R"("displayTimeUnit": "ns", "traceEvents": [)" << '\n'
      << R"({"ph":"M","name":"process_name","pid":)" << process_ << R"(,"tid":)" << process_
      << R"(,"ts":0,"args":{"name":)" << jsonString(name) << "}}";
}

void Trace::add(const Slice &slice) {
  if (!isOn() || (slice.end - slice.begin) / 1000 < settings().profileGranularity)
    return;
  open();
  if (tracedThread == 0)
    tracedThread = systemThreadId();
  llvm::raw_svector_ostream out(buffer_);
  out << ",\n"
      << R"({"ph":"X","cat":")" << slice.name << R"(","name":")" << slice.name << ' '
      << slice.quotedLabel.drop_front() << R"(,"pid":)" << process_ << R"(,"tid":)" << tracedThread
      << R"(,"ts":)";
  writeMicroseconds(out, slice.begin);
  out << R"(,"dur":)";
  writeMicroseconds(out, slice.end - slice.begin);
  out << R"(,"args":{"device":)" << slice.device;
  if (slice.amountName)
    out << ",\"" << slice.amountName << "\":" << slice.amount;
  if (!slice.quotedVariable.empty())
    out << R"(,"variable":)" << slice.quotedVariable;
  out << "}}";

  if (file_.size() + buffer_.size() >= settings().profileTraceLimit) {
    warn(format("the trace '{0}' ends here, at FERRY_PROFILE_TRACE_LIMIT; raise that, or "
                "LIBOMPTARGET_PROFILE_GRANULARITY",
                file_.path()));
    close();
  } else if (buffer_.size() >= kTraceBufferSize) {
    file_.append(buffer_);
    buffer_.clear();
  }
}

void Trace::close() {
  if (!isOn())
    return;
  open();
  buffer_ += "\n]}\n";
  file_.append(buffer_);
  isClosed_ = true;
}

void Trace::restartInChild() {
  file_.takeOwnName();
  buffer_.clear();
  process_ = tracedThread = 0;
  isClosed_ = false;
}

} // namespace ferry::profile

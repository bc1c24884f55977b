#include "plugins/common/rpc/rpc_server.h"

#include "platform/thread.h"
#include "plugins/common/rpc/rpc_callbacks.h"
#include "plugins/common/rpc/rpc_services.h"
#include "support/immortal.h"
#include "support/lock.h"
#include "support/message.h"

#include <chrono>
#include <condition_variable>
#include <cstring>
#include <unistd.h>

namespace ferry {
namespace {

/// A client is a port count, the pointers, and one lock bit for each port that it could have.
struct RpcClientLayout {
  size_t size;
  uint32_t maxPorts;
  size_t doorbellBytes; ///< In front of the mailboxes. Left zero, it tells the client not to ring.
};
constexpr RpcClientLayout kRpcClientLayouts[] = {{552, 4096, 0}, {2096, 16384, 64}};

/// Servers stay awake this long after the last kernel, so that a stream of launches wakes nobody.
constexpr std::chrono::milliseconds kRpcLinger{100};

/// Where all servers sleep.
struct RpcAlarm {
  std::atomic<uint32_t> demands{0};
  std::atomic<uint32_t> sleepers{0};
  std::mutex mutex;
  std::condition_variable rang;
  uint64_t rings = 0;

  void ring() {
    std::lock_guard locked(mutex);
    ++rings;
    rang.notify_all();
  }
};

class ThreadedRpcServer final : public RpcServer {
public:
  ThreadedRpcServer(Protocol protocol, const RpcClientLayout &layout, const RpcDevice &device,
                    uint32_t portCount, DeviceRange shared)
      : protocol_(protocol), kind_(device.kind), driver_(device.memory), shared_(shared),
        heap_(device.memory),
        mailboxes_(RpcMailboxes::at((shared.begin + layout.doorbellBytes).pointer<std::byte>(),
                                    portCount, device.warpSize)) {
    std::memset(shared.begin.pointer(), 0, shared.size());
    client_.push_back(portCount);
    if (layout.doorbellBytes != 0)
      client_.push_back(shared.begin.value());
    for (const void *part : std::initializer_list<const void *>{
             mailboxes_.hostFlags, mailboxes_.deviceFlags, mailboxes_.headers, mailboxes_.packets})
      client_.push_back(reinterpret_cast<uint64_t>(part));
    // The server's side has the two kinds of flag the other way round.
    server_ = client_;
    std::swap(server_.end()[-4], server_.end()[-3]);
    for (std::vector<uint64_t> *side : {&client_, &server_})
      side->resize(layout.size / sizeof(uint64_t));
  }

  Error startThread() {
    FERRY_TRY_ASSIGN(thread_,
                     Thread::start("ferry-gpu-libc", [this] { run(); }, {.runsProgramCode = true}));
    return Error::success();
  }

  ~ThreadedRpcServer() override {
    if (getpid() != process_) // A forked child has no such thread.
      return;
    isStopping_.store(true);
    immortal<RpcAlarm>().ring();
    if (thread_)
      thread_->join();
    llvm::consumeError(driver_.freeRaw(MemoryKind::Host, shared_));
  }

  llvm::ArrayRef<std::byte> client() const override {
    return {reinterpret_cast<const std::byte *>(client_.data()), client_.size() * sizeof(uint64_t)};
  }

  Error install(FindGlobal findGlobal, Queue &queue) override {
    bool isOld = protocol_ == Protocol::Llvm19;
    FERRY_TRY_ASSIGN(DeviceRange global, findGlobal(isOld ? kOldClientSymbol : kClientSymbol));
    DeviceAddress to = global.begin;
    if (isOld) {
      Error read = queue.download(HostAddress(&to), global.begin, sizeof(to), HostMemory::Settled);
      FERRY_TRY(firstFailure(std::move(read), queue.wait()));
    }
    Error written =
        queue.upload(to, HostAddress(client_.data()), client().size(), HostMemory::Settled);
    return firstFailure(std::move(written), queue.wait());
  }

private:
  void run() {
    using Clock = std::chrono::steady_clock;
    Clock::time_point lastNeeded;
    Backoff backoff;
    while (!isStopping_.load()) {
      if (serveAll()) {
        backoff = {};
      } else if (immortal<RpcAlarm>().demands.load() != 0) {
        lastNeeded = Clock::now();
      } else if (Clock::now() - lastNeeded > kRpcLinger) {
        sleep();
        lastNeeded = Clock::now();
        backoff = {};
      }
      backoff.pause();
    }
  }

  void sleep() {
    RpcAlarm &alarm = immortal<RpcAlarm>();
    std::unique_lock locked(alarm.mutex);
    ++alarm.sleepers;
    if (alarm.demands.load() == 0 && !isStopping_.load()) {
      // A launch that could need a server now waits for the mutex, so the driver may take its time.
      heap_.trim();
      alarm.rang.wait(locked, [&, before = alarm.rings] { return alarm.rings != before; });
    }
    --alarm.sleepers;
  }

  bool serveAll() {
    bool hasServed = false;
    for (uint32_t index = 0; index < mailboxes_.portCount; ++index) {
      if (!mailboxes_.hostOwns(index))
        continue;
      hasServed = true;
      if (protocol_ != Protocol::Llvm19 &&
          offerToRpcCallbacks(kind_, mailboxes_, index, server_.data()))
        continue;
      RpcPort port(mailboxes_, index, isStopping_);
      if (protocol_ == Protocol::Llvm19 || !serveRpc(port, heap_))
        refuse(port.opcode());
    }
    return hasServed;
  }

  /// The kernel can be neither answered nor stopped, so the alternative would be a hang.
  [[noreturn]] void refuse(uint32_t opcode) const {
    std::string text =
        protocol_ == Protocol::Llvm19
            ? "a kernel called the host through LLVM 19's GPU libc (printf, malloc or a file), "
              "which Ferry does not serve; rebuild the program with clang 20 or later"
            : format(
                  "a kernel sent the host request {0:x8}, which is neither the GPU libc's nor "
                  "the OpenMP device runtime's; a program's own needs __tgt_register_rpc_callback",
                  opcode);
    std::fflush(nullptr);
    printMessage(messageLine("error", text));
    std::abort();
  }

  const Protocol protocol_;
  const DeviceKind kind_;
  MemoryDriver &driver_;
  const DeviceRange shared_;
  RpcHeap heap_;
  const RpcMailboxes mailboxes_;
  const pid_t process_ = getpid();
  std::vector<uint64_t> client_, server_;
  std::atomic<bool> isStopping_{false};
  std::optional<Thread> thread_;
};

} // namespace

Expected<std::unique_ptr<RpcServer>> RpcServer::start(const ElfFile &image,
                                                      const RpcDevice &device) {
  if (std::optional<ElfSymbol> client = image.findSymbol(kClientSymbol))
    return start(Protocol::Current, client->size, device);
  if (image.findSymbol(kOldClientSymbol))
    return start(Protocol::Llvm19, kRpcClientLayouts[0].size, device);
  return nullptr;
}

Expected<std::unique_ptr<RpcServer>> RpcServer::start(Protocol protocol, size_t clientSize,
                                                      const RpcDevice &device) {
  const auto *layout = llvm::find_if(
      kRpcClientLayouts, [&](const RpcClientLayout &known) { return known.size == clientSize; });
  if (layout == std::end(kRpcClientLayouts))
    return makeError(ErrorCode::Unsupported,
                     "the image calls the host through an unknown protocol: '{0}' has {1} bytes, "
                     "not {2} or {3}",
                     kClientSymbol, clientSize, kRpcClientLayouts[0].size,
                     kRpcClientLayouts[1].size);
  if (device.warpSize == 0 || device.warpSize > kMaxRpcLanes)
    return makeError(ErrorCode::Unsupported, "cannot serve warps of {0} threads", device.warpSize);

  uint64_t wanted = protocol == Protocol::Llvm19 ? 1 : device.residentWarps;
  auto portCount = uint32_t(std::clamp<uint64_t>(wanted, 1, layout->maxPorts));
  size_t size = layout->doorbellBytes + RpcMailboxes::bytesFor(portCount, device.warpSize);
  FERRY_TRY_ASSIGN(DeviceAddress shared, device.memory.allocateRaw(MemoryKind::Host, size));
  auto server = std::make_unique<ThreadedRpcServer>(protocol, *layout, device, portCount,
                                                    DeviceRange::ofSize(shared, size));
  FERRY_TRY(server->startThread());
  return server;
}

void RpcDemand::raise() {
  if (isRaised_.exchange(true))
    return;
  // A server counts itself asleep and then looks at the demands; this goes the other way round.
  RpcAlarm &alarm = immortal<RpcAlarm>();
  ++alarm.demands;
  if (alarm.sleepers.load() != 0)
    alarm.ring();
}

void RpcDemand::dropRaised() {
  while (isEndingForKernel())
    pause();
  if (isRaised_.exchange(false))
    --immortal<RpcAlarm>().demands;
}

} // namespace ferry

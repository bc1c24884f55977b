#include "plugins/common/rpc/rpc_callbacks.h"

#include "support/message.h"

namespace ferry {
namespace {

/// The list only grows, at its end.
struct RegisteredCallback {
  RpcCallback callback;
  std::optional<DeviceKind> kind;
  std::atomic<RegisteredCallback *> next{nullptr};
};
constinit std::atomic<RegisteredCallback *> firstCallback{nullptr};

struct ServerPort {
  void *process;
  uint64_t laneMask;
  uint32_t laneCount;
  uint32_t index;
  uint32_t ownFlag;
  bool hasReceived = false;
  bool ownsPackets = true;
};

} // namespace

void addRpcCallback(RpcCallback callback, std::optional<DeviceKind> kind) {
  auto added = std::make_unique<RegisteredCallback>(callback, kind);
  RegisteredCallback *found = nullptr;
  for (auto *link = &firstCallback; !link->compare_exchange_strong(found, added.get());
       link = &std::exchange(found, nullptr)->next)
    if (found->callback == callback && (!found->kind || found->kind == kind))
      return;
  std::ignore = added.release();
}

bool offerToRpcCallbacks(DeviceKind kind, const RpcMailboxes &mailboxes, uint32_t index,
                         void *process) {
  constexpr unsigned kSuccess = 0, kUnhandled = 0x1001;
  std::atomic_ref flag(mailboxes.hostFlags[index]);
  for (const RegisteredCallback *each = firstCallback; each; each = each->next) {
    if (each->kind.value_or(kind) != kind)
      continue;
    const RpcHeader header = mailboxes.headers[index];
    ServerPort port{process, header.laneMask, mailboxes.laneCount, index, flag.load()};
    const unsigned status = each->callback(&port, mailboxes.laneCount);
    if (status == kUnhandled)
      continue;
    if (status != kSuccess)
      warn(format("the program's RPC callback has failed with {0:x}, for request {1:x8}", status,
                  header.opcode));
    if (port.ownsPackets)
      flag.store(port.ownFlag ^ 1, std::memory_order_release);
    return true;
  }
  return false;
}

} // namespace ferry

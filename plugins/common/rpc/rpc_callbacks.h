// The program's own handlers of RPC requests. They are compiled against LLVM's rpc.h, so each is
// given a port in the layout of that header's rpc::Server::Port.
#pragma once

#include "plugins/common/image_target.h"
#include "plugins/common/rpc/rpc_port.h"

namespace ferry {

using RpcCallback = unsigned (*)(void *port, unsigned laneCount);

/// For the devices of one kind or of all, also those that are yet to start. Thread-safe.
void addRpcCallback(RpcCallback callback, std::optional<DeviceKind> kind = std::nullopt);

/// Offers a port that the host owns to each callback, and returns whether one has served it.
/// `process` is the server's side of the mailboxes, in the layout of the image's client.
bool offerToRpcCallbacks(DeviceKind kind, const RpcMailboxes &mailboxes, uint32_t index,
                         void *process);

} // namespace ferry

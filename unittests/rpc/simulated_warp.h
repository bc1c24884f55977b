// The device's side of the RPC protocol, run by a host thread. It knows the server only through the
// bytes of the client, as an image does.
#pragma once

#include "plugins/common/rpc/rpc_server.h"
#include "plugins/common/rpc/rpc_services.h"
#include "support/lock.h"

#include <cstring>
#include <vector>

namespace ferry {

/// One exchange on one port. Values are given and returned for each active lane, in order.
class SimulatedWarp {
public:
  using Texts = std::vector<std::string>;
  using Packets = std::vector<RpcPacket>;

  SimulatedWarp(const RpcServer &server, uint32_t warpSize, uint32_t port, uint64_t laneMask,
                RpcOpcode opcode) {
    const auto *words = reinterpret_cast<const uint64_t *>(server.client().data());
    const uint64_t *pointers = words + (server.client().size() == 552 ? 1 : 2);
    inbox_ = reinterpret_cast<uint32_t *>(pointers[0]) + port;
    outbox_ = reinterpret_cast<uint32_t *>(pointers[1]) + port;
    for (uint32_t lane = 0; lane < warpSize; ++lane)
      if ((laneMask >> lane & 1) != 0)
        packets_.push_back(reinterpret_cast<RpcPacket *>(pointers[3]) + port * warpSize + lane);
    awaitOwnership();
    auto *header = reinterpret_cast<uint64_t *>(pointers[2]) + 2 * port;
    header[0] = laneMask;
    header[1] = uint32_t(opcode);
  }

  void send(const Packets &packets) {
    awaitOwnership();
    for (size_t lane = 0; lane < packets_.size(); ++lane)
      *packets_[lane] = packets[lane];
    handOver();
  }

  Packets receive() {
    if (hasReceived_)
      handOver();
    awaitOwnership();
    hasReceived_ = true;
    Packets packets;
    for (RpcPacket *packet : packets_)
      packets.push_back(*packet);
    return packets;
  }

  void sendBytes(const Texts &texts) {
    Texts framed;
    size_t longest = 0;
    for (const std::string &text : texts) {
      uint64_t size = text.size();
      framed.push_back(std::string(reinterpret_cast<char *>(&size), sizeof(size)) + text);
      longest = std::max(longest, framed.back().size());
    }
    for (size_t done = 0; done < longest; done += sizeof(RpcPacket)) {
      Packets packets(texts.size());
      for (size_t lane = 0; lane < texts.size(); ++lane)
        if (done < framed[lane].size())
          framed[lane].copy(reinterpret_cast<char *>(&packets[lane]), sizeof(RpcPacket), done);
      send(packets);
    }
  }

private:
  void awaitOwnership() {
    for (Backoff backoff; std::atomic_ref(*inbox_).load() != std::atomic_ref(*outbox_).load();)
      backoff.pause();
  }
  void handOver() {
    std::atomic_ref(*outbox_).fetch_xor(1);
    hasReceived_ = false;
  }

  uint32_t *inbox_;
  uint32_t *outbox_;
  std::vector<RpcPacket *> packets_;
  bool hasReceived_ = false;
};

} // namespace ferry

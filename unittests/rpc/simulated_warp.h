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

  /// For one lane.
  std::string receiveBytes() {
    RpcPacket packet = receive()[0];
    uint64_t size = packet[0];
    std::string bytes(reinterpret_cast<char *>(&packet[1]), sizeof(packet) - sizeof(size));
    while (bytes.size() < size) {
      packet = receive()[0];
      bytes.append(reinterpret_cast<char *>(&packet), sizeof(packet));
    }
    return bytes.substr(0, size);
  }

  /// printf after the stream is sent. `arguments` must be as long as the server says.
  std::vector<int> print(Texts formats, Texts arguments) {
    for (std::string &format : formats)
      format += '\0';
    sendBytes(formats);
    Packets sizes = receive();
    for (size_t lane = 0; lane < sizes.size(); ++lane)
      if (sizes[lane][0] != arguments[lane].size())
        std::abort();
    for (Texts next = arguments;;) {
      sendBytes(next);
      std::vector<int> results;
      next.clear();
      for (const RpcPacket &packet : receive()) {
        const auto *string = reinterpret_cast<const char *>(packet[1]);
        results.push_back(int(packet[0]));
        next.push_back(string != nullptr ? std::string(string) + '\0' : "");
      }
      if (next == Texts(next.size()))
        return results;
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

/// A kernel's variadic arguments.
template <typename... Values> std::string varargs(bool isPacked, Values... values) {
  std::string bytes;
  [[maybe_unused]] auto append = [&](auto value) {
    while (!isPacked && bytes.size() % sizeof(value) != 0)
      bytes += '?';
    bytes.append(reinterpret_cast<char *>(&value), sizeof(value));
  };
  (append(values), ...);
  return bytes;
}

} // namespace ferry

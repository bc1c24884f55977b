// Checks on what is copied, and on what is not.
#pragma once

#include "observers/check/host_pointers.h"
#include "observers/check/rehearsal/lookahead.h"

namespace ferry::check {

class CopyChecks {
public:
  CopyChecks(Ledger &ledger, Races &races, Lookahead &lookahead, HostPointers &pointers)
      : ledger_(ledger), races_(races), lookahead_(lookahead), pointers_(pointers) {}

  void checkItem(const Construct &construct, const ItemEvent &event, Holding &holding);
  /// Returns the live holding that the range lies in, or null.
  Holding *checkRange(const Construct &construct, int32_t device, DeviceRange range, bool writes);
  void beforeTransfer(const Construct &construct, const TransferEvent &event);
  void afterTransfer(const Construct &construct, const TransferEvent &event);

private:
  /// One end of a transfer that lies in a holding.
  struct End {
    Holding *holding = nullptr;
    HostRange part;
    /// The other end is this one's home.
    bool isMirrored = false;
  };

  End endOf(const TransferEvent &event, bool isDestination);
  void checkSkippedUpload(const Construct &construct, const ItemEvent &event, Holding &holding);
  void checkHostSource(const Site &site, const TransferEvent &event, const Holding *own);
  /// Returns whether some was never written.
  bool checkDownload(const Site &site, const End &source);
  void afterWrite(const Construct &construct, const TransferEvent &event, const End &end);
  void afterRead(const Construct &construct, const TransferEvent &event, const End &end);
  void touch(const Construct &construct, const End &end, Side side, bool writes, ByteSet bytes,
             bool isByCount);

  Ledger &ledger_;
  Races &races_;
  Lookahead &lookahead_;
  HostPointers &pointers_;
};

} // namespace ferry::check

// Rehearses the host's code, from the end of one construct or wait to the start of the next, to see
// whether it reads stale data or touches that of a deferred construct.
#pragma once

#include "observers/check/tasks/races.h"

#include "llvm/ADT/DenseSet.h"

namespace ferry::check {

class Lookahead {
public:
  Lookahead(Ledger &ledger, Races &races) : ledger_(ledger), races_(races) {}

  /// Each of these also returns in the copy, where the program then goes on.
  void afterEvent(const void *site);
  void beforeHostTask(const TaskEvent &event, const TaskGraph::Task *task);

  /// The device's changes to it are being dropped, which matters only if the host then reads it.
  void noteDropped(Holding &holding);
  /// The host memory is freed, or has got newer data.
  void forgetDropped(HostRange memory);
  bool hasDropped() const { return hasDropped_.load(std::memory_order_relaxed); }

private:
  struct Dropped {
    Holding holding;
    std::optional<CallStack::Frame> callerOfHolder;
    uint32_t eventsLeft;
  };

  bool rehearse(const void *site, const TaskGraph::Task *task, bool watchesStale);
  std::vector<Holding *> staleHoldings();
  /// A kernel has put a device address there, which is of no use to the host.
  bool isAttachedByHand(const Holding &holding, HostAddress address) const;
  void watchStale(Watch &watch, Holding &holding, const Dropped *dropped);

  Ledger &ledger_;
  Races &races_;
  std::deque<Dropped> dropped_;
  std::atomic<bool> hasDropped_{false};
  /// After these the host computes for too long, or waits in a loop.
  llvm::DenseSet<const void *> hopelessSites_;
};

/// The host, or a copy that it asks for, reads what a kernel has changed since.
void reportStaleHost(const Holding &holding, HostAddress address, const std::string &reader,
                     const Site &site, const CallStack *stack = nullptr);

} // namespace ferry::check

// Compares what a construct touches with what the deferred ones beside it have.
#pragma once

#include "observers/check/ledger.h"
#include "observers/check/rehearsal/watch.h"
#include "observers/check/tasks/task_graph.h"

namespace ferry::check {

class Races {
public:
  explicit Races(Ledger &ledger) : ledger_(ledger) {}

  TaskGraph &graph() { return graph_; }
  /// The deferred construct that this thread works for, or null.
  TaskGraph::Task *self() const { return isInTask() ? graph_.find(entered_) : nullptr; }
  static bool isInTask() { return depth_ != 0; }
  void enter(uint64_t number);
  void leave();

  /// Whether this thread's construct may race with any, now or later.
  bool matter() { return self() || hasRivals(); }
  bool hasRivals() { return !rivals().empty(); }
  /// Whether a rival has written the holding's device side.
  bool isWrittenByRival(const Storage &storage);

  /// For this thread's construct. Rehearsals show what kernels touch only on a CPU device.
  void note(Touch touch, bool seesKernels);
  void noteLaunch(PastLaunch launch);
  /// What the dependences of a host task say that it touches.
  void noteDeclared(TaskGraph::Task &task, const void *entry);

  /// Has a rehearsal of this thread's kernel see its races.
  void watchKernel(Watch &watch, const PastLaunch &launch);
  /// The same for the code of a host task, or for null, of the current task.
  void watchHost(Watch &watch, const TaskGraph::Task *task);
  /// Reports the current task's children that map a frame which is gone.
  void checkFrames();

private:
  TaskGraph::Tasks rivals() {
    return isInTask() && !self() ? TaskGraph::Tasks() : graph_.beside(self());
  }
  /// An earlier kernel's reads are learnt by running it again.
  void replay(const TaskGraph::Task &rival, Touch &write);

  Ledger &ledger_;
  TaskGraph graph_;
  /// A task that waits may run others, and is not followed any further then.
  static inline constinit thread_local uint32_t depth_ = 0;
  static inline constinit thread_local uint64_t entered_ = 0;
};

} // namespace ferry::check

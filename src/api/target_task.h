// The task of a `nowait` construct or of an asynchronous routine.
//
// The compiler gives it an entry, which calls the runtime. Ferry runs that entry as soon as the
// task is handed over, saves the construct, and makes a job of it. libomp still gets the task, with
// its dependences, so that all its ways of waiting hold; but the task only stands for the job, and
// ends with it. When in doubt, less is done early: if a predecessor may be no job, the job starts
// when libomp runs the task, and so does an entry that is new, or that does work of its own.
#pragma once

#include "api/task_work.h"
#include "runtime/deferred/job.h"

namespace ferry {

class TargetTask {
public:
  using Entry = int32_t (*)(int32_t gtid, TaskHeader *);

  /// As __kmpc_omp_target_task_alloc.
  static TaskHeader *allocate(const Ident *ident, int32_t gtid, int32_t flags, size_t size,
                              size_t sharedSize, Entry entry, int64_t device);
  /// Null for any other task.
  static TargetTask *of(TaskHeader *task) {
    return task->routine == run ? slotIn(task).load() : nullptr;
  }
  /// As __kmpc_omp_task_with_deps.
  int32_t handOver(const Ident *ident, int32_t gtid, llvm::ArrayRef<Dependence> dependences);

  /// Makes and hands over a task that has no entry.
  static void defer(std::unique_ptr<TaskWork> work, llvm::ArrayRef<Dependence> dependences);

  // What an entry calls. They do nothing outside one.

  /// Takes the construct over, or returns false if it must be carried out now.
  static bool capture(OffloadDevice &device, const Construct &construct, Kernel *kernel,
                      const Launch &launch);
  /// The entry is about to do its construct's work by itself.
  static void decline();
  /// It has an `in_reduction` clause.
  static void noteReduction();
  /// Returns whether libomp must not hear of the limit, as it would give it to the wrong task.
  static bool takeThreadLimit(int32_t limit);

private:
  /// The value of a variable that the entry may name as `firstprivate`.
  struct Snapshot {
    HostAddress address;
    std::vector<std::byte> bytes;
  };
  /// What a thread knows while it runs an entry.
  struct EntryRun;

  TargetTask(TaskHeader &header, Entry entry) : header_(header), entry_(entry) {}

  /// Atomic, since libomp hands a task between threads where no sanitizer can see it.
  static std::atomic_ref<TargetTask *> slotIn(TaskHeader *task) {
    return std::atomic_ref(reinterpret_cast<TargetTask *&>(task->data[1]));
  }
  static int32_t run(int32_t gtid, TaskHeader *task);
  static int32_t end(int32_t gtid, TaskHeader *task);

  void takeSnapshots();
  void enter(int32_t gtid, llvm::ArrayRef<Dependence> *unawaited);
  void adopt(std::unique_ptr<TaskWork> work, int32_t gtid);
  /// This object may be gone on return, so the job is also put in `made`.
  int32_t handOverAsJob(const Ident *ident, int32_t gtid,
                        llvm::SmallVectorImpl<Dependence> &dependences, JobRef *made);
  void startJob();

  TaskHeader &header_;
  Entry entry_; ///< Null once it has run.
  Entry destructors_ = nullptr;
  bool hasDestructors_ = false;
  /// If not, it is a host task like any other, and the thread that runs it does the work.
  bool isJob_ = false;
  int64_t device_ = 0;
  uint64_t site_ = 0;
  size_t privateSize_ = 0;
  size_t sharedSize_ = 0;
  TaskTags tags_;
  uint64_t number_ = 0; ///< As TaskEvent::number.
  std::vector<Snapshot> snapshots_;
  std::unique_ptr<TaskWork> work_; ///< Until it is started.
  JobRef job_;
};

} // namespace ferry

#include "observers/check/tasks/task_graph.h"

#include "observers/check/tasks/region_hooks.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::check {
namespace {

constexpr size_t kMostMemory = 128UZ << 20;

/// Tasks that exclude each other count as ordered, since they cannot race.
bool areOrdered(llvm::ArrayRef<Dependence> earlier, llvm::ArrayRef<Dependence> later) {
  constexpr uint8_t kInOutSet = 8;
  for (const Dependence &a : earlier)
    for (const Dependence &b : later)
      if (a.namesAllMemory() || b.namesAllMemory() ||
          (a.address == b.address &&
           (a.kind != b.kind || (a.kind != Dependence::kIn && a.kind != kInOutSet))))
        return true;
  return false;
}

std::bitset<TaskGraph::kWindow> predecessorsIn(const TaskGraph::Family &family,
                                               llvm::ArrayRef<Dependence> dependences) {
  std::bitset<TaskGraph::kWindow> slots;
  for (const auto &child : family.children)
    if (areOrdered(child->dependences, dependences))
      (slots |= child->predecessors).set(child->slot);
  return slots;
}

const void *currentTask() {
  return libomp::handleOfThisTask(libomp::globalThreadNumber(&kNowhere));
}

} // namespace

std::string Touch::describe() const {
  constexpr const char *kActors[] = {"kernel", "copy", "release", "task"};
  return format("the {0} {1}", kActors[std::to_underlying(actor)], site.describe());
}

TaskGraph::Family *TaskGraph::currentFamily() {
  if (families_.empty() || libomp::taskId() == 0)
    return nullptr;
  auto found = families_.find(currentTask());
  return found == families_.end() ? nullptr : &found->second;
}

TaskGraph::Task *TaskGraph::add(const TaskEvent &event) {
  // A family must hear of its task's end, as libomp then gives that one's place to another. An
  // explicit task tells of it only if it has made a target task.
  if (!event.areAllTold)
    return nullptr;
  if (!currentFamily() &&
      (event.hostTask ? event.dependences.empty() || libomp::inExplicitTask() || !isInHookedRegion()
                      : !libomp::inExplicitTask() && !isInHookedRegion()))
    return nullptr;
  Family &family = families_[currentTask()];
  const size_t slot = family.added++ % kWindow;
  remove(family, [&](const Task &child) { return child.slot == slot; });
  for (const auto &child : family.children)
    child->predecessors.reset(slot);
  auto task = std::make_unique<Task>(
      event.number, ++added_, &family, slot, predecessorsIn(family, event.dependences),
      llvm::to_vector<4>(event.dependences), event.hostTask != nullptr);
  for (const auto &child : family.children)
    task->followsIncomplete |= !child->isComplete && task->predecessors[child->slot];
  if (!event.hostTask) {
    task->stack = std::make_shared<CallStack>(CallStack::here());
    byNumber_[event.number] = task.get();
  }
  return family.children.emplace_back(std::move(task)).get();
}

void TaskGraph::noteWait(const WaitEvent &event) {
  Family *family = currentFamily();
  if (!family)
    return;
  if (event.kind == WaitEvent::Kind::GroupBegin)
    return family->groupStarts.push_back(added_);
  std::bitset<kWindow> awaited = predecessorsIn(*family, event.dependences);
  if (event.kind != WaitEvent::Kind::Predecessors) {
    // A group that began before the first child has no start here, and holds them all.
    uint64_t start = 0;
    if (event.kind == WaitEvent::Kind::GroupEnd && !family->groupStarts.empty()) {
      start = family->groupStarts.back();
      family->groupStarts.pop_back();
    }
    for (const auto &child : family->children)
      if (child->age > start)
        (awaited |= child->predecessors).set(child->slot);
  }
  remove(*family, [&](const Task &child) { return awaited[child.slot]; });
  if (family->children.empty())
    families_.erase(currentTask());
}

void TaskGraph::remove(Family &family, llvm::function_ref<bool(const Task &)> isGone) {
  std::erase_if(family.children, [&](const std::unique_ptr<Task> &child) {
    if (!isGone(*child))
      return false;
    byNumber_.erase(child->number);
    for (const Touch &touch : child->touches)
      memory_ -= touch.bytes.memory();
    return true;
  });
}

TaskGraph::Tasks TaskGraph::beside(const Task *task) {
  Tasks tasks;
  if (const Family *family = task ? task->family : currentFamily())
    for (const auto &child : family->children)
      if (!task || (child.get() != task && !task->predecessors[child->slot] &&
                    !child->predecessors[task->slot]))
        tasks.push_back(child.get());
  return tasks;
}

void TaskGraph::keep(Task &task, Touch touch) {
  constexpr size_t kMostTouches = 256;
  if (task.touches.size() == kMostTouches)
    return;
  memory_ += touch.bytes.memory();
  task.touches.push_back(std::move(touch));
  for (const auto &child : task.family->children)
    while (memory_ > kMostMemory && !child->touches.empty()) {
      memory_ -= child->touches.back().bytes.memory();
      child->touches.pop_back();
    }
}

void TaskGraph::forgetLaunches() {
  for (Task *task : llvm::make_second_range(byNumber_))
    task->launch.reset();
}

void TaskGraph::clear() { *this = {}; }

} // namespace ferry::check

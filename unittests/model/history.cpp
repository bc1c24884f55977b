#include "unittests/model/history.h"

#include "unittests/model/sequence_check.h"

#include <algorithm>
#include <unordered_set>

namespace ferry::model {
namespace {

using Record = History::Record;
using Records = History::Records;

/// Whether the model allows the action, and reports what the runtime did.
bool explains(Model &model, const Record &record, int action) {
  Bytes expected;
  return model.act(record.step, action, expected) && !firstDifference(expected, record.seen.data());
}

bool explainsAll(Model &model, const Records &records) {
  for (const Record &record : records)
    for (int action = 0; action < Model::actionsOf(record.step); ++action)
      if (!explains(model, record, action))
        return false;
  return true;
}

/// Looks for an order of the threads' actions that the model explains. A step that ended before
/// another began must come first.
class OrderSearch {
public:
  OrderSearch(const std::vector<Records> &threads, const Records &ending)
      : threads_(threads), ending_(ending), positions_(threads.size()) {}

  bool succeedsFrom(const Model &model) {
    std::vector<size_t> candidates;
    for (size_t thread = 0; thread < threads_.size(); ++thread)
      if (positions_[thread].step < threads_[thread].size())
        candidates.push_back(thread);
    if (candidates.empty()) {
      Model last = model;
      return explainsAll(last, ending_);
    }
    if (!failed_.empty() && failed_.contains(key(model)))
      return false;
    std::ranges::sort(candidates, {}, [&](size_t thread) { return next(thread).end; });
    uint64_t firstEnd = next(candidates.front()).end;
    for (size_t thread : candidates)
      if (next(thread).start < firstEnd && succeedsWith(model, thread))
        return true;
    failed_.insert(key(model));
    return false;
  }

private:
  struct Position {
    size_t step = 0;
    int action = 0;
  };

  const Record &next(size_t thread) const { return threads_[thread][positions_[thread].step]; }

  bool succeedsWith(Model model, size_t thread) {
    Position was = positions_[thread];
    if (!explains(model, next(thread), was.action))
      return false;
    bool isOver = was.action + 1 == Model::actionsOf(next(thread).step);
    positions_[thread] = isOver ? Position{was.step + 1, 0} : Position{was.step, was.action + 1};
    bool succeeds = succeedsFrom(model);
    positions_[thread] = was;
    return succeeds;
  }

  uint64_t key(const Model &model) const {
    uint64_t hash = model.fingerprint();
    for (Position position : positions_)
      hash = Random(hash + position.step * 4 + position.action).next();
    return hash;
  }

  const std::vector<Records> &threads_;
  const Records &ending_;
  std::vector<Position> positions_;
  std::unordered_set<uint64_t> failed_;
};

} // namespace

History::History(uint64_t seed, HistorySize size, bool avoidsPointerWrites)
    : History(generateScript(seed, size, avoidsPointerWrites), size) {}

History::History(Script script, HistorySize size)
    : size_(size), layout_(script.layout), arena_(layout_), objects_(std::move(script.objects)),
      setUp_(std::move(script.setUp)), threads_(std::move(script.threads)) {}

void History::run(Subject &subject, Record &record) {
  // Relaxed, so that the clock hides no race from ThreadSanitizer.
  record.start = clock_.fetch_add(1, std::memory_order_relaxed);
  if (!arena_.run(subject, record.thread, record.step, record.seen))
    reportMismatch("the runtime refused: " + describe(record.step));
  record.end = clock_.fetch_add(1, std::memory_order_relaxed);
}

void History::setUp(Subject &subject) {
  for (Record &record : setUp_)
    run(subject, record);
}

void History::runThread(Subject &subject, size_t thread) {
  for (Record &record : threads_[thread])
    run(subject, record);
}

/// Brings every count and device byte to light, in steps that the model has to explain as well.
void History::tearDown(Subject &subject) {
  using Kind = Step::Kind;
  constexpr int kMostReferences = 64;
  auto add = [&](Step step) -> const std::vector<uint8_t> & {
    run(subject, tearDown_.emplace_back(Record{std::move(step)}));
    return tearDown_.back().seen;
  };
  add({.kind = Kind::ReadHost, .bytes = {0, layout_.size}});
  for (Span object : objects_)
    for (int left = kMostReferences;
         add({.kind = Kind::AskPresent, .bytes = object}).front() && left--;)
      add({Kind::ExitData, {{object, object.begin, kFrom}}});
  add({.kind = Kind::ReadHost, .bytes = {0, layout_.size}});
}

void History::check(Subject &subject) {
  tearDown(subject);
  Model model(layout_.size, arena_.origin());
  bool isExplained = explainsAll(model, setUp_);
  if (size_ == HistorySize::Small) {
    isExplained = isExplained && OrderSearch(threads_, tearDown_).succeedsFrom(model);
  } else {
    for (const Records &records : threads_)
      isExplained = isExplained && explainsAll(model, records);
    isExplained = isExplained && explainsAll(model, tearDown_);
  }
  if (!isExplained)
    reportMismatch("no serial order explains this history:\n" + transcript());
}

std::string History::transcript() const {
  using std::to_string;
  std::string text;
  auto add = [&](const Records &records) {
    for (const Record &record : records) {
      text += "  thread " + to_string(record.thread) + ", time " + to_string(record.start) + "-" +
              to_string(record.end) + ": " + describe(record.step);
      constexpr size_t kMostShown = 160;
      for (size_t at = 0; at < std::min(record.seen.size(), kMostShown); ++at)
        text += (at == 0 ? " => " : " ") + to_string(record.seen[at]);
      text += "\n";
    }
  };
  add(setUp_);
  std::ranges::for_each(threads_, add);
  add(tearDown_);
  return text;
}

} // namespace ferry::model

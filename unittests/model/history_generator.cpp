#include "unittests/model/history.h"

#include <algorithm>

namespace ferry::model {
namespace {

class ScriptGenerator {
public:
  ScriptGenerator(uint64_t seed, HistorySize size, bool avoidsPointerWrites)
      : random_(seed), isLarge_(size == HistorySize::Large),
        style_(isLarge_ ? Style::Balanced : kStyles[random_.below(std::size(kStyles))]),
        threadCount_(isLarge_ ? random_.between(2, size_t{2} << random_.between(1, 5))
                              : random_.between(2, 4)),
        mapsStructs_(random_.percent(85)), copiesStructsBack_(!isLarge_ && !avoidsPointerWrites),
        held_(threadCount_) {}

  History::Script generate() {
    constexpr size_t kLongArray = 4200; // Too long to copy under a lock.
    size_t end = kArrays;
    for (size_t count = random_.between(1, 3); count != 0; --count) {
      arrays_.push_back({end, random_.percent(4) ? kLongArray : threadCount_ * kSlice});
      end = arrays_.back().end();
    }
    script_.layout = {end, random_.between(kStructs.end(), end)};
    script_.objects = arrays_;
    if (mapsStructs_)
      script_.objects.push_back(kStructs);
    for (size_t number = 0; number < kStructCount; ++number) {
      if (!mapsStructs_)
        script_.objects.push_back({pointerOf(number), kWord});
      script_.setUp.push_back({{.kind = Step::Kind::SetPointer,
                                .bytes = {pointerOf(number), kWord},
                                .value = targetOf(number).begin}});
    }
    setUp();
    for (thread_ = 0; thread_ < threadCount_; ++thread_)
      script_.threads.push_back(threadSteps());
    return std::move(script_);
  }

private:
  enum class Style : uint8_t {
    Balanced, ///< Kernels run, so a thread drops only references of its own.
    Reckless, ///< Anyone releases and deletes anything, so kernels touch nothing.
    Always,   ///< Whole arrays are copied with `always`, and in no other way while present.
  };
  static constexpr Style kStyles[] = {Style::Balanced, Style::Balanced, Style::Balanced,
                                      Style::Reckless, Style::Reckless, Style::Always};
  static constexpr size_t kSlice = 2;
  /// Each struct before this one is one thread's own.
  static constexpr size_t kSharedStruct = kStructCount - 1;

  Span targetOf(size_t number) const { return arrays_[number % arrays_.size()]; }
  Span ownSlice(Span array) const { return {array.begin + thread_ * kSlice, kSlice}; }

  /// Threads may start with references, and with entries that they have used before.
  void setUp() {
    for (thread_ = 0; thread_ < threadCount_; ++thread_)
      if (random_.below(2 * threadCount_) < 2)
        script_.setUp.push_back({enter(), thread_});
    for (thread_ = 0; thread_ < threadCount_; ++thread_)
      if (!isLarge_ && random_.percent(40)) {
        Step warmUp;
        for (Span array : arrays_)
          warmUp.items.push_back({array, array.begin, kTo | kFrom});
        script_.setUp.push_back({warmUp, thread_});
      }
    // Host and device then differ, so each copy shows.
    if (!isLarge_)
      script_.setUp.push_back({{.kind = Step::Kind::Write,
                                .bytes = {kArrays, script_.layout.size - kArrays},
                                .value = random_.between(1, 255)}});
  }

  History::Records threadSteps() {
    History::Records records;
    for (size_t count = random_.between(1, isLarge_ ? 8 : 6 - threadCount_); count != 0; --count)
      records.push_back({next(), thread_});
    // A hold is structured, so it always ends.
    auto holds = [](const Step &step) { return (step.items.front().type & kHold) != 0; };
    while (!held_[thread_].empty() &&
           (isLarge_ || random_.percent(60) || std::ranges::any_of(held_[thread_], holds)))
      records.push_back({exit(), thread_});
    return records;
  }

  Step next() {
    size_t choice = random_.below(100);
    if (choice < (style_ == Style::Balanced ? 45 : 25))
      return region();
    if (choice < 60)
      return enter();
    if (choice < 78 && (style_ != Style::Balanced || !held_[thread_].empty()))
      return exit();
    if (choice < 94 || isLarge_)
      return style_ == Style::Always ? exit() : update();
    return {.kind = Step::Kind::AskPresent, .bytes = random_.pick(script_.objects)};
  }

  uint32_t arrayType() {
    if (isLarge_)
      return kTo | kFrom;
    return (random_.percent(90) ? kTo : 0U) | (random_.percent(80) ? kFrom : 0U) |
           (style_ == Style::Always && random_.percent(60) ? kAlways : 0U);
  }

  Step construct(Step::Kind kind) {
    Step step{.kind = kind, .isNowait = random_.percent(30)};
    if (random_.percent(40)) {
      size_t number = thread_ < kSharedStruct && random_.percent(70) ? thread_ : kSharedStruct;
      Attach scheme = !mapsStructs_ || random_.percent(50) ? Attach::Combined : Attach::Always;
      if (mapsStructs_)
        step.items.push_back(
            {kStructs, 0, kTo | (copiesStructsBack_ && random_.percent(50) ? kFrom : 0U)});
      Span target = targetOf(number);
      step.items.push_back({target, target.begin, arrayType(), scheme, pointerOf(number)});
    }
    for (size_t count = random_.between(step.items.empty(), 2); count != 0; --count) {
      Span array = random_.pick(arrays_);
      step.items.push_back({array, array.begin, arrayType()});
    }
    if (Span array = step.items.back().bytes; style_ != Style::Always && random_.percent(25))
      step.items.push_back({ownSlice(array), array.begin,
                            kAlways | (isLarge_ || random_.percent(50) ? kFrom : kTo), Attach::No,
                            0, true});
    return step;
  }

  Step region() {
    Step step = construct(Step::Kind::Region);
    if (style_ != Style::Balanced)
      return step;
    // A captured pointer, to an array that the thread is sure to keep mapped.
    if (!held_[thread_].empty() && random_.percent(30)) {
      size_t base = held_[thread_].back().items.back().base;
      step.items.push_back({{base, 0}, base});
    }
    for (size_t number = 0; number < std::min<size_t>(step.items.size(), kParameters); ++number) {
      const Item &item = step.items[number];
      if (item.base < kArrays)
        continue;
      Access access{.bytes = ownSlice({item.base}),
                    .item = number,
                    .action = Access::Action::Add,
                    .value = static_cast<uint8_t>(random_.between(1, 255))};
      if (item.attach != Attach::No && mapsStructs_)
        access = {access.bytes, Access::Route::Pointer, 0,           item.pointer,
                  item.base,    access.action,          access.value};
      step.accesses.push_back(access);
    }
    return step;
  }

  Step enter() {
    Step step = construct(Step::Kind::EnterData);
    if (style_ == Style::Balanced && random_.percent(15))
      for (Item &item : step.items)
        item.type |= kHold;
    return held_[thread_].emplace_back(std::move(step));
  }

  Step exit() {
    std::vector<Step> &held = held_[thread_];
    Step step = held.empty() ? construct(Step::Kind::ExitData) : std::move(held.back());
    if (!held.empty())
      held.pop_back();
    step.kind = Step::Kind::ExitData;
    if (style_ != Style::Balanced && random_.percent(30))
      step.items.back().type |= kDelete;
    return step;
  }

  Step update() {
    Step step{.kind = Step::Kind::Update, .isNowait = random_.percent(30)};
    uint32_t type = isLarge_ || random_.percent(50) ? kFrom : kTo;
    if (mapsStructs_ && thread_ < kSharedStruct && random_.percent(50))
      step.items.push_back({structAt(thread_), 0, type});
    for (size_t count = random_.between(step.items.empty(), 2); count != 0; --count) {
      Span array = random_.pick(arrays_);
      step.items.push_back({ownSlice(array), array.begin, type});
    }
    return step;
  }

  Random random_;
  const bool isLarge_;
  const Style style_;
  const size_t threadCount_;
  /// Otherwise their pointers are mapped only by PTR_AND_OBJ.
  const bool mapsStructs_;
  const bool copiesStructsBack_;
  std::vector<Span> arrays_;
  /// For each thread, the `enter data` steps that it has not ended.
  std::vector<std::vector<Step>> held_;
  size_t thread_ = 0;
  History::Script script_;
};

} // namespace

History::Script generateScript(uint64_t seed, HistorySize size, bool avoidsPointerWrites) {
  return ScriptGenerator(seed, size, avoidsPointerWrites).generate();
}

} // namespace ferry::model

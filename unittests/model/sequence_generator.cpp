#include "unittests/model/sequence_generator.h"

#include "unittests/model/model.h"

#include <algorithm>

namespace ferry::model {
namespace {

using Kind = Step::Kind;

/// Most programs are tiny, so that items meet. Some are large enough for every way of copying.
size_t arrayBytesFor(uint64_t seed) {
  if (seed % 4096 == 7)
    return 600000;
  return seed % 64 == 3 ? 9000 : 64;
}

class SequenceGenerator {
public:
  SequenceGenerator(uint64_t seed, Features features)
      : random_(seed), arrays_{kArrays, arrayBytesFor(seed)}, model_(arrays_.end(), kOrigin),
        trial_(model_), hasRoutines_(features == Features::All),
        hasLibrary_(hasRoutines_ && seed % 32 == 5) {}

  Program generate() {
    program_.layout = {arrays_.end(), random_.below(arrays_.end())};
    for (size_t number = 0; number < kStructCount; ++number)
      keepIfValid(setPointer(number));
    size_t length = program_.steps.size() + random_.between(4, 20);
    while (program_.steps.size() < length)
      keepIfValid(propose());
    return std::move(program_);
  }

private:
  /// Whether a step is valid does not depend on where the arena is.
  static constexpr uint64_t kOrigin = uint64_t{1} << 40;

  bool isValid(const Step &step, int actions) {
    trial_ = model_;
    seen_.clear();
    for (int action = 0; action < actions; ++action)
      if (!trial_.act(step, action, seen_))
        return false;
    return true;
  }

  void keepIfValid(Step step) {
    if (!isValid(step, Model::actionsOf(step)))
      return;
    std::swap(model_, trial_);
    program_.steps.push_back(std::move(step));
  }

  Step propose() {
    if (hasLibrary_ && random_.percent(20))
      return {random_.percent(65) ? Kind::LoadLibrary : Kind::UnloadLibrary};
    size_t choice = random_.below(100);
    if (choice < 22)
      return echo();
    if (choice < 44)
      return region();
    if (choice < 64)
      return construct(Kind::EnterData);
    if (choice < 74)
      return construct(Kind::ExitData);
    if (choice < 85)
      return construct(Kind::Update);
    if (choice < 95)
      return {.kind = Kind::Write, .bytes = section(), .value = random_.between(1, 255)};
    if (choice < 98 || !hasRoutines_)
      return setPointer(random_.below(kStructCount));
    return {.kind = random_.percent(50) ? Kind::Associate : Kind::Disassociate, .bytes = section()};
  }

  Step setPointer(size_t number) {
    return {.kind = Kind::SetPointer,
            .bytes = {pointerOf(number), kWord},
            .value = within(arrays_).begin};
  }

  /// Repeats a recent step, as loops do, or ends it, as `target data` does.
  Step echo() {
    size_t age = random_.below(random_.percent(50) ? 2 : program_.steps.size());
    Step step = program_.steps[program_.steps.size() - 1 - age];
    if (step.kind == Kind::EnterData && random_.percent(60))
      step.kind = Kind::ExitData;
    return step;
  }

  /// Some of the bytes; whole words where there are pointers.
  Span within(Span bytes) {
    size_t unit = bytes.begin < kStructs.end() ? kWord : 1;
    size_t units = bytes.size / unit;
    size_t size = random_.between(1, random_.percent(70) ? (units + 2) / 3 : units);
    return {bytes.begin + random_.below(units - size + 1) * unit, size * unit};
  }

  Span section() {
    if (!model_.mappings().empty() && random_.percent(60)) {
      Span mapped = random_.pick(model_.mappings()).bytes;
      return random_.percent(50) ? mapped : within(mapped);
    }
    if (random_.percent(30))
      return random_.percent(40) ? kStructs : within(kStructs);
    return within(hasLibrary_ && random_.percent(20) ? kGlobal : arrays_);
  }

  uint32_t motion(Kind kind) {
    if (kind == Kind::Update)
      return random_.percent(50) ? kTo : kFrom;
    return (random_.percent(75) ? kTo : 0U) | (random_.percent(60) ? kFrom : 0U);
  }

  uint32_t mapType(Kind kind) {
    uint32_t type = motion(kind) | (random_.percent(5) ? kPresent : 0U);
    if (kind == Kind::Update)
      return type;
    if (kind == Kind::ExitData && random_.percent(20))
      return (type & kPresent) | kDelete;
    return type | (random_.percent(15) ? kAlways : 0U) |
           (kind != Kind::ExitData && random_.percent(8) ? kHold : 0U);
  }

  Item plain(Span bytes, uint32_t type) {
    size_t room = bytes.begin - std::min(bytes.begin, kArrays);
    size_t lowerBound = random_.percent(25) ? random_.below(std::min<size_t>(room, 16) + 1) : 0;
    return {bytes, bytes.begin - lowerBound, type};
  }

  /// `s.p[a:n]`. It is often a section that is mapped already.
  Item behindPointer(size_t number, uint32_t type, Attach attach) {
    std::optional<size_t> base = model_.pointee(pointerOf(number));
    if (!base)
      return {structAt(number), structAt(number).begin, type};
    Span bytes = within({*base, std::min(arrays_.end() - *base, arrays_.size / 4)});
    for (const Mapping &mapping : model_.mappings())
      if (mapping.bytes.begin >= *base && random_.percent(50))
        bytes = random_.percent(50) ? mapping.bytes : within(mapping.bytes);
    if (random_.percent(10))
      bytes.size = 0;
    return {bytes, *base, type, attach, pointerOf(number)};
  }

  void addAttachment(Step &step) {
    size_t number = random_.below(kStructCount);
    uint32_t type = mapType(step.kind);
    auto scheme = static_cast<Attach>(random_.between(1, 3));
    if (random_.percent(60)) {
      Span holder = random_.percent(50) ? structAt(number) : Span{pointerOf(number), kWord};
      step.items.push_back({holder, structAt(number).begin, mapType(step.kind)});
    }
    step.items.push_back(behindPointer(number, type, scheme));
  }

  /// Compilers list the members' hull first, with no motion of its own.
  void addMembers(Step &step) {
    Span hull = section();
    Item parent = plain(hull, step.kind == Kind::Update ? motion(step.kind) : 0);
    step.items.push_back(parent);
    for (size_t count = random_.between(1, 3); count != 0; --count)
      step.items.push_back({.bytes = within(hull),
                            .base = parent.base,
                            .type = mapType(step.kind),
                            .isMember = true});
  }

  /// An array of structs, with `declare mapper(S s) map(s, s.p[a:n])`.
  void addMapper(Step &step) {
    size_t first = random_.below(kStructCount);
    size_t count = random_.between(1, std::min<size_t>(kStructCount - first, 3));
    Item array{{structAt(first).begin, count * kStructBytes}, 0, mapType(step.kind) & ~kPresent};
    uint32_t type = array.type & (kTo | kFrom);
    if (step.kind != Kind::Update)
      array.components.push_back({array.bytes, array.base});
    for (size_t number = first; number < first + count; ++number) {
      array.components.push_back({structAt(number), structAt(number).begin, type});
      array.components.push_back(behindPointer(number, type, Attach::Combined));
    }
    step.items.push_back(std::move(array));
  }

  void addStrided(Step &step) {
    Span hull = section();
    size_t unit = hull.begin < kStructs.end() ? kWord : 1;
    size_t rows = random_.between(2, 4);
    size_t pitch = hull.size / unit / rows;
    if (pitch > 1) // Rows that touch would be one section.
      step.items.push_back({.bytes = {hull.begin, random_.between(1, pitch - 1) * unit},
                            .base = hull.begin,
                            .type = mapType(step.kind),
                            .rows = rows,
                            .pitch = pitch * unit});
  }

  /// More mappings than the index keeps outside its trees.
  void addCrowd(Step &step) {
    uint32_t type = mapType(step.kind);
    for (size_t offset = arrays_.begin; offset < arrays_.end(); offset += arrays_.size / 32)
      step.items.push_back(plain({offset, 1}, type));
  }

  Step construct(Kind kind) {
    Step step{.kind = kind, .isNowait = random_.percent(15)};
    for (size_t count = random_.between(1, 3); count != 0; --count)
      addItems(step);
    return step;
  }

  void addItems(Step &step) {
    bool isRegion = step.kind == Kind::Region;
    size_t choice = random_.below(200);
    if (choice < 40)
      addAttachment(step);
    else if (choice < 56)
      addMembers(step);
    else if (choice < 66)
      addMapper(step);
    else if (choice < 67)
      addCrowd(step);
    else if (choice < 80 && !step.items.empty() && step.items.back().bytes.size != 0)
      step.items.insert(step.items.begin(),
                        plain(within(step.items.back().bytes), mapType(step.kind)));
    else if (choice < 110 && step.kind == Kind::Update)
      addStrided(step);
    else if (choice < 95)
      step.items.push_back(plain({std::max(section().begin, kArrays), 0}, 0));
    else if (choice < 110 && isRegion)
      step.items.push_back(
          plain(random_.percent(50) ? arrays_ : section(), kTo | kFrom | kImplicit));
    else if (choice < 120 && isRegion)
      step.items.push_back(plain(section(), kPrivate | (motion(step.kind) & kTo)));
    else
      step.items.push_back(plain(section(), mapType(step.kind)));
  }

  Step region() {
    Step step = construct(Kind::Region);
    step.isInLibrary = hasLibrary_ && random_.percent(50);
    if (!step.items.empty() && isValid(step, 1))
      for (size_t count = random_.between(1, kMostAccesses); count != 0; --count)
        addAccess(step);
    return step;
  }

  /// `trial_` has entered the region.
  void addAccess(Step &step) {
    Access access{.item = random_.below(std::min<size_t>(step.items.size(), kParameters)),
                  .action = static_cast<Access::Action>(random_.below(3)),
                  .value = static_cast<uint8_t>(random_.between(1, 255))};
    const Item &item = step.items[access.item];
    const Mapping *mapping = mappingFor(item);
    if (!mapping && (item.type & kPrivate) == 0)
      return;
    Span reach = (item.type & kPrivate) != 0 ? item.bytes : mapping->bytes;
    if (step.isInLibrary && random_.percent(40)) {
      access.route = Access::Route::Global;
      reach = kGlobal;
    } else if (mapping && !mapping->attached.empty()) {
      const AttachedPointer &attached = random_.pick(mapping->attached);
      if (attached.target && random_.percent(75)) {
        access.route = Access::Route::Pointer;
        access.pointer = attached.pointer;
        access.base = attached.base;
        reach = trial_.mappingAt(*attached.target)->bytes;
      } else {
        access.action = Access::Action::Read;
      }
    }
    access.bytes = random_.percent(50) ? reach : within(reach);
    access.bytes.size = std::min<size_t>(access.bytes.size, kMostAccessBytes);
    step.accesses.push_back(access);
  }

  const Mapping *mappingFor(const Item &item) const {
    if (const Mapping *mapping = trial_.mappingAt(item.bytes.begin))
      return mapping;
    for (const Mapping &mapping : trial_.mappings())
      if (Span{mapping.base, mapping.bytes.end() - mapping.base}.overlaps(
              {item.bytes.begin, std::max<size_t>(item.bytes.size, 1)}))
        return &mapping;
    return nullptr;
  }

  Random random_;
  const Span arrays_;
  Model model_;
  Model trial_;
  Bytes seen_;
  const bool hasRoutines_;
  const bool hasLibrary_;
  Program program_;
};

} // namespace

Program generateSequence(uint64_t seed, Features features) {
  return SequenceGenerator(seed, features).generate();
}

} // namespace ferry::model

#include "unittests/model/subject.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <forward_list>
#include <sys/mman.h>

extern "C" void __tgt_push_mapper_component(void *handle, void *base, void *begin, int64_t size,
                                            int64_t type, const char *name);

namespace ferry::model {
namespace {

constexpr int64_t kPointerAndObject = 0x10;
constexpr int64_t kParameter = 0x20;
constexpr int64_t kLiteral = 0x100;
constexpr int64_t kAttach = 0x4000;
constexpr int64_t kStrided = int64_t{1} << 44;
constexpr int64_t kMember = int64_t{1} << 48;

/// A mapper is given its entry's name, so its context poses as an empty one.
struct MapperContext {
  char name[1];
  const Arena *arena;
  const Item *item;
};

void runMapper(void *handle, void *, void *, int64_t, int64_t, const char *name) {
  const auto &[unused, arena, item] = *reinterpret_cast<const MapperContext *>(name);
  for (const Item &part : item->components) {
    bool isBehindPointer = part.attach == Attach::Combined;
    __tgt_push_mapper_component(handle, arena->at(isBehindPointer ? part.pointer : part.base),
                                arena->at(part.bytes.begin), static_cast<int64_t>(part.bytes.size),
                                part.type | kMember | (isBehindPointer ? kPointerAndObject : 0),
                                nullptr);
  }
}

/// The entries of one construct.
class Lowering {
public:
  Lowering(const Arena &arena, const Step &step, KernelPlan &plan)
      : call{step.kind, step.isNowait, step.isInLibrary}, arena_(arena) {
    bool isRegion = step.kind == Step::Kind::Region;
    size_t most = 2 * step.items.size() + kParameters + 1;
    for (auto *list : {&call.bases, &call.begins, &call.mappers})
      list->reserve(most);
    call.sizes.reserve(most);
    call.types.reserve(most);
    call.names.reserve(most);
    if (isRegion)
      add(&plan, &plan, kWord, kParameter | kLiteral);
    // A kernel that touches nothing gets no addresses, as they may be deleted under it.
    size_t passed = step.accesses.empty() ? 0 : std::min<size_t>(step.items.size(), kParameters);
    for (size_t number = 0; number < step.items.size(); ++number)
      addItem(step.items[number], number < passed ? kParameter : 0);
    for (size_t number = passed; isRegion && number < kParameters; ++number)
      add(nullptr, nullptr, kWord, kParameter | kLiteral);
  }

  Call call;

private:
  void add(void *base, void *begin, size_t size, int64_t type) {
    call.bases.push_back(base);
    call.begins.push_back(begin);
    call.sizes.push_back(static_cast<int64_t>(size));
    call.types.push_back(type);
    call.mappers.push_back(nullptr);
    call.names.push_back(nullptr);
  }

  void addItem(const Item &item, int64_t flags) {
    if (!item.isMember)
      parent_ = static_cast<int64_t>(call.types.size()) + 1;
    int64_t type = item.type | flags | (item.isMember ? parent_ * kMember : 0);
    uint8_t *base = arena_.at(item.base);
    uint8_t *begin = arena_.at(item.bytes.begin);
    if (item.rows != 1) { // As clang 23 describes it.
      strides_.push_front({0, item.rows, item.pitch, 0, item.bytes.size, 1});
      add(begin, strides_.front().data(), 2, type | kStrided);
    } else if (item.attach == Attach::Combined) {
      add(arena_.at(item.pointer), begin, item.bytes.size, type | kPointerAndObject);
    } else {
      add(base, begin, item.bytes.size, type);
    }
    if (!item.components.empty()) {
      contexts_.push_front({"", &arena_, &item});
      call.names.back() = contexts_.front().name;
      call.mappers.back() = reinterpret_cast<void *>(runMapper);
    }
    if (item.attach == Attach::IfNew || item.attach == Attach::Always)
      add(arena_.at(item.pointer), begin, kWord,
          kAttach | (item.attach == Attach::Always ? kAlways : 0U));
  }

  const Arena &arena_;
  std::forward_list<std::array<uint64_t, 6>> strides_;
  /// The entry that the next members belong to, counted from 1.
  int64_t parent_ = 0;
  std::forward_list<MapperContext> contexts_;
};

KernelAccess lowerAccess(const Step &step, const Access &access) {
  auto distance = [](size_t from, size_t to) { return static_cast<int64_t>(to - from); };
  size_t base = step.items[access.item].base;
  KernelAccess lowered{
      static_cast<int64_t>(access.item),    kNoPointer,
      distance(base, access.bytes.begin),   static_cast<int64_t>(access.bytes.size),
      access.action == Access::Action::Add, access.value,
      access.action != Access::Action::Read};
  if (access.route == Access::Route::Pointer) {
    lowered.pointerOffset = distance(base, access.pointer);
    lowered.offset = distance(access.base, access.bytes.begin);
  } else if (access.route == Access::Route::Global) {
    lowered.parameter = kThroughGlobal;
    lowered.offset = distance(kGlobal.begin, access.bytes.begin);
  }
  return lowered;
}

/// The start of a megabyte, with room for an arena on both sides. It is the same in every run if
/// the system allows, because addresses steer the runtime.
uint8_t *megabyteBoundary() {
  constexpr size_t kMegabyte = size_t{1} << 20;
  constexpr uintptr_t kWantedAddress = uintptr_t{1} << 30;
  static void *const memory = mmap(reinterpret_cast<void *>(kWantedAddress), 4 * kMegabyte,
                                   PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    std::abort();
  return reinterpret_cast<uint8_t *>((reinterpret_cast<uintptr_t>(memory) / kMegabyte + 2) *
                                     kMegabyte);
}

} // namespace

Arena::Arena(Layout layout) : bytes_(megabyteBoundary() - layout.split / kWord * kWord) {
  for (size_t offset = 0; offset < layout.size; ++offset)
    bytes_[offset] = writtenByte(offset, 0);
}

bool Arena::run(Subject &subject, size_t thread, const Step &step,
                std::vector<uint8_t> &seen) const {
  using Kind = Step::Kind;
  seen.clear();
  switch (step.kind) {
  case Kind::Write:
    for (size_t offset = step.bytes.begin; offset < step.bytes.end(); ++offset)
      bytes_[offset] = writtenByte(offset, step.value);
    return true;
  case Kind::SetPointer: {
    uint8_t *value = at(step.value);
    std::memcpy(at(step.bytes.begin), &value, sizeof value);
    return true;
  }
  case Kind::AskPresent:
    seen.push_back(subject.deviceAddress(at(step.bytes.begin)) != 0);
    return true;
  case Kind::ReadHost:
    seen.assign(at(step.bytes.begin), at(step.bytes.end()));
    return true;
  case Kind::Associate:
  case Kind::Disassociate:
    return subject.routine(step, at(step.bytes.begin));
  case Kind::LoadLibrary:
  case Kind::UnloadLibrary:
    return subject.routine(step, at(kGlobal.begin));
  default:
    break;
  }

  KernelPlan plan{};
  size_t seenBytes = 0;
  for (const Access &access : step.accesses) {
    plan.accesses[plan.count++] = lowerAccess(step, access);
    seenBytes += access.bytes.size;
  }
  Lowering lowering(*this, step, plan);
  bool hasRun = subject.construct(thread, lowering.call);
  seen.assign(plan.seen, plan.seen + seenBytes);
  return hasRun;
}

} // namespace ferry::model

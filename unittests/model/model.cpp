#include "unittests/model/model.h"

#include <algorithm>

namespace ferry::model {
namespace {

bool has(const Item &item, uint32_t bits) { return (item.type & bits) != 0; }

/// A mapper's items take the place of the one that it maps, with that one's modifiers. Private
/// items are not mapped at all.
std::vector<Item> mappedItems(const Step &step) {
  std::vector<Item> items;
  items.reserve(step.items.size());
  for (const Item &item : step.items) {
    if (item.components.empty() && !has(item, kPrivate))
      items.push_back(item);
    for (const Item &component : item.components)
      items.emplace_back(component).type |= item.type & (kAlways | kDelete | kPresent | kHold);
  }
  return items;
}

void countIn(Mapping &mapping, const Item &item) {
  (has(item, kHold) ? mapping.isHeld : mapping.isCounted) = true;
  mapping.isDeleted |= has(item, kDelete);
}

void blurBytes(Bytes &bytes, const Bytes &other) {
  for (size_t offset = 0; offset < bytes.size(); ++offset)
    if (bytes[offset] != other[offset])
      bytes[offset] = kUndefined;
}

} // namespace

bool Mapping::isAttached(size_t offset) const {
  for (const AttachedPointer &each : attached)
    if (Span{each.pointer, kWord}.contains(offset))
      return true;
  return false;
}

Model::Model(size_t size, uint64_t origin) : origin_(origin), host_(size) {
  for (size_t offset = 0; offset < size; ++offset)
    host_[offset] = writtenByte(offset, 0);
}

bool Model::apply(const Step &step, Bytes &seen) {
  for (int action = 0; action < actionsOf(step); ++action)
    if (!act(step, action, seen))
      return false;
  return true;
}

bool Model::act(const Step &step, int action, Bytes &seen) {
  using Kind = Step::Kind;
  forgetConstruct();
  switch (step.kind) {
  case Kind::Region:
    if (action == 1)
      return runKernel(step, seen);
    return action == 0 ? enter(mappedItems(step)) : exit(mappedItems(step));
  case Kind::EnterData:
    return enter(mappedItems(step));
  case Kind::ExitData:
    return exit(mappedItems(step));
  case Kind::Update:
    return update(mappedItems(step));
  case Kind::Write:
    for (size_t offset = step.bytes.begin; offset < step.bytes.end(); ++offset)
      host_[offset] = writtenByte(offset, step.value);
    return true;
  case Kind::SetPointer:
    for (size_t byte = 0; byte < kWord; ++byte)
      host_[step.bytes.begin + byte] = static_cast<uint8_t>((origin_ + step.value) >> (8 * byte));
    return true;
  case Kind::AskPresent:
    seen.push_back(mappingAt(step.bytes.begin) != nullptr);
    return true;
  case Kind::ReadHost:
    seen.insert(seen.end(), &host_[step.bytes.begin], host_.data() + step.bytes.end());
    return true;
  case Kind::Associate:
    return addPermanent(Mapping::Kind::Association, step.bytes);
  case Kind::Disassociate:
    return removePermanent(Mapping::Kind::Association, step.bytes.begin);
  case Kind::LoadLibrary:
    return addPermanent(Mapping::Kind::Global, kGlobal);
  case Kind::UnloadLibrary:
    return removePermanent(Mapping::Kind::Global, kGlobal.begin);
  }
  return false;
}

bool Model::enter(const Items &items) {
  if (!createMappings(items))
    return false;
  for (const Item &item : items) {
    std::optional<Mapping *> mapping = find(item);
    if (!mapping || (has(item, kPresent) && (!*mapping || (*mapping)->isNew)))
      return false;
    if (!*mapping)
      continue;
    countIn(**mapping, item);
    if (has(item, kTo) && ((*mapping)->isNew || has(item, kAlways)))
      copy(**mapping, item.bytes, kTo);
  }
  for (const Item &item : items) {
    auto sharesPointer = [&](const Item &other) {
      return &other != &item && other.attach != Attach::No && other.pointer == item.pointer;
    };
    if (item.attach != Attach::No && (std::ranges::any_of(items, sharesPointer) || !attach(item)))
      return false;
  }
  // A count goes up by one, however many of the construct's items lie in the mapping.
  for (Mapping &mapping : mappings_) {
    mapping.count += mapping.isCounted && !mapping.isPermanent();
    mapping.holdCount += mapping.isHeld;
  }
  return true;
}

/// An absent item gets storage, unless it lies inside another of the construct.
bool Model::createMappings(const Items &items) {
  for (const Item &item : items) {
    std::optional<Mapping *> mapping = find(item);
    if (item.bytes.size == 0 || (mapping && *mapping))
      continue;
    bool isInside = false;
    for (const Item &other : items) {
      if (&other == &item || other.bytes.size == 0 || !other.bytes.overlaps(item.bytes))
        continue;
      if (has(item, kImplicit) || has(other, kImplicit))
        return false;
      isInside |= other.bytes.contains(item.bytes) && other.bytes.size > item.bytes.size;
    }
    if (!mapping)
      return false;
    if (!isInside)
      create(Mapping::Kind::Mapped, item.bytes, item.base);
  }
  return true;
}

bool Model::attach(const Item &item) {
  if (pointee(item.pointer) != item.base)
    return false;
  bool isCombined = item.attach == Attach::Combined;
  if (isCombined && !at(item.pointer))
    create(Mapping::Kind::PointerOnly, {item.pointer, kWord}, item.pointer);
  Mapping *holder = at(item.pointer);
  if (!holder)
    return true;
  holder->isCounted |= isCombined && holder->kind == Mapping::Kind::PointerOnly;

  Mapping *target = *find(item);
  if (!target) {
    if (isCombined && holder->isNew)
      copy(*holder, {item.pointer, kWord}, kTo);
  } else if (holder->isNew || target->isNew || item.attach != Attach::IfNew) {
    std::erase_if(holder->attached, [&](auto &each) { return each.pointer == item.pointer; });
    holder->attached.push_back({item.pointer, item.base, target->bytes.begin});
    std::fill_n(&holder->data[item.pointer - holder->bytes.begin], kWord, kUndefined);
  }
  return true;
}

bool Model::exit(const Items &items) {
  for (const Item &item : items) {
    std::optional<Mapping *> mapping = find(item);
    if (!mapping || (!*mapping && has(item, kPresent)))
      return false;
    if (*mapping)
      countIn(**mapping, item);
    if (Mapping *holder = item.attach == Attach::Combined ? at(item.pointer) : nullptr)
      holder->isCounted |= holder->kind == Mapping::Kind::PointerOnly;
  }
  for (Mapping &mapping : mappings_) {
    // Holds are structured, and only `target exit data`, which cannot hold, can delete.
    if (mapping.isHeld && (mapping.holdCount-- == 0 || mapping.isDeleted))
      return false;
    if (mapping.isCounted && mapping.count != 0)
      mapping.count = mapping.isDeleted ? 0 : mapping.count - 1;
  }
  auto isUnused = [](const Mapping &mapping) {
    return !mapping.isPermanent() && mapping.count == 0 && mapping.holdCount == 0;
  };
  for (const Item &item : items)
    if (Mapping *mapping = *find(item);
        mapping && has(item, kFrom) && (isUnused(*mapping) || has(item, kAlways)))
      copy(*mapping, item.bytes, kFrom);
  for (size_t number = mappings_.size(); number-- != 0;)
    if (isUnused(mappings_[number]))
      remove(mappings_[number].bytes.begin);
  return true;
}

bool Model::update(const Items &items) {
  auto hull = [](const Item &item) {
    return Span{item.bytes.begin, (item.rows - 1) * item.pitch + item.bytes.size};
  };
  for (const Item &item : items) {
    // The order of a directive's copies is open.
    for (const Item &other : items)
      if (has(item, kTo) && has(other, kFrom) && hull(item).overlaps(hull(other)))
        return false;
    for (size_t row = 0; row < item.rows; ++row) {
      Item piece{{item.bytes.begin + row * item.pitch, item.bytes.size}};
      std::optional<Mapping *> mapping = find(piece);
      if (!mapping || (!*mapping && has(item, kPresent)))
        return false;
      if (*mapping)
        copy(**mapping, piece.bytes, has(item, kTo) ? kTo : kFrom);
    }
  }
  return true;
}

bool Model::runKernel(const Step &step, Bytes &seen) {
  Mapping *global = at(kGlobal.begin);
  if (step.isInLibrary && (!global || global->kind != Mapping::Kind::Global))
    return false;
  std::vector<Mapping> privates(step.accesses.empty() ? 0 : step.items.size());
  for (const Access &access : step.accesses) {
    if (access.item >= std::min<size_t>(step.items.size(), kParameters))
      return false;
    Mapping *mapping = &privates[access.item];
    const Item &item = step.items[access.item];
    if (!has(item, kPrivate) || access.route != Access::Route::Parameter) {
      mapping = reach(step, access);
    } else if (mapping->data.empty()) {
      *mapping = {.bytes = item.bytes, .data = Bytes(item.bytes.size, kUndefined)};
      if (has(item, kTo))
        copy(*mapping, item.bytes, kTo);
    }
    if (!mapping || !mapping->bytes.contains(access.bytes))
      return false;
    for (size_t offset = access.bytes.begin; offset < access.bytes.end(); ++offset) {
      Byte &byte = mapping->data[offset - mapping->bytes.begin];
      seen.push_back(byte);
      if (access.action != Access::Action::Read && mapping->isAttached(offset))
        return false;
      if (access.action == Access::Action::Set)
        byte = access.value;
      if (access.action == Access::Action::Add && byte != kUndefined)
        byte = static_cast<uint8_t>(byte + access.value);
    }
  }
  return true;
}

Mapping *Model::reach(const Step &step, const Access &access) {
  if (access.route == Access::Route::Global)
    return step.isInLibrary ? at(kGlobal.begin) : nullptr;
  const Item &item = step.items[access.item];
  Mapping *mapping = has(item, kPrivate) ? nullptr : find(item).value_or(nullptr);
  if (!mapping || access.route == Access::Route::Parameter)
    return mapping;
  for (const AttachedPointer &each : mapping->attached)
    if (each.pointer == access.pointer && each.base == access.base && each.target)
      return at(*each.target);
  return nullptr;
}

bool Model::addPermanent(Mapping::Kind kind, Span bytes) {
  if (find({bytes}) != nullptr)
    return false;
  Mapping &mapping = create(kind, bytes, bytes.begin);
  if (kind == Mapping::Kind::Global) { // The image's initialiser.
    std::ranges::fill(mapping.data, 0);
    mapping.data[0] = 1;
  }
  return true;
}

bool Model::removePermanent(Mapping::Kind kind, size_t begin) {
  Mapping *mapping = at(begin);
  if (!mapping || mapping->kind != kind || mapping->bytes.begin != begin || mapping->holdCount != 0)
    return false;
  remove(begin);
  return true;
}

std::optional<Mapping *> Model::find(const Item &item) {
  bool isPointer = item.bytes.size == 0;
  if (Mapping *mapping = isPointer ? at(item.bytes.begin) : nullptr)
    return mapping;
  Mapping *found = nullptr;
  for (Mapping &mapping : mappings_) {
    // Failing a mapping that holds it, a pointer matches one whose extended range does.
    Span extension{mapping.base, mapping.bytes.begin - mapping.base};
    if (isPointer ? !extension.contains(item.bytes.begin) : !mapping.bytes.overlaps(item.bytes))
      continue;
    // Only an implicit item may be mapped in part, and that part must be in one piece.
    if (found || (!isPointer && !mapping.bytes.contains(item.bytes) && !has(item, kImplicit)))
      return std::nullopt;
    found = &mapping;
  }
  return found;
}

const Mapping *Model::mappingAt(size_t offset) const {
  for (const Mapping &mapping : mappings_)
    if (mapping.bytes.contains(offset))
      return &mapping;
  return nullptr;
}

std::optional<size_t> Model::pointee(size_t pointer) const {
  uint64_t address = 0;
  for (size_t byte = 0; byte < kWord; ++byte) {
    if (host_[pointer + byte] == kUndefined)
      return std::nullopt;
    address |= static_cast<uint64_t>(host_[pointer + byte]) << (8 * byte);
  }
  size_t offset = address - origin_;
  return offset >= kArrays && offset < host_.size() ? std::optional(offset) : std::nullopt;
}

Mapping &Model::create(Mapping::Kind kind, Span bytes, size_t base) {
  auto above =
      std::ranges::find_if(mappings_, [&](auto &m) { return m.bytes.begin > bytes.begin; });
  return *mappings_.insert(above,
                           {bytes, base, kind, Bytes(bytes.size, kUndefined), {}, 0, 0, true});
}

void Model::remove(size_t begin) {
  std::erase_if(mappings_, [&](const Mapping &mapping) { return mapping.bytes.begin == begin; });
  for (Mapping &mapping : mappings_)
    for (AttachedPointer &each : mapping.attached)
      if (each.target == begin)
        each.target.reset();
}

/// An attached pointer keeps its value on both sides.
void Model::copy(Mapping &mapping, Span bytes, MapBits direction) {
  size_t end = std::min(bytes.end(), mapping.bytes.end());
  for (size_t offset = std::max(bytes.begin, mapping.bytes.begin); offset < end; ++offset) {
    Byte &device = mapping.data[offset - mapping.bytes.begin];
    if (mapping.isAttached(offset))
      continue;
    if (direction == kTo)
      device = host_[offset];
    else
      host_[offset] = device;
  }
}

void Model::forgetConstruct() {
  for (Mapping &mapping : mappings_)
    mapping.isNew = mapping.isCounted = mapping.isHeld = mapping.isDeleted = false;
}

void Model::blur(const Model &other) {
  blurBytes(host_, other.host_);
  for (Mapping &mapping : mappings_) {
    const Mapping *same = other.mappingAt(mapping.bytes.begin);
    if (!same)
      continue;
    blurBytes(mapping.data, same->data);
    for (AttachedPointer &each : mapping.attached)
      if (std::ranges::find(same->attached, each) == same->attached.end())
        each.target.reset();
  }
}

uint64_t Model::fingerprint() const {
  uint64_t hash = 0;
  auto add = [&](uint64_t value) { hash = Random(hash + value).next(); };
  std::ranges::for_each(host_, add);
  for (const Mapping &mapping : mappings_) {
    for (size_t value : {mapping.bytes.begin, size_t{mapping.count}, size_t{mapping.holdCount}})
      add(value);
    std::ranges::for_each(mapping.data, add);
    for (const AttachedPointer &each : mapping.attached)
      add(each.pointer * 2 + each.target.has_value());
  }
  return hash;
}

} // namespace ferry::model

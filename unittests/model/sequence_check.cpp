#include "unittests/model/sequence_check.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace ferry::model {
namespace {

/// A step that takes a reference off `mapping`, or takes it away.
Step releaseOf(const Mapping &mapping) {
  if (mapping.holdCount == 0 && mapping.isPermanent()) {
    bool isGlobal = mapping.kind == Mapping::Kind::Global;
    return {.kind = isGlobal ? Step::Kind::UnloadLibrary : Step::Kind::Disassociate,
            .bytes = mapping.bytes};
  }
  return {Step::Kind::ExitData,
          {{mapping.bytes, mapping.base, mapping.holdCount != 0 ? kHold : 0U}}};
}

} // namespace

void reportMismatch(const std::string &what) {
  std::fprintf(stderr, "mismatch: %s\n", what.c_str());
  std::_Exit(EXIT_FAILURE);
}

std::optional<size_t> firstDifference(const Bytes &expected, const uint8_t *actual) {
  for (size_t offset = 0; offset < expected.size(); ++offset)
    if (expected[offset] != actual[offset] && expected[offset] != kUndefined)
      return offset;
  return std::nullopt;
}

SequenceCheck::SequenceCheck(Subject &subject, Layout layout)
    : subject_(subject), arena_(layout), before_(layout.size, arena_.origin()), model_(before_) {}

bool SequenceCheck::run(const std::vector<Step> &steps) {
  for (const Step &step : steps)
    if (!run(step))
      return false;
  constexpr size_t kMostAsked = 256;
  for (size_t offset = 0; offset < std::min(model_.host().size(), kMostAsked); ++offset)
    comparePresence(offset);
  return unmapAll();
}

bool SequenceCheck::run(const Step &step) {
  before_ = model_;
  expected_.clear();
  if (!model_.apply(step, expected_)) {
    model_ = before_;
    return true;
  }
  step_ = &step;
  if (!arena_.run(subject_, 0, step, actual_))
    return false;
  compareBytes("reported", 0, expected_, actual_.data());
  return compare();
}

bool SequenceCheck::unmapAll() {
  while (!model_.mappings().empty())
    if (release_ = releaseOf(model_.mappings().back()); !run(release_))
      return false;
  return true;
}

bool SequenceCheck::compare() {
  compareBytes("host", 0, model_.host(), arena_.at(0));
  auto compareEdges = [&](Span bytes) {
    for (size_t offset : {bytes.begin - 1, bytes.begin, bytes.end() - 1, bytes.end()})
      comparePresence(offset);
  };
  for (const Item &item : step_->items) {
    compareEdges(item.bytes);
    if (item.attach != Attach::No)
      comparePresence(item.pointer);
    for (const Item &component : item.components)
      compareEdges(component.bytes);
  }
  for (const Mapping &mapping : before_.mappings())
    comparePresence(mapping.bytes.begin);
  for (const Mapping &mapping : model_.mappings()) {
    compareEdges(mapping.bytes);
    if (!compareDevice(mapping))
      return false;
  }
  return true;
}

void SequenceCheck::comparePresence(size_t offset) {
  if (offset >= model_.host().size())
    return;
  bool isExpected = model_.mappingAt(offset) != nullptr;
  if (isExpected != (subject_.deviceAddress(arena_.at(offset)) != 0))
    reportMismatch("byte " + std::to_string(offset) + (isExpected ? " is absent" : " is present") +
                   " after: " + describe(*step_));
}

bool SequenceCheck::compareDevice(const Mapping &mapping) {
  auto deviceAddress = [&](size_t offset) { return subject_.deviceAddress(arena_.at(offset)); };
  expected_ = mapping.data;
  for (const AttachedPointer &each : mapping.attached) {
    if (!each.target)
      continue;
    uint64_t value = deviceAddress(*each.target) - *each.target + each.base;
    for (size_t byte = 0; byte < kWord; ++byte)
      expected_[each.pointer - mapping.bytes.begin + byte] =
          static_cast<uint8_t>(value >> 8 * byte);
  }
  actual_.resize(mapping.bytes.size);
  if (!subject_.read(actual_.data(), deviceAddress(mapping.bytes.begin), actual_.size()))
    return false;
  compareBytes("device", mapping.bytes.begin, expected_, actual_.data());
  return true;
}

void SequenceCheck::compareBytes(const char *what, size_t begin, const Bytes &expected,
                                 const uint8_t *actual) const {
  using std::to_string;
  if (std::optional<size_t> at = firstDifference(expected, actual))
    reportMismatch(what + (" byte " + to_string(begin + *at)) + " is " + to_string(actual[*at]) +
                   ", not " + to_string(expected[*at]) + ", after: " + describe(*step_));
}

void SequenceCheck::checkHostAfterFailure() const {
  for (size_t offset = 0; offset < model_.host().size(); ++offset) {
    auto allows = [&](const Model &model) {
      return model.host()[offset] == *arena_.at(offset) || model.host()[offset] == kUndefined;
    };
    if (!allows(before_) && !allows(model_))
      reportMismatch("host byte " + std::to_string(offset) +
                     " is damaged by the failure of: " + describe(*step_));
  }
}

void SequenceCheck::resumeAfterFailure() {
  checkHostAfterFailure();
  if (step_->kind != Step::Kind::ExitData)
    std::swap(model_, before_);
  Model entered = model_;
  model_.blur(before_);
  if (step_->kind == Step::Kind::Region && entered.act(*step_, 0, expected_))
    model_.blur(entered);
  compare();
}

} // namespace ferry::model

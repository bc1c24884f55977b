// What one thread sees of a table, beyond the valid programs that unittests/model generates:
// refusals, failures, alignment, and how much work the device is given.
#include "platform/cpu/cpu.h"
#include "unittests/core/fixture.h"

namespace ferry::test {
namespace {

struct Holder {
  int64_t before = 1;
  int *pointer = nullptr;
  int64_t after = 2;

  Attachment attachment() const {
    return {.cell = rangeOf(pointer), .target = HostAddress(pointer)};
  }
};

TEST_F(Mapping, ARefusedConstructChangesNothing) {
  struct {
    int a[4], b[4], c;
  } data{};
  EXPECT_OK(me->enter({map(data.a[0]), map(data.c)}));

  EXPECT_EQ(codeOf(me->enter({map(data.b), map(data.c), map(data.a)})), ErrorCode::MappingConflict);
  EXPECT_EQ(codeOf(me->enter({map(data.c), map(data.b, MapType::Present)})), ErrorCode::NotPresent);
  EXPECT_EQ(codeOf(me->enter({map(data.b), map(data.b[1], MapType::Present)})),
            ErrorCode::NotPresent);
  EXPECT_EQ(codeOf(me->exit({map(data.c), map(data.b, MapType::Present)})), ErrorCode::NotPresent);
  EXPECT_EQ(codeOf(me->update({map(data.c, kTo), map(data.a, kTo | MapType::Present)})),
            ErrorCode::NotPresent);

  EXPECT_FALSE(isPresent(data.b));
  EXPECT_TRUE(isPresent(data.c));
  EXPECT_OK(me->exit({map(data.a[0]), map(data.c)}));
}

TEST_F(Mapping, ARegionOfSmallItemsCostsOneCopyEachWayAndOneWait) {
  int a = 1, b = 2, c = 3;
  EXPECT_OK(me->region({map(a, kToFrom), map(b, kTo), map(c, kToFrom)},
                       [](auto words) { at<int>(words[2]) += at<int>(words[1]); }));
  EXPECT_EQ(c, 5);
  EXPECT_EQ(device.uploads, 1U);
  EXPECT_EQ(device.downloads, 1U);
  EXPECT_EQ(device.waits, 1U);

  size_t allocations = device.allocations;
  EXPECT_OK(me->region({map(a, kToFrom), map(b, kTo), map(c, kToFrom)}));
  EXPECT_EQ(device.allocations, allocations);
}

TEST_F(Mapping, DeviceCopiesKeepTheHostsAlignment) {
  alignas(kSmallPageSize) static char page[2 * kSmallPageSize];
  device.alignment = 256;
  for (size_t alignment : {16, 64, 1024, 4096}) {
    EXPECT_OK(me->enter({map(page[1]), map(page[alignment])}));
    EXPECT_EQ(HostAddress(&onDevice(page[alignment])).value() % alignment, 0U) << alignment;
    EXPECT_OK(me->exit({map(page[1]), map(page[alignment])}));
  }
}

TEST_F(Mapping, APointerMatchesAnExtendedRangeInAnotherMegabyte) {
  constexpr size_t kFar = 3 << 20;
  HostAddress base(uintptr_t{1} << 40); // Nothing is copied, so it need not exist.
  Item section{.range = HostRange::ofSize(base + kFar, 64), .base = base};
  EXPECT_OK(me->enter({section}));
  uint64_t begin = table.translate(base + kFar).value();

  auto pointer = [](HostAddress to) { return Item{.range = {to, to}, .base = to}; };
  EXPECT_OK(
      me->region({pointer(base), pointer(base - 1), pointer(section.range.end)}, [&](auto words) {
        EXPECT_EQ(words[0], begin - kFar);
        EXPECT_EQ(words[1], base.value() - 1);
        EXPECT_EQ(words[2], section.range.end.value());
      }));
  EXPECT_OK(me->exit({section}));
}

TEST_F(Mapping, AnAttachedPointerKeepsItsValueOnBothSides) {
  int first = 0, second = 0;
  Holder holder{.pointer = &first};
  EXPECT_OK(me->enter({map(holder, kTo), map(first)}, {holder.attachment()}));
  holder = {3, &second, 4};
  EXPECT_OK(me->update({map(holder, kTo)}));
  EXPECT_EQ(onDevice(holder).pointer, &onDevice(first));

  onDevice(holder).after += 10;
  EXPECT_OK(me->exit({map(holder, kFrom), map(first)}));
  EXPECT_EQ(holder.pointer, &second);
  EXPECT_EQ(holder.after, 14);
}

TEST_F(Mapping, ADescriptorIsAttachedWhole) {
  int target = 0;
  struct {
    int *pointer;
    int64_t extent;
  } descriptor{&target, 7};
  EXPECT_OK(me->enter({map(descriptor), map(target)},
                      {{.cell = rangeOf(descriptor), .target = HostAddress(&target)}}));
  EXPECT_EQ(onDevice(descriptor).pointer, &onDevice(target));
  EXPECT_EQ(onDevice(descriptor).extent, 7);
  EXPECT_OK(me->exit({map(descriptor, kFrom), map(target)}));
  EXPECT_EQ(descriptor.pointer, &target);
}

TEST_F(Mapping, AFailedAttachmentIsMadeAgain) {
  int target = 0;
  Holder holder{.pointer = &target};
  EXPECT_OK(me->enter({map(holder, kTo), map(target)}));
  Attachment always = holder.attachment();
  always.when = Attachment::When::Always;
  device.failCall(1);
  EXPECT_EQ(codeOf(me->enter({map(target)}, {always})), ErrorCode::DriverFailure);

  EXPECT_OK(me->enter({map(target)}, {always}));
  EXPECT_EQ(onDevice(holder).pointer, &onDevice(target));
  EXPECT_OK(me->exit({map(holder), map(target, kDelete)}));
}

TEST_F(Mapping, AShortageNamesTheRequestAndTheLargestHolder) {
  auto section = [](uintptr_t begin, size_t size, const char *name) {
    return Item{HostRange::ofSize(HostAddress(begin), size), HostAddress(begin), name};
  };
  Item held = section(uintptr_t{1} << 40, 1 << 20, ";held;a.c;1;2;;");
  int small = 0;
  EXPECT_OK(me->enter({held}));
  std::string text = textOf(
      me->enter({map(small), held, section(uintptr_t{2} << 40, 2U << 30, ";big;a.c;3;4;;")}));
  EXPECT_NE(text.find("2.0 GiB (2147483648 bytes) for 'big'"), text.npos) << text;
  EXPECT_NE(text.find("1.0 MiB is held by 'held'"), text.npos) << text;
  EXPECT_OK(me->exit({held}));
}

TEST_F(Mapping, MappedBuffersAreLockedAsThePolicySays) {
  struct {
    int pinned, rest;
  } partly{};
  int plain = 0;
  device.pinForeign(rangeOf(partly.pinned));
  mutableSettings().lockMappedBuffers = Policy::On;
  Worker lenient(table);
  EXPECT_OK(
      lenient.region({map(plain), map(partly)}, [&](auto) { EXPECT_EQ(device.livePins(), 2U); }));
  EXPECT_EQ(device.livePins(), 1U);

  mutableSettings().lockMappedBuffers = Policy::Mandatory;
  Worker strict(table);
  EXPECT_EQ(codeOf(strict.enter({map(plain), map(partly)})), ErrorCode::InvalidArgument);
  EXPECT_EQ(device.livePins(), 1U);
}

TEST_F(Mapping, AnAssociationIsPermanentUntilRemoved) {
  int pair[2] = {1, 2}, storage[2] = {};
  PermanentMapping association{EntryKind::Association, rangeOf(pair), DeviceAddress(storage)};
  EXPECT_TRUE(cantFail(table.addPermanent(association)));
  EXPECT_FALSE(cantFail(table.addPermanent(association)));
  association.range = rangeOf(pair[1]);
  EXPECT_EQ(codeOf(table.addPermanent(association)), ErrorCode::MappingConflict);

  EXPECT_OK(me->exit({map(pair, kFrom | kDelete)}));
  EXPECT_EQ(&onDevice(pair), &storage);
  EXPECT_EQ(pair[1], 2);
  EXPECT_OK(me->enter({map(pair, MapType::Hold)}));
  auto remove = [&](EntryKind kind, int *begin) {
    return codeOf(table.removePermanent(kind, HostAddress(begin)));
  };
  EXPECT_EQ(remove(EntryKind::Association, pair), ErrorCode::InvalidArgument);
  EXPECT_OK(me->exit({map(pair, MapType::Hold)}));
  EXPECT_EQ(remove(EntryKind::Global, pair), ErrorCode::NotFound);
  EXPECT_EQ(remove(EntryKind::Association, pair + 1), ErrorCode::NotFound);
  EXPECT_EQ(remove(EntryKind::Association, pair), std::nullopt);
}

TEST_F(Mapping, UnifiedMemoryIsUsedInPlaceUnlessItIsClose) {
  int shared = 1, close = 2;
  table.shareHostMemory();
  EXPECT_OK(
      me->region({map(shared, kToFrom | MapType::Present), map(close, kToFrom | MapType::Close)},
                 [&](auto words) {
                   EXPECT_EQ(&at<int>(words[0]), &shared);
                   EXPECT_NE(&at<int>(words[1]), &close);
                   at<int>(words[1]) += shared;
                 }));
  EXPECT_EQ(close, 3);
}

} // namespace
} // namespace ferry::test

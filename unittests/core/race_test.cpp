// Each race between two constructs, forced: one is held in the middle of its device work while the
// other runs.
#include "unittests/core/fixture.h"

#include <future>

namespace ferry::test {
namespace {

using Action = std::function<Error()>;

class Race : public Mapping {
protected:
  /// Holds `first` before its `piece`th piece of device work. `second` must wait for it.
  void expectWaits(int piece, const Action &first, const Action &second) {
    EXPECT_FALSE(overtakes(piece, std::chrono::milliseconds(20), first, second));
  }
  /// The same, but `second` must get through.
  void expectPasses(int piece, const Action &first, const Action &second) {
    EXPECT_TRUE(overtakes(piece, std::chrono::minutes(1), first, second));
  }

  /// Maps `x` once, and leaves the first thread able to borrow it.
  void lend() {
    EXPECT_OK(me->enter({map(x, kTo)}));
    EXPECT_OK(me->region({map(x, kToFrom)}));
  }

  int x = 1;
  int y = 2;

private:
  bool overtakes(int piece, std::chrono::milliseconds patience, const Action &first,
                 const Action &second) {
    std::future<std::string> outcome;
    bool hasFinished = false;
    device.beforeWork = [&, holder = std::this_thread::get_id()] {
      if (std::this_thread::get_id() != holder || --piece != 0)
        return;
      outcome = std::async(std::launch::async, [&] { return textOf(second()); });
      hasFinished = outcome.wait_for(patience) == std::future_status::ready;
    };
    EXPECT_OK(first());
    EXPECT_EQ(outcome.valid() ? outcome.get() : "the first construct had less work", "");
    device.beforeWork = nullptr;
    return hasFinished;
  }
};

void increment(llvm::ArrayRef<uint64_t> words) { ++at<int>(words[0]); }

TEST_F(Race, TwoExitsCopyBackOnce) {
  EXPECT_OK(me->enter({map(x, kTo), map(x, kTo)}));
  onDevice(x) = 5;
  Action exit = [&] { return me->exit({map(x, kFrom), map(x, kFrom)}); };
  expectWaits(1, exit, [&] { return other->exit({map(x, kFrom)}); });
  EXPECT_EQ(x, 5);
  EXPECT_EQ(device.downloads, 1U);
}

TEST_F(Race, ADeleteWaitsForACopyInFlight) {
  EXPECT_OK(me->enter({map(x, kTo)}));
  onDevice(x) = 5;
  expectWaits(
      1, [&] { return me->update({map(x, kFrom)}); },
      [&] { return other->exit({map(x, kDelete)}); });
  EXPECT_EQ(x, 5);
}

TEST_F(Race, ARemapDuringACopyBackUploadsItsResult) {
  EXPECT_OK(me->enter({map(x, kTo)}));
  onDevice(x) = 5;
  expectWaits(
      1, [&] { return me->exit({map(x, kFrom)}); },
      [&] { return other->region({map(x, kToFrom)}, increment); });
  EXPECT_EQ(x, 6);
}

TEST_F(Race, ASecondMapperWaitsForTheUpload) {
  expectWaits(
      1, [&] { return me->enter({map(x, kTo)}); },
      [&] { return other->region({map(x, kToFrom)}, increment); });
  EXPECT_OK(me->exit({map(x, kFrom)}));
  EXPECT_EQ(x, 2);
}

TEST_F(Race, AWaiterMapsAfreshWhenTheUploadFails) {
  EXPECT_OK(me->region({map(x, kTo)})); // No allocation is left to fail.
  Action failing = [&] {
    device.failCall(2);
    EXPECT_EQ(codeOf(me->enter({map(x, kTo)})), ErrorCode::DriverFailure);
    return Error::success();
  };
  expectWaits(1, failing, [&] { return other->region({map(x, kToFrom)}, increment); });
  EXPECT_EQ(x, 2);
}

TEST_F(Race, ANowaitRegionHandsItsEntriesOverBeforeItsKernelEnds) {
  me->construct.isNowait = true;
  expectPasses(
      2, [&] { return me->region({map(x, kToFrom)}, increment); },
      [&] { return other->enter({map(x, kTo)}); });
  EXPECT_EQ(x, 1);
  EXPECT_OK(other->exit({map(x, kFrom)}));
  EXPECT_EQ(x, 2);
}

TEST_F(Race, AnAttachmentWaitsForADownloadOfItsPointer) {
  int *pointer = &x;
  EXPECT_OK(me->enter({map(pointer, kTo)}));
  Attachment attachment{.cell = rangeOf(pointer), .target = HostAddress(&x)};
  expectWaits(
      1, [&] { return me->update({map(pointer, kFrom)}); },
      [&] { return other->enter({map(x)}, {attachment}); });
  EXPECT_EQ(onDevice(pointer), &onDevice(x));
  EXPECT_OK(me->exit({map(pointer, kFrom), map(x)}));
  EXPECT_EQ(pointer, &x);
}

TEST_F(Race, AlwaysCopiesWaitOnlyIfTheyOverlap) {
  int pair[2] = {};
  EXPECT_OK(me->enter({map(pair)}));
  Action first = [&] { return me->enter({map(pair[0], kAlways | kTo)}); };
  expectPasses(1, first, [&] { return other->enter({map(pair[1], kAlways | kTo)}); });
  expectWaits(1, first, [&] { return other->exit({map(pair, kAlways | kFrom)}); });
  EXPECT_OK(me->exit({map(pair, kDelete)}));
}

TEST_F(Race, AWaitingExitDropsItsClaimOnAnEntryThatGoes) {
  EXPECT_OK(me->enter({map(x, kTo), map(y, kTo)}));
  EXPECT_OK(me->enter({map(x), map(y)}));
  Worker third(table);
  Action exit = [&] { return other->exit({map(x, kAlways | kFrom), map(y, kAlways | kFrom)}); };
  Action exitAndDelete = [&] {
    auto waiting = std::async(std::launch::async, [&] { return textOf(exit()); });
    waiting.wait_for(std::chrono::milliseconds(10));
    EXPECT_OK(third.exit({map(y, kDelete)}));
    EXPECT_EQ(waiting.get(), "");
    return Error::success();
  };
  expectWaits(1, [&] { return me->enter({map(x, kAlways | kTo)}); }, exitAndDelete);
  EXPECT_FALSE(isPresent(y));
  EXPECT_OK(me->exit({map(x, kDelete)}));
}

TEST_F(Race, ARegionLooksUpAgainAfterADelete) {
  for (bool isBorrowed : {false, true}) {
    if (isBorrowed)
      lend();
    else
      EXPECT_OK(me->enter({map(x, kTo)}));
    Action replace = [&] {
      FERRY_TRY(other->exit({map(x, kDelete)}));
      FERRY_TRY(other->enter({map(x)}));
      onDevice(x) = x + 10;
      return Error(Error::success());
    };
    expectPasses(1, [&] { return me->region({map(x, kToFrom)}); }, replace);
    EXPECT_FALSE(isPresent(x));
  }
  EXPECT_EQ(x, 21);
}

TEST_F(Race, ALoanLeavesTheCountAlone) {
  lend();
  EXPECT_OK(me->region({map(x, kToFrom)}, [&](auto) {
    EXPECT_EQ(table.snapshot().front().dynamicCount, settings().fastPaths ? 1U : 2U);
  }));
  EXPECT_OK(me->exit({map(x)}));
}

TEST_F(Race, ABorrowerThatTurnsOutLastCopiesBack) {
  lend();
  expectPasses(
      1, [&] { return me->region({map(x, kToFrom), map(x, kToFrom)}, increment); },
      [&] { return other->exit({map(x)}); });
  EXPECT_EQ(x, 2);
}

TEST_F(Race, ARegionThatBorrowsAndCreatesKeepsBoth) {
  lend();
  expectPasses(
      2, [&] { return me->region({map(x, kToFrom), map(y, kToFrom)}, increment); },
      [&] { return other->exit({map(x)}); });
  EXPECT_EQ(x, 2);
  EXPECT_EQ(y, 2);
}

TEST_F(Race, AReusedEntryIsNotBorrowedForItsOldRange) {
  lend();
  EXPECT_OK(me->exit({map(x)}));
  EXPECT_OK(me->enter({map(y, kTo)}));
  EXPECT_OK(me->region({map(y)}));
  EXPECT_OK(me->region({map(x, kToFrom)}, increment));
  EXPECT_OK(me->exit({map(y, kFrom)}));
  EXPECT_EQ(x, 2);
  EXPECT_EQ(y, 2);
}

class ThreadedMapping : public Mapping {
protected:
  ThreadedMapping() : Mapping(mock::Mode::Threaded) {}
};

TEST_F(ThreadedMapping, OppositeOrdersNeitherDeadlockNorLoseAnUpdate) {
  constexpr int kRounds = 300;
  constexpr size_t kMegabyte = (1 << 20) / sizeof(int);
  std::vector<int> memory(kMegabyte + 2);
  using Pair = int[2];
  Pair &a = *reinterpret_cast<Pair *>(&memory[0]);
  Pair &b = *reinterpret_cast<Pair *>(&memory[kMegabyte]);
  auto work = [](Worker &worker, Pair &first, Pair &second, int slot) {
    for (int round = 0; round < kRounds; ++round)
      EXPECT_OK(worker.region({map(first, kToFrom), map(second, kToFrom)}, [&](auto words) {
        ++at<Pair>(words[0])[slot];
        ++at<Pair>(words[1])[slot];
      }));
  };
  std::thread thread([&] { work(*other, b, a, 1); });
  work(*me, a, b, 0);
  thread.join();
  EXPECT_EQ((std::array{a[0], a[1], b[0], b[1]}), (std::array{kRounds, kRounds, kRounds, kRounds}));
}

} // namespace
} // namespace ferry::test

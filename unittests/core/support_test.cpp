// Settings as people type them, source locations, ranges and errors.
#include "support/source_location.h"
#include "unittests/core/fixture.h"

namespace ferry::test {
namespace {

struct Reading : Settings {
  Reading(std::initializer_list<const char *> variables) {
    std::vector<const char *> environment(variables);
    environment.push_back(nullptr);
    Settings::operator=(readSettings(
        environment.data(), [&](llvm::StringRef line) { complaints += line.str() + "\n"; }));
  }

  std::string complaints;
};

TEST(Settings, WorkAsPeopleTypeThem) {
  Reading read{"FERRY_FAST_PATHS= OFF ",
               "LIBOMPTARGET_INFO=0X20",
               "LIBOMPTARGET_DEBUG=Yes",
               "OMP_NUM_TEAMS=010",
               "FERRY_CHECK=",
               "FERRY_ROOT=/opt",
               "LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS=Mandatory"};
  EXPECT_EQ(read.complaints, "");
  EXPECT_FALSE(read.fastPaths);
  EXPECT_EQ(read.info, 32U);
  EXPECT_EQ(read.debug, 1U);
  EXPECT_EQ(read.gpus.others.teams, 10U);
  EXPECT_EQ(read.lockMappedBuffers, Policy::Mandatory);
  EXPECT_EQ(Reading{"LIBOMPTARGET_INFO=-1"}.info, UINT32_MAX);
}

TEST(Settings, SizesTakeUnits) {
  constexpr std::pair<const char *, uint64_t> kSizes[] = {
      {"0", 0},        {"4096", 4096},   {"0x1000", 4096},  {"4k", 4096},
      {"4 KiB", 4096}, {"4M", 4 << 20},  {"4mb", 4 << 20},  {"1.5G", 3U << 29},
      {"12B", 12},     {"+4M", 4 << 20}, {"1T", 1ULL << 40}};
  for (auto [text, bytes] : kSizes)
    EXPECT_EQ(setting::Size::parse(text), bytes) << text;
  for (const char *text : {"-1", "M", "4X", "4MM", "1,5G", "nan", "inf", "99999999T"})
    EXPECT_EQ(setting::Size::parse(text), std::nullopt) << text;
}

TEST(Settings, ABadValueGetsOneComplaintAndTheDefault) {
  Reading read{"FERRY_FAST_PATHS=maybe", "LIBOMPTARGET_AMDGPU_NUM_HSA_QUEUES=0",
               "OMP_NUM_TEAMS=4294967296"};
  EXPECT_TRUE(read.fastPaths);
  EXPECT_EQ(read.hsaQueueCount, Reading{}.hsaQueueCount);
  EXPECT_EQ(read.gpus.others.teams, 0U);
  EXPECT_EQ(std::ranges::count(read.complaints, '\n'), 3);
  EXPECT_EQ(read.complaints.find("ignoring FERRY_FAST_PATHS='maybe': expected on or off; using on"),
            0U);
}

TEST(Settings, TheNarrowestSuffixWins) {
  Reading read{"OMP_NUM_TEAMS_DEV_2=4", "OMP_NUM_TEAMS_DEV=3",       "OMP_NUM_TEAMS_ALL=2",
               "OMP_NUM_TEAMS=1",       "OMP_NUM_THREADS= 6 , 2",    "OMP_THREAD_LIMIT_ALL=0x20",
               "OMP_THREAD_LIMIT=5",    "OMP_STACKSIZE_DEV_1=20000", "OMP_SCHEDULE_DEV=Guided, 7"};
  EXPECT_EQ(read.complaints, "");
  EXPECT_EQ(read.gpus.of(2).teams, 4U);
  EXPECT_EQ(read.cpus.of(1).teams, 3U);
  EXPECT_EQ(read.gpus.of(2).threadLimit, 32U);
  EXPECT_EQ(read.cpus.of(2).threads.nested, 2U);
  EXPECT_EQ(read.gpus.of(0).threads.outermost, 0U);
  EXPECT_EQ(read.cpus.of(1).threadStack, 20000U << 10);
  EXPECT_EQ(read.cpus.of(0).threadStack, 0U);
  EXPECT_EQ(read.cpus.of(0).schedule, (Schedule{3, 7}));
}

TEST(Settings, ADeviceVariableThatDoesNothingIsPointedOut) {
  for (const char *slip : {"OMP_NUM_TEAMS_DEV0=1", "OMP_NUM_TEAMS_DEV_x=1", "OMP_PLACES_DEV=cores",
                           "OMP_NUM_THREADS_DEV=0", "OMP_SCHEDULE_ALL=fast"})
    EXPECT_EQ(std::ranges::count(Reading{slip}.complaints, '\n'), 1) << slip;
}

TEST(Settings, AMisspeltNameIsPointedOut) {
  for (const char *slip : {"LIBOMPTARGET_IFNO=1", "libomptarget_info=1", "FERRY_INFO=1"})
    EXPECT_TRUE(Reading{slip}.complaints.ends_with("did you mean LIBOMPTARGET_INFO?\n")) << slip;
}

TEST(SourceLocation, ReadsWhatCompilersWrite) {
  SourceLocation construct = SourceLocation::ofConstruct(";/a;b/main.c;solve;12;3;;");
  EXPECT_EQ(construct.name, "solve");
  EXPECT_EQ(construct.place(), "main.c:12:3");
  EXPECT_EQ(describeVariable(";a[0:n];main.c;4;7;;"), "'a[0:n]'");
  EXPECT_EQ(describeVariable(";s.f;main.c;4;7;;"), "'s.f'");
  EXPECT_EQ(describeVariable(";/src/heat.F90;grid;4;7;;"), "'grid'");
  EXPECT_EQ(describeVariable(R"(loc(fused<#fir<kinds>>["in.F90":3:1, "heat.F90":1:1]))"),
            "a variable");
}

TEST(SourceLocation, MalformedTextIsUnknown) {
  for (const char *text : {static_cast<const char *>(nullptr), "", ";", ";;;", ";a;b;1;;",
                           ";a;b;x;2;;", ";a;b;1;99999999999;;", ";unknown;unknown;0;0;;"}) {
    EXPECT_EQ(describePlace(text), "at an unknown place");
    EXPECT_EQ(describeVariable(text), "a variable");
  }
}

TEST(Range, EndsAreOpen) {
  auto range = [](uintptr_t begin, uintptr_t end) {
    return HostRange{HostAddress(begin), HostAddress(end)};
  };
  EXPECT_FALSE(range(1, 4).contains(HostAddress(4)));
  EXPECT_FALSE(range(1, 4).overlaps(range(4, 6)));
  EXPECT_TRUE(range(1, 4).intersect(range(5, 6)).empty());
  EXPECT_TRUE(range(1, 4).intersect(range(3, 6)) == range(3, 4));
  EXPECT_TRUE(range(1, 4).hull(range(9, 9)) == range(1, 4));
  EXPECT_TRUE(HostRange::ofSize(HostAddress(UINTPTR_MAX), 1).wraps());
}

TEST(Error, KeepsItsFirstCauseAndGathersNotes) {
  Error error = firstFailure(makeError(ErrorCode::NotFound, "no {0}", "kernel"),
                             makeError(ErrorCode::DeviceLost, "lost"));
  Failure failure = takeFailure(withNote(std::move(error), "a note"));
  EXPECT_EQ(failure.code, ErrorCode::NotFound);
  EXPECT_EQ(failure.text(), "no kernel\na note");
}

} // namespace
} // namespace ferry::test

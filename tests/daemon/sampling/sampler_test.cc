#include "daemon/sampling/sampler.h"

#include <future>

#include <gmock/gmock.h>

#include "daemon/sampling/fault_log.h"
#include "daemon/sampling/schedule.h"
#include "daemon/sampling/total.h"
#include "tests/support/rig.h"

namespace rooflined::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Instant kStart(100s);

TEST(TotalTest, StillCountsSmallAmountsBeyond64Bits) {
  Total total;
  total.Add(0x1p70);
  for (int i = 0; i < 1 << 10; ++i) total.Add(0x1p10);
  EXPECT_EQ(total.value(), 0x1p70 + 0x1p20);
}

TEST(ScheduleTest, CallersForceAtMostOneSweepASecond) {
  Schedule schedule(5s);
  schedule.Record(kStart, 0s);
  EXPECT_EQ(schedule.Next(false), kStart + 5s);
  EXPECT_EQ(schedule.Next(true), kStart);
  schedule.Record(kStart + 200ms, 0s);
  EXPECT_EQ(schedule.Next(true), kStart + 1200ms);
}

TEST(ScheduleTest, AShortIntervalServesCallersSooner) {
  Schedule schedule(100ms);
  schedule.Record(kStart, 0s);
  schedule.Record(kStart + 10ms, 0s);
  EXPECT_EQ(schedule.Next(true), kStart + 110ms);
}

TEST(ScheduleTest, TheIntervalIsAtLeastFiveTimesTheMedianSweep) {
  Schedule schedule(100ms);
  Instant now = kStart;
  for (const Duration took : {900ms, 10ms, 10ms, 400ms, 10ms}) schedule.Record(now += 9s, took);
  EXPECT_EQ(schedule.interval(), 100ms);
  for (const Duration took : {300ms, 500ms}) schedule.Record(now += 9s, took);
  EXPECT_EQ(schedule.interval(), 1500ms);
  EXPECT_EQ(schedule.Next(true), now + 1500ms);
}

auto Line(const std::string& part) { return Field(&LogLine::text, HasSubstr(part)); }

TEST(FaultLogTest, ALastingFaultIsOneLineAndItsEndAnother) {
  Rig rig(Small(kZen4));
  FaultLog log(5s);
  rig.host.kernel().msr_open_error = ENOENT;
  EXPECT_THAT(log.News(rig.Start()),
              ElementsAre(testing::AllOf(Line("not counting flops, memory, energy"),
                                         Line("modprobe msr"))));
  for (int minute = 0; minute < 200; ++minute) ASSERT_THAT(log.News(rig.Step(60)), IsEmpty());
  rig.host.kernel().msr_open_error = 0;
  EXPECT_THAT(log.News(rig.Step()), ElementsAre(Line("again")));
}

TEST(FaultLogTest, AFaultThatComesAndGoesIsToldOnce) {
  Rig rig(Small(kZen4));
  FaultLog log(5s);
  std::size_t lines = log.News(rig.Start()).size();
  for (int round = 0; round < 50; ++round) {
    rig.host.kernel().failing_cpus = {CpuId{1}};
    const std::size_t news = log.News(rig.Step()).size();
    rig.host.kernel().failing_cpus = {};
    lines += news + log.News(rig.Step()).size();
    EXPECT_EQ(news > 0, round == 0);
  }
  EXPECT_LE(lines, 6);
}

TEST(FaultLogTest, WarnsOfALengthenedIntervalAndOfCountersThatDoNotDivide) {
  Rig rig(Small("bergamo-9754"));
  FaultLog log(100ms);
  Snapshot snapshot = rig.Start();
  snapshot.interval = 2s;
  EXPECT_THAT(log.News(snapshot), ElementsAre(Line("32 counters for 12 UMCs"), Line("memory_bus"),
                                              Line("from 0.1 s to 2 s")));
  EXPECT_THAT(log.News(snapshot), IsEmpty());
}

// The virtual clock stands still, so no regular sweep comes.
class SamplerTest : public testing::Test {
 protected:
  Rig rig_{Small(kZen4)};
  Sampler sampler_{rig_.host, DiscoverMachine(rig_.host).value(), rig_.settings};
};

TEST_F(SamplerTest, ManyCallersShareOneForcedSweep) {
  sampler_.Start();
  EXPECT_EQ(sampler_.Latest()->sequence, 1);
  rig_.host.Advance(2s);
  std::vector<std::future<std::uint64_t>> callers(20);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] { return sampler_.Fresh()->sequence; });
  }
  for (auto& caller : callers) EXPECT_EQ(caller.get(), 2);

  sampler_.Stop();
  EXPECT_THAT(rig_.host.silicon().ProgrammedControls(), IsEmpty());
}

TEST_F(SamplerTest, WhileASweepIsStuckACallerGetsTheLastSnapshotWithItsAge) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::atomic<bool> stuck = false;
  rig_.host.Observe([&](const sim::MsrAccess&) {
    if (stuck) released.wait();
  });
  sampler_.Start();
  stuck = true;
  rig_.host.Advance(3s);

  const auto snapshot = sampler_.Fresh();
  EXPECT_EQ(snapshot->sequence, 1);
  EXPECT_EQ(sampler_.AgeOf(*snapshot), 3s);
  EXPECT_TRUE(snapshot->sockets[0].totals[Quantity::kFlops]);

  rig_.host.Advance(20s);
  const auto stalled = sampler_.Fresh();
  EXPECT_FALSE(stalled->sockets[0].totals[Quantity::kFlops]);
  EXPECT_FALSE(stalled->sockets[0].sources[Source::kFlops].up);
  release.set_value();
  sampler_.Stop();
}

TEST_F(SamplerTest, StoppingBeforeTheStartLetsCallersGo) {
  auto caller = std::async(std::launch::async, [&] { return sampler_.Fresh(); });
  sampler_.Stop();
  EXPECT_EQ(caller.get(), nullptr);
}

}  // namespace
}  // namespace rooflined::test

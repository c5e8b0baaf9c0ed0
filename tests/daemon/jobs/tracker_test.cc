// Which run each cgroup and hook belongs to, and what becomes of runs when the daemon goes away.

#include <filesystem>

#include <gmock/gmock.h>

#include "daemon/store/timestamp.h"
#include "tests/support/job_rig.h"

namespace rooflined::test {
namespace {

using testing::HasSubstr;

// Of four CPUs in a second.
constexpr double kFlops = 4 * 30e9;

void AsSrunStep(JobCgroup& cgroup) { cgroup.steps = store::v1::STEPS_PASSING; }

class TrackerTest : public testing::Test {
 protected:
  void SetUp() override {
    rig_.StartDaemon();
    rig_.Pass(7);
  }

  void Work(const std::string& id, double seconds,
            const std::function<void(JobCgroup&)>& adjust = nullptr) {
    rig_.Launch(id, "0-3", kComputeBound, adjust);
    rig_.Pass(seconds);
    rig_.Vanish(id);
  }

  JobRig rig_{Small(kZen4)};
};

TEST_F(TrackerTest, HooksAddIdentityAndTheExitCode) {
  rig_.Prolog("7");
  rig_.Pass(1);
  Work("7", 10);
  rig_.Pass(1);
  rig_.Epilog("7", 3);

  const v1::JobRecord job = rig_.Get("7");
  EXPECT_EQ(job.run(), 1);
  EXPECT_EQ(job.uid(), 1000);
  EXPECT_EQ(job.state(), v1::JOB_STATE_FINISHED);
  EXPECT_EQ(job.ending(), v1::JOB_ENDING_EPILOG);
  EXPECT_EQ(job.exit_code(), 3);
  EXPECT_EQ(job.cpus(), "0-3");
  EXPECT_DOUBLE_EQ(job.elapsed_seconds(), 12);
  EXPECT_DOUBLE_EQ(job.running_seconds(), 10);
  EXPECT_CLOSE(job.flops().value(), 10 * kFlops, 1e-6);
}

TEST_F(TrackerTest, HooksAreSafeToRepeat) {
  rig_.Prolog("7");
  rig_.Prolog("7");
  Work("7", 10);
  rig_.Epilog("7", 3);
  const std::string first = rig_.Get("7").SerializeAsString();
  // By then it has left memory.
  rig_.Pass(300);
  ASSERT_TRUE(rig_.tracker().runs().empty());
  rig_.Epilog("7", 4);
  EXPECT_EQ(rig_.Get("7").SerializeAsString(), first);
}

TEST_F(TrackerTest, WithNoHooksARunIsClosedAMinuteLaterAndDatedBack) {
  Work("7", 10);
  rig_.Pass(55);
  EXPECT_EQ(rig_.Get("7").state(), v1::JOB_STATE_RUNNING);
  rig_.Pass(6);

  const v1::JobRecord job = rig_.Get("7");
  EXPECT_EQ(job.ending(), v1::JOB_ENDING_VANISHED);
  EXPECT_FALSE(job.has_exit_code());
  EXPECT_DOUBLE_EQ(job.elapsed_seconds(), 10);
  EXPECT_EQ(FromTimestamp(job.end_time()) - FromTimestamp(job.start_time()), absl::Seconds(10));
  EXPECT_CLOSE(job.flops().value(), 10 * kFlops, 1e-6);
}

TEST_F(TrackerTest, AnEpilogWithNoPrologGivesARecordWithNoFigures) {
  rig_.Epilog("7");
  const v1::JobRecord job = rig_.Get("7");
  EXPECT_EQ(job.state(), v1::JOB_STATE_FINISHED);
  EXPECT_FALSE(job.flops().has_value() || job.flops().has_upper_bound());
  EXPECT_THAT(job.flops().reason(), HasSubstr("no process of the job"));
}

TEST_F(TrackerTest, StepsWithPausesBetweenThemAreOneRun) {
  rig_.Prolog("7");
  for (const double pause : {20, 90, 600, 0}) {
    Work("7", 10, AsSrunStep);
    rig_.host.silicon().SetWork(Cpus("0-3"), kMemoryBound);
    rig_.Pass(pause);
  }
  rig_.Epilog("7");

  const v1::JobRecord job = rig_.Get("7");
  EXPECT_EQ(job.run(), 1);
  EXPECT_DOUBLE_EQ(job.elapsed_seconds(), 750);
  EXPECT_CLOSE(job.flops().value(), 40 * kFlops, 1e-6);
  EXPECT_EQ(job.flops().coverage(), 1);
}

TEST_F(TrackerTest, ARequeueIsANewRunWithOrWithoutASecondProlog) {
  rig_.Prolog("7");
  Work("7", 10);
  rig_.Epilog("7");
  rig_.Pass(2);
  Work("7", 20);
  rig_.Epilog("7");
  rig_.Pass(200);
  rig_.Prolog("7", /*restarts=*/2);
  Work("7", 30);
  rig_.Epilog("7");

  for (const std::uint32_t run : {1, 2, 3}) {
    EXPECT_CLOSE(rig_.Get("7", run).flops().value(), run * 10 * kFlops, 1e-6);
  }
  EXPECT_EQ(rig_.Get("7").details().restart_count(), 2);
}

TEST_F(TrackerTest, WithNoHooksASecondBatchStepIsANewRun) {
  Work("7", 10);
  rig_.Pass(2);
  Work("7", 20);
  EXPECT_EQ(rig_.Get("7", 1).ending(), v1::JOB_ENDING_REPLACED);
  EXPECT_DOUBLE_EQ(rig_.Get("7", 1).elapsed_seconds(), 10);
  EXPECT_CLOSE(rig_.Get("7", 2).flops().value(), 20 * kFlops, 1e-6);
}

TEST_F(TrackerTest, AnIdThatGoesToAnotherUserIsANewRun) {
  rig_.Prolog("1");
  Work("1", 10, AsSrunStep);
  rig_.Prolog("1", 0, 2000);
  Work("1", 20, [](JobCgroup& cgroup) { cgroup.uid = 2000; });
  rig_.Epilog("1", 0, 2000);

  EXPECT_EQ(rig_.Get("1", 1).uid(), 1000);
  EXPECT_CLOSE(rig_.Get("1", 1).flops().value(), 10 * kFlops, 1e-6);
  EXPECT_EQ(rig_.Get("1", 2).uid(), 2000);
  EXPECT_CLOSE(rig_.Get("1", 2).flops().value(), 20 * kFlops, 1e-6);
}

TEST_F(TrackerTest, AnEpilogLongAfterABatchJobVanishedIsAnotherRuns) {
  Work("7", 10);
  rig_.Pass(4000);
  rig_.Epilog("7", 3);

  EXPECT_FALSE(rig_.Get("7", 1).has_exit_code());
  EXPECT_EQ(rig_.Get("7", 2).exit_code(), 3);
}

TEST_F(TrackerTest, GangScheduledJobsTakeTurnsOnTheSameCpus) {
  rig_.Launch("1", "0-3", kComputeBound);
  rig_.Pass(12);
  rig_.Suspend("1");
  rig_.Launch("2", "0-3", kMemoryBound);
  rig_.Pass(13);
  EXPECT_EQ(rig_.Get("1").state(), v1::JOB_STATE_SUSPENDED);
  const double suspended = rig_.Get("1").suspended_seconds();
  // Slurm freezes a job a while after it has thawed the other.
  rig_.Resume("1");
  rig_.Pass(2);
  rig_.Suspend("2");
  rig_.Pass(6);
  rig_.Finish("1");

  const v1::JobRecord job = rig_.Get("1");
  EXPECT_GE(suspended, 13);
  EXPECT_DOUBLE_EQ(job.suspended_seconds(), suspended);
  EXPECT_CLOSE(job.flops().value(), 18 * kFlops, 1e-6);
  EXPECT_DOUBLE_EQ(job.flops().coverage(), 0.9);
  EXPECT_TRUE(job.flops().has_upper_bound());
}

TEST_F(TrackerTest, AResizedCpusetIsFollowed) {
  rig_.Launch("7", "0-3");
  rig_.Pass(12);
  rig_.Resize("7", "2-3");
  rig_.host.silicon().SetWork(Cpus("0-1"), kComputeBound);
  rig_.Pass(12);
  rig_.Finish("7");
  EXPECT_CLOSE(rig_.Get("7").flops().value(), 18 * kFlops, 1e-6);
  EXPECT_EQ(rig_.Get("7").cpus(), "2-3");
}

TEST_F(TrackerTest, WhatOutlivesItsEpilogIsNoJob) {
  rig_.Launch("7", "0-3");
  rig_.Pass(10);
  rig_.Epilog("7");
  rig_.Launch("8", "0-3");
  rig_.Pass(200);
  EXPECT_EQ(rig_.Get("7").run(), 1);
  EXPECT_CLOSE(rig_.Get("7").flops().value(), 10 * kFlops, 1e-6);
  EXPECT_EQ(rig_.Get("8").flops().coverage(), 1);
}

TEST_F(TrackerTest, ASluidGetsItsJobIdFromTheProlog) {
  rig_.Launch("7", "0-3", kComputeBound,
              [](JobCgroup& cgroup) { cgroup.job_id = cgroup.sluid = "s8FXKE7P4YD600"; });
  rig_.Pass(10);
  EXPECT_EQ(rig_.Get("s8FXKE7P4YD600").run(), 1);
  rig_.sluid = "s8FXKE7P4YD600";
  rig_.Prolog("7");
  rig_.Pass(10);
  rig_.Finish("7");
  EXPECT_GE(rig_.Get("7").flops().value(), 19.99 * kFlops);
  EXPECT_EQ(rig_.Get("s8FXKE7P4YD600").run(), 0);
}

TEST_F(TrackerTest, AJobThatWasRunningBeforeUsShowsThatAsCoverage) {
  rig_.StopDaemon();
  rig_.Launch("7", "0-3");
  rig_.Pass(30);
  rig_.StartDaemon();
  rig_.Pass(10);
  rig_.Finish("7");

  const v1::JobRecord job = rig_.Get("7");
  EXPECT_DOUBLE_EQ(job.elapsed_seconds(), 40);
  EXPECT_CLOSE(job.flops().value(), 10 * kFlops, 1e-6);
  EXPECT_DOUBLE_EQ(job.flops().coverage(), 0.25);
  EXPECT_EQ(job.flops().reason(), "rooflined was not running, or had stalled");
}

TEST_F(TrackerTest, AClockThatStepsInOurAbsenceNeitherHidesNorLengthensIt) {
  rig_.Launch("7", "0-3");
  for (const int hours : {-2, 5}) {
    rig_.Pass(10);
    rig_.StopDaemon();
    rig_.StepWallClock(absl::Hours(hours));
    rig_.Pass(10);
    rig_.StartDaemon();
  }
  rig_.Finish("7");
  EXPECT_DOUBLE_EQ(rig_.Get("7").elapsed_seconds(), 40);
  EXPECT_DOUBLE_EQ(rig_.Get("7").flops().coverage(), 0.5);
}

TEST_F(TrackerTest, ARestartLosesOnlyTheTimeBetween) {
  rig_.Launch("7", "0-3");
  rig_.Pass(47);
  rig_.StopDaemon();
  rig_.Pass(10);
  rig_.StartDaemon();
  rig_.Pass(43);
  rig_.Finish("7");

  const v1::JobRecord job = rig_.Get("7");
  EXPECT_EQ(job.run(), 1);
  EXPECT_CLOSE(job.flops().value(), 90 * kFlops, 1e-6);
  EXPECT_NEAR(job.flops().coverage(), 0.9, 1e-6);
}

TEST_F(TrackerTest, ACrashAtAnyMomentLosesAtMost30Seconds) {
  for (int seconds = 31; seconds < 60; ++seconds) {
    const std::string id = std::to_string(seconds);
    rig_.Launch(id, "0-3");
    rig_.Pass(seconds);
    rig_.KillDaemon();
    rig_.StartDaemon();
    rig_.Pass(10);
    rig_.Finish(id);

    const v1::JobRecord job = rig_.Get(id);
    const double counted = job.flops().value() / kFlops;
    EXPECT_EQ(job.run(), 1);
    EXPECT_GE(counted, seconds + 10 - 30);
    EXPECT_NEAR(job.flops().coverage(), counted / (seconds + 10), 1e-6);
  }
}

TEST_F(TrackerTest, AJobThatEndedInOurAbsenceIsClosed) {
  rig_.Launch("7", "0-3");
  rig_.Pass(30);
  rig_.StopDaemon();
  rig_.Pass(5);
  rig_.Finish("7");
  rig_.Pass(5);
  rig_.StartDaemon();

  const v1::JobRecord job = rig_.Get("7");
  EXPECT_EQ(job.ending(), v1::JOB_ENDING_UNSEEN);
  EXPECT_NEAR(job.elapsed_seconds(), 30, 1e-6);
  EXPECT_CLOSE(job.flops().value(), 30 * kFlops, 1e-6);
  EXPECT_LT(job.flops().coverage(), 30.0 / 35);
}

TEST_F(TrackerTest, AJobThatWasRequeuedInOurAbsenceIsANewRun) {
  rig_.Prolog("7");
  rig_.Launch("7", "0-3");
  rig_.Pass(30);
  rig_.StopDaemon();
  rig_.Finish("7");
  rig_.Launch("7", "0-3");
  rig_.StartDaemon();
  rig_.Pass(10);
  rig_.Finish("7");
  EXPECT_CLOSE(rig_.Get("7", 1).flops().value(), 30 * kFlops, 1e-6);
  EXPECT_CLOSE(rig_.Get("7", 2).flops().value(), 10 * kFlops, 1e-6);
}

TEST_F(TrackerTest, WhileTheDaemonIsStoppedCpusMayChangeHandsUnseen) {
  rig_.Launch("1", "0-3", kMemoryBound);
  rig_.Pass(20);
  rig_.frozen = true;
  rig_.Finish("1");
  rig_.Launch("2", "0-3", kComputeBound);
  rig_.Pass(20);
  rig_.frozen = false;
  rig_.Pass(20);

  EXPECT_LE(rig_.Get("1").flops().value(), rig_.TruthOf("1").flops * 1.000001);
  EXPECT_EQ(rig_.Get("1").ending(), v1::JOB_ENDING_UNSEEN);
  EXPECT_NEAR(rig_.Get("2").flops().coverage(), 0.5, 0.05);
}

TEST_F(TrackerTest, ACheckpointBeforeTheLastReadIsNotTheFinalRecord) {
  rig_.Launch("7", "0-3");
  rig_.Pass(10);
  const RunKey key = rig_.tracker().End({.job_id = "7"}, rig_.Now());
  rig_.tracker().Checkpoint(rig_.Now());
  EXPECT_TRUE(rig_.tracker().runs().at(key).unsaved());
  rig_.Vanish("7");
  EXPECT_FALSE(rig_.tracker().runs().at(key).unsaved());
}

TEST_F(TrackerTest, ARunGoesOnWhenTheStoreIsReplacedByACopy) {
  rig_.Launch("7", "0-3");
  rig_.Pass(10);
  const std::filesystem::path folder = rig_.state_dir().path();
  std::filesystem::copy_file(folder / "jobs.db", folder / "copy");
  std::filesystem::rename(folder / "copy", folder / "jobs.db");
  // Its record makes the store look at the file.
  rig_.Prolog("8");
  rig_.Pass(10);
  rig_.Finish("7");
  EXPECT_EQ(rig_.Get("7").run(), 1);
  EXPECT_CLOSE(rig_.Get("7").flops().value(), 20 * kFlops, 1e-6);
}

TEST_F(TrackerTest, TheTimelineOfALongRunCoarsensAndStillSumsToTheTotals) {
  rig_.Launch("7", "0-7", kComputeBound);
  rig_.Pass(3000);
  rig_.KillDaemon();
  rig_.StartDaemon();
  rig_.host.silicon().SetWork(Cpus("0-7"), kMemoryBound);
  rig_.Pass(3000);
  rig_.Finish("7");

  const v1::JobRecord job = rig_.Get("7");
  const auto& points = job.timeline().points();
  ASSERT_GE(points.size(), 256);
  ASSERT_LE(points.size(), 512);
  v1::TimelinePoint sum;
  for (const v1::TimelinePoint& point : points) {
    EXPECT_GT(point.end_seconds(), sum.end_seconds());
    sum.set_end_seconds(point.end_seconds());
    sum.set_flops(sum.flops() + point.flops());
    sum.set_memory_read_bytes(sum.memory_read_bytes() + point.memory_read_bytes());
    sum.set_energy_joules(sum.energy_joules() + point.energy_joules());
  }
  EXPECT_EQ(sum.end_seconds(), job.elapsed_seconds());
  EXPECT_CLOSE(sum.flops(), job.flops().value(), 1e-12);
  EXPECT_CLOSE(sum.memory_read_bytes(), job.memory_read_bytes().value(), 1e-12);
  EXPECT_EQ(sum.energy_joules(), job.energy_joules().value());
  const v1::TimelinePoint& late = points[points.size() - 2];
  EXPECT_CLOSE(points[0].flops() / points[0].flops_counted_seconds(), 8 * 30e9, 1e-6);
  EXPECT_CLOSE(late.flops() / late.flops_counted_seconds(), 8 * 1e9, 1e-6);
}

}  // namespace
}  // namespace rooflined::test

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "daemon/collectors/resctrl/setup.h"
#include "tests/support/job_rig.h"

namespace rooflined::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Interface = sim::ResctrlModel::Interface;

constexpr sim::Work kReader{.busy = 1, .read_bytes_per_second = 4e9};
constexpr sim::Work kWriter{.busy = 1, .read_bytes_per_second = 1e9, .write_bytes_per_second = 3e9};

// Two sockets of 8 cores, with 4 cores in each L3 cache.
class ResctrlRig : public JobRig {
 public:
  explicit ResctrlRig(const sim::ResctrlModel& resctrl = {}, unsigned cores_per_l3 = 4)
      : JobRig(ModelWith(resctrl, cores_per_l3)) {
    UseResctrl(WriteBackCharge::kWriter);
  }
  std::string Text(const std::string& path) { return host.resctrl().Read(path).value_or("none"); }
  std::vector<std::string> Groups() { return host.resctrl().ListDirectories("mon_groups").value(); }
  std::vector<std::string> Causes() {
    std::vector<std::string> causes;
    for (const Fault& fault : Step(0).attribution_faults) causes.emplace_back(Name(fault.cause));
    return causes;
  }
  // Job 1 reads and job 2 writes in one L3 cache. Job 3 writes in a cache of its own.
  void LaunchThreeJobs() {
    Launch("1", "0-1", kReader);
    Launch("2", "2-3", kWriter);
    Launch("3", "4-7", kWriter);
  }

 private:
  static sim::Model ModelWith(const sim::ResctrlModel& resctrl, unsigned cores_per_l3) {
    sim::Model model = Small(kZen5, std::max(8U, cores_per_l3));
    model.cores_per_l3 = cores_per_l3;
    model.resctrl = resctrl;
    return model;
  }
};

double WriteRate(const v1::JobRecord& job) {
  const v1::Figure& writes = job.memory_write_bytes();
  return writes.has_value() ? writes.value() / writes.counted_seconds() : NAN;
}

TEST(ResctrlSetupTest, AGroupThatHadToWaitIsMadeAtTheNextSweep) {
  ResctrlRig rig;
  rig.StartDaemon();
  rig.Launch("1", "4-7", kReader);
  rig.Launch("2", "8-11", kReader);
  rig.Pass(6);
  rig.host.resctrl().locked = true;
  rig.Launch("3", "0-1", kWriter);
  rig.Launch("4", "12-15", kWriter);
  rig.host.resctrl().locked = false;
  rig.Pass(0.5);
  // This change reads another L3 cache, so job 3's group cannot begin yet.
  rig.Resize("4", "12-13");
  rig.Pass(6);
  EXPECT_EQ(rig.Text("mon_groups/rooflined-0/cpus_list"), "0-1,12-13\n");
}

TEST(ResctrlSetupTest, MountsSetsTheMasksAndPutsAllBack) {
  ResctrlRig rig;
  rig.StartDaemon();
  EXPECT_EQ(rig.Text("info/L3_MON/mbm_total_bytes_config"), "0=0x33;1=0x33;2=0x33;3=0x33\n");
  EXPECT_EQ(rig.Text("info/L3_MON/mbm_local_bytes_config"), "0=0x4c;1=0x4c;2=0x4c;3=0x4c\n");
  EXPECT_THAT(rig.Causes(), IsEmpty());
  rig.LaunchThreeJobs();
  rig.StopDaemon();
  EXPECT_THAT(rig.host.resctrl().masks(), ElementsAre(0x7F, 0x15));
  EXPECT_EQ(rig.host.resctrl().state(), resctrl::MountState::kUnmounted);
}

TEST(ResctrlSetupTest, SetsTheFiltersInMbmEventMode) {
  for (const bool assigns_on_mkdir : {true, false}) {
    ResctrlRig rig({.interface = Interface::kAssignedCounters});
    rig.host.resctrl().assigns_on_mkdir = assigns_on_mkdir;
    rig.StartDaemon();
    EXPECT_EQ(rig.Text("info/L3_MON/event_configs/mbm_total_bytes/event_filter"),
              "local_reads,remote_reads,local_reads_slow_memory,remote_reads_slow_memory\n");
    EXPECT_EQ(rig.Text("info/L3_MON/event_configs/mbm_local_bytes/event_filter"),
              "local_non_temporal_writes,remote_non_temporal_writes,dirty_victim_writes_all\n");
    rig.LaunchThreeJobs();
    rig.Pass(20);
    EXPECT_CLOSE(WriteRate(rig.Get("2")), 6e9, 0.001);
    rig.StopDaemon();
    EXPECT_THAT(rig.host.resctrl().masks(), ElementsAre(0x7F, 0x15));
  }
}

TEST(ResctrlSetupTest, ACrashIsUndoneByTheNextStartOrByPutBack) {
  for (const bool restarts : {true, false}) {
    ResctrlRig rig({.mounted_by_site = true});
    rig.settings.resctrl.take_over = true;
    rig.StartDaemon();
    rig.LaunchThreeJobs();
    rig.KillDaemon();
    ASSERT_THAT(rig.Groups(), ElementsAre("rooflined-0", "rooflined-1"));
    ASSERT_THAT(rig.host.resctrl().masks(), ElementsAre(0x33, 0x4C));
    if (restarts) {
      rig.StartDaemon();
      rig.Pass(20);
      EXPECT_CLOSE(WriteRate(rig.Get("2")), 6e9, 0.001);
      rig.StopDaemon();
    } else {
      EXPECT_TRUE(resctrl::PutBack(rig.host).ok());
    }
    EXPECT_THAT(rig.Groups(), IsEmpty());
    EXPECT_THAT(rig.host.resctrl().masks(), ElementsAre(0x7F, 0x15));
    EXPECT_EQ(rig.host.resctrl().state(), resctrl::MountState::kMountedBySite);
  }
}

TEST(ResctrlSetupTest, ASitesMountKeepsItsSettingsAndGivesTheSum) {
  ResctrlRig rig({.mounted_by_site = true});
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.host.silicon().SetDma(0, 9e9, 0);
  rig.Pass(20);
  EXPECT_THAT(rig.host.resctrl().masks(), ElementsAre(0x7F, 0x15));
  EXPECT_THAT(rig.Causes(), ElementsAre("sum_only"));
  EXPECT_CLOSE(rig.Get("2").memory_combined_bytes().value(), 20 * 8e9, 0.001);
}

TEST(ResctrlSetupTest, ASitesOwnSettingIsUsedIfItTellsWritesApart) {
  ResctrlRig rig({.mounted_by_site = true});
  ASSERT_TRUE(rig.host.resctrl()
                  .Write("info/L3_MON/mbm_local_bytes_config", "0=0x4c;1=0x4c;2=0x4c;3=0x4c\n")
                  .ok());
  rig.host.resctrl().read_only = true;
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.Pass(20);
  // Job 3 needs no group, and so no permission to write.
  EXPECT_CLOSE(WriteRate(rig.Get("3")), 12e9, 0.001);
  EXPECT_CLOSE(rig.Get("3").memory_read_bytes().value(), 20 * 4e9, 0.001);
  EXPECT_THAT(rig.Causes(), ElementsAre("no_groups"));
}

TEST(ResctrlSetupTest, AnotherToolsLaterSettingAndGroupsStay) {
  ResctrlRig rig;
  rig.StartDaemon();
  ASSERT_TRUE(rig.host.resctrl()
                  .Write("info/L3_MON/mbm_local_bytes_config", "0=0x01;1=0x01;2=0x01;3=0x01\n")
                  .ok());
  rig.SetFault("resctrl_cpus_taken", Cpus("9"));
  rig.Pass(70);
  EXPECT_THAT(rig.Causes(), ElementsAre("counters_in_use"));
  rig.StopDaemon();
  EXPECT_THAT(rig.host.resctrl().masks(), ElementsAre(0x7F, 0x01));
  EXPECT_EQ(rig.Text("mon_groups/other9/cpus_list"), "9\n");
}

TEST(ResctrlSetupTest, SaysWhatIsMissing) {
  ResctrlRig absent({.interface = Interface::kAbsent});
  absent.StartDaemon();
  EXPECT_THAT(absent.Causes(), ElementsAre("unsupported"));

  ResctrlRig forbidden;
  forbidden.host.resctrl().read_only = true;
  forbidden.StartDaemon();
  EXPECT_THAT(forbidden.Causes(), ElementsAre("permission"));

  ResctrlRig old_kernel({.interface = Interface::kFixedEvents});
  old_kernel.UseResctrl();
  old_kernel.StartDaemon();
  EXPECT_THAT(old_kernel.Causes(), ElementsAre("sum_only", "write_backs_unknown"));

  ResctrlRig off;
  off.settings.resctrl.enabled = false;
  off.StartDaemon();
  EXPECT_THAT(off.Causes(), ElementsAre("resctrl_off"));
  EXPECT_EQ(off.host.resctrl().state(), resctrl::MountState::kUnmounted);
}

TEST(ResctrlGroupsTest, OneGroupServesAJobInEachCache) {
  ResctrlRig rig;
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.Launch("4", "8", kWriter);
  rig.Launch("5", "11-12", kWriter);
  EXPECT_THAT(rig.Groups(), ElementsAre("rooflined-0", "rooflined-1"));
  EXPECT_EQ(rig.Text("mon_groups/rooflined-0/cpus_list"), "0-1,8,12\n");
  EXPECT_EQ(rig.Text("mon_groups/rooflined-1/cpus_list"), "2-3,11\n");
  rig.Pass(12.5);
  for (const char* job : {"2", "4", "5"}) rig.Finish(job);
  rig.Launch("6", "8-11", kWriter);
  rig.Pass(20);
  EXPECT_THAT(rig.Groups(), ElementsAre("rooflined-0"));
  for (const char* job : {"2", "3", "4", "5", "6"}) {
    EXPECT_CLOSE(rig.Get(job).memory_write_bytes().value(), rig.TruthOf(job).write_bytes, 0.001)
        << job;
  }
  for (const char* job : {"1", "3", "6"}) rig.Finish(job);
  rig.Pass(5);
  EXPECT_THAT(rig.Groups(), IsEmpty());
}

TEST(ResctrlGroupsTest, TheCpusOfAnotherToolsGroupAreNotTaken) {
  ResctrlRig rig;
  rig.StartDaemon();
  rig.Launch("9", "15", kReader);
  rig.SetFault("resctrl_cpus_taken", Cpus("1"));
  rig.LaunchThreeJobs();
  rig.Pass(100);
  EXPECT_EQ(rig.Text("mon_groups/other1/cpus_list"), "1\n");
  EXPECT_THAT(rig.Causes(), ElementsAre("no_groups"));
  EXPECT_CLOSE(WriteRate(rig.Get("3")), 12e9, 0.001);
}

TEST(ResctrlGroupsTest, JobsBeyondHalfOfTheCountersFallBackToTheFills) {
  ResctrlRig rig({.interface = Interface::kAssignedCounters}, /*cores_per_l3=*/16);
  rig.StartDaemon();
  EXPECT_TRUE(rig.state(Source::kDramFills).access.empty());
  for (int cpu = 0; cpu < 16; ++cpu)
    rig.Launch(std::to_string(1 + cpu), std::to_string(cpu), kWriter);
  rig.Pass(200);
  EXPECT_THAT(rig.Groups(), testing::SizeIs(8));
  EXPECT_TRUE(rig.state(Source::kDramFills).up);
  EXPECT_CLOSE(WriteRate(rig.Get("8")), 3e9, 0.001);
  const v1::JobRecord last = rig.Get("16");
  EXPECT_FALSE(last.memory_write_bytes().has_value());
  EXPECT_CLOSE(last.memory_read_bytes().value() / last.memory_read_bytes().counted_seconds(), 1e9,
               0.005);
}

TEST(ResctrlEventsTest, NoFillEventIsProgrammedWhileResctrlCoversEveryJob) {
  ResctrlRig rig;
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.Pass(20);
  std::set<std::uint64_t> events;
  for (const auto& [cpu, address, control] : rig.host.silicon().ProgrammedControls()) {
    if (address < 0xC0010230) events.insert((control & 0xFFFF) | (control >> 16 & 0xF0000));
  }
  // The events of FLOPs, their precision and micro-ops, and Merge, each with its unit mask.
  EXPECT_THAT(events, ElementsAre(0x0408, 0x0F03, 0x3808, 0x6F03, 0xF00FF));
}

class ResctrlFaultTest : public testing::TestWithParam<std::tuple<const char*, const char*>> {};
INSTANTIATE_TEST_SUITE_P(
    Fault, ResctrlFaultTest,
    testing::Combine(testing::Values("resctrl_unavailable", "resctrl_false_wrap",
                                     "resctrl_groups_removed", "resctrl_cpus_taken",
                                     "resctrl_tasks_taken", "resctrl_control_group", "offline"),
                     testing::Values("2", "4")));

// The fault lasts for 7 of 200 seconds, on a CPU of job 2 or of job 3.
TEST_P(ResctrlFaultTest, LowersTheCoverageAndGivesNoWrongNumber) {
  const auto [fault, cpu] = GetParam();
  ResctrlRig rig;
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.Pass(92);
  rig.SetFault(fault, Cpus(cpu));
  rig.Pass(7);
  rig.SetFault(fault, Cpus(cpu), false);
  rig.Pass(101);
  double least_coverage = 1;
  for (const auto& [id, rate] : {std::pair{"1", 0.0}, {"2", 6e9}, {"3", 12e9}}) {
    const v1::JobRecord job = rig.Get(id);
    const v1::Figure& writes = job.memory_write_bytes();
    // A job that fell to the fills for a while has a value whose range is at most 5% wide.
    EXPECT_NEAR(WriteRate(job), rate,
                (writes.method() == v1::METHOD_ESTIMATED ? 0.05 : 1e-6) * rate)
        << id;
    EXPECT_GE(writes.coverage(), 0.9) << id;
    least_coverage = std::min(least_coverage, writes.coverage());
    if (!writes.has_lower_bound()) continue;
    EXPECT_LE(writes.lower_bound(), rig.TruthOf(id).write_bytes * (1 + 1e-6)) << id;
    EXPECT_GE(writes.upper_bound(), rig.TruthOf(id).write_bytes * (1 - 1e-6)) << id;
  }
  EXPECT_LT(least_coverage, 1);
}

TEST(ResctrlCountsTest, AFalseWrapCostsOnlyItsOwnCacheTheInterval) {
  ResctrlRig rig;
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.Pass(12);
  rig.SetFault("resctrl_false_wrap", Cpus("2"));
  rig.Pass(18);
  EXPECT_LT(rig.Get("2").memory_write_bytes().coverage(), 0.9);
  EXPECT_EQ(rig.Get("3").memory_write_bytes().coverage(), 1);
  EXPECT_CLOSE(WriteRate(rig.Get("3")), 12e9, 0.001);
}

// With a fourth group, the hardware stops tracking the root group in the first cache, whose CPUs
// are all in the groups of jobs 1 and 2.
TEST(ResctrlCountsTest, ACacheWhoseCpusAreAllInGroupsDoesNotNeedTheRootGroupsCount) {
  ResctrlRig rig({.tracked_rmids = 3});
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.Pass(20);
  for (const char* cpu : {"8", "9", "10"}) rig.Launch(cpu, cpu, kReader);
  rig.Pass(20);
  ASSERT_THAT(rig.Groups(), testing::SizeIs(3));
  rig.Finish("10");
  rig.Pass(20);
  ASSERT_THAT(rig.Groups(), testing::SizeIs(2));
  EXPECT_EQ(rig.Get("2").memory_write_bytes().coverage(), 1);
  EXPECT_CLOSE(rig.Get("2").memory_write_bytes().value(), 60 * 6e9, 0.001);
}

TEST(ResctrlCountsTest, AJobWhoseTasksAreInAnotherToolsGroupIsNotGivenTooLittle) {
  ResctrlRig rig;
  rig.StartDaemon();
  rig.LaunchThreeJobs();
  rig.SetFault("resctrl_tasks_taken", Cpus("2"));
  rig.Pass(100);
  const v1::Figure writes = rig.Get("2").memory_write_bytes();
  EXPECT_FALSE(writes.has_value());
  EXPECT_GE(writes.upper_bound(), 0.999 * 100 * 6e9);
  EXPECT_CLOSE(WriteRate(rig.Get("3")), 12e9, 0.001);
}

}  // namespace
}  // namespace rooflined::test

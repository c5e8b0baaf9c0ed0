#include "daemon/workloads/cgroups/memory_watcher.h"

#include <cmath>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "daemon/records/memory_use.h"
#include "tests/support/files.h"

namespace rooflined::test {
namespace {

using namespace std::chrono_literals;

// Memory cgroups as plain files, with the kernel's formats. It follows job 1 into a record.
class MemoryWatcherTest : public testing::Test {
 protected:
  void SetUp() override { SetKillsOfNode(7); }
  void SetKillsOfNode(int kills) {
    root_.Write("proc/vmstat", absl::StrCat("pgfault 9\noom_kill ", kills, "\n"));
  }

  void SetV2(const std::string& job, std::int64_t anon, std::int64_t peak, int kills = 0) {
    root_.Write(
        job + "/memory.stat",
        absl::StrCat("anon ", anon, "\nfile 5000\nkernel_stack 1\npagetables 20\nshmem 300\n",
                     "slab_reclaimable 7000\nslab_unreclaimable 4\nanon_thp 999\n"));
    root_.Write(job + "/memory.peak", absl::StrCat(peak, "\n"));
    root_.Write(job + "/memory.max", "100000\n");
    root_.Write(job + "/memory.events",
                absl::StrCat("low 0\nmax 40\noom 9\noom_kill ", kills, "\noom_group_kill 0\n"));
    targets_[root_ / job] = {.folder_ids = {std::stoul(job)}};
  }
  void SetV1(std::int64_t peak) {
    root_.Write("1/memory.stat",
                "rss 1\nshmem 2\ntotal_cache 5300\ntotal_rss 10000\ntotal_shmem 300\n");
    root_.Write("1/memory.max_usage_in_bytes", absl::StrCat(peak, "\n"));
    root_.Write("1/memory.limit_in_bytes", "100000\n");
    SetKillsV1("1", 0);
    targets_[root_ / "1"] = {.is_v1 = true, .folder_ids = {1}};
  }
  void SetKillsV1(const std::string& cgroup, int kills) {
    root_.Write(cgroup + "/memory.oom_control",
                absl::StrCat("oom_kill_disable 0\nunder_oom 0\noom_kill ", kills, "\n"));
  }
  void End(const std::string& job) {
    root_.Remove(job);
    targets_.erase(root_ / job);
  }

  // Returns how many jobs were read.
  std::size_t Read(Duration later = 5s) {
    const std::vector<JobMemory> readings = watcher_.Read(targets_, now_ += later);
    for (const JobMemory& memory : readings) {
      if (memory.folder_ids.front() == 1)
        AddMemory(memory, ToSeconds(now_ - Instant{}), record_, checkpoint_);
    }
    return readings.size();
  }

  TemporaryDirectory root_;
  MemoryWatcher watcher_{root_ / "proc"};
  std::map<std::string, MemoryWatcher::Target> targets_;
  Instant now_;
  v1::JobRecord record_;
  store::v1::Checkpoint checkpoint_;
};

TEST_F(MemoryWatcherTest, V2KeepsTheMostSeenWithoutThePageCache) {
  SetV2("1", 40000, 46000);
  Read();
  SetV2("1", 10000, 90000, 2);
  Read();
  End("1");
  Read(2500ms);
  record_.set_elapsed_seconds(12.5);
  FillMemoryCoverage(checkpoint_, record_);
  EXPECT_EQ(record_.memory_used_bytes().value(), 40325);
  EXPECT_EQ(record_.memory_used_bytes().upper_bound(), 90000);
  EXPECT_EQ(record_.memory_used_bytes().upper_bound_coverage(), 0.8);
  EXPECT_EQ(record_.memory_limit_bytes(), 100000);
  EXPECT_EQ(record_.oom_kills(), 2);
}

TEST_F(MemoryWatcherTest, WhatTheKernelDoesNotShowIsAbsent) {
  SetV2("1", 40000, 0);
  root_.Remove("1/memory.peak");
  root_.Write("1/memory.max", "max\n");
  Read();
  EXPECT_FALSE(record_.memory_used_bytes().has_upper_bound() || record_.has_memory_limit_bytes());
  EXPECT_TRUE(record_.has_oom_kills());

  record_.Clear();
  root_.Remove("1");
  root_.Write("1/cpuset.cpus", "0\n");
  watcher_ = MemoryWatcher(root_ / "proc");
  Read();
  FillMemoryCoverage(checkpoint_, record_);
  EXPECT_FALSE(record_.memory_used_bytes().has_value() || record_.has_oom_kills());
  EXPECT_EQ(record_.memory_used_bytes().reason(), "the job was not seen in a memory cgroup");
}

TEST_F(MemoryWatcherTest, V1AddsUpTheKillsOfStepsThatAreGone) {
  SetV1(50000);
  root_.Write("1/memory.limit_in_bytes", "9223372036854771712\n");
  SetKillsV1("1/step_0/task_0", 1);
  Read();
  root_.Remove("1/step_0");
  SetKillsV1("1/step_1", 2);
  Read();
  EXPECT_EQ(record_.memory_used_bytes().value(), 10300);
  EXPECT_FALSE(record_.has_memory_limit_bytes());
  EXPECT_EQ(record_.oom_kills(), 3);
}

TEST_F(MemoryWatcherTest, AKillInARemovedStepIsTheJobsOnlyIfItWasAtItsLimit) {
  for (const bool at_limit : {true, false}) {
    record_.Clear();
    SetKillsOfNode(7);
    watcher_ = MemoryWatcher(root_ / "proc");
    SetV1(50000);
    SetKillsV1("1/step_0", 0);
    Read();
    root_.Remove("1/step_0");
    SetV1(at_limit ? 100000 : 50000);
    SetKillsOfNode(8);
    Read();
    EXPECT_EQ(record_.has_oom_kills(), at_limit);
    EXPECT_EQ(record_.oom_kills(), at_limit ? 1 : 0);
  }
}

TEST_F(MemoryWatcherTest, AKillElsewhereIsNotTheJobsWhosePageCacheFillsItsLimit) {
  SetV1(100000);
  root_.Write("1/memory.stat", "total_rss 10000\ntotal_inactive_file 90000\n");
  SetKillsV1("1/step_0", 0);
  Read();
  root_.Remove("1/step_0");
  SetKillsOfNode(8);
  Read();
  EXPECT_FALSE(record_.has_oom_kills());
}

TEST_F(MemoryWatcherTest, ANeighboursKillIsNotTheJobs) {
  SetV2("1", 40000, 100000);
  SetV2("2", 40000, 100000);
  Read();
  End("1");
  SetV2("2", 40000, 100000, 1);
  SetKillsOfNode(8);
  Read();
  EXPECT_TRUE(record_.has_oom_kills());
  EXPECT_EQ(record_.oom_kills(), 0);
}

TEST_F(MemoryWatcherTest, AnOldJobIsReadEveryFiveSecondsAndWhenItsStepsChange) {
  SetV2("1", 40000, 46000);
  EXPECT_EQ(Read(), 1);
  EXPECT_EQ(Read(60s), 1);
  EXPECT_EQ(Read(4s), 0);
  EXPECT_EQ(Read(1s), 1);
  targets_.begin()->second.changed = now_ + 1ms;
  EXPECT_EQ(Read(1ms), 1);
}

}  // namespace
}  // namespace rooflined::test

// On trees of plain files, with the kernel's own inotify.

#include "daemon/jobs/cgroup_watcher.h"

#include <poll.h>

#include <filesystem>
#include <fstream>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "daemon/host/cpu_list.h"
#include "tests/support/files.h"

namespace rooflined::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;

const std::string kScope = "cg/system.slice/slurmstepd.scope/";

class CgroupWatcherTest : public testing::Test {
 protected:
  // Each job as "id uid cpus", with its state unless that is running.
  std::vector<std::string> Jobs(Duration later = 1ms) {
    if (auto jobs = watcher_.Refresh(now_ += later)) jobs_ = *std::move(jobs);
    std::vector<std::string> texts;
    texts.reserve(jobs_.size());
    for (const JobCgroup& job : jobs_) {
      texts.push_back(absl::StrCat(job.job_id, " ", job.uid ? absl::StrCat(*job.uid) : "?", " ",
                                   FormatCpuList(job.cpus),
                                   job.state == JobCgroup::State::kSuspended ? " suspended"
                                   : job.state == JobCgroup::State::kPassing ? " passing"
                                                                             : ""));
    }
    return texts;
  }

  void MakeV1(const std::string& hierarchy, const std::string& job, const std::string& cpus = "") {
    const std::string folder = absl::StrCat("cg/", hierarchy, "/", job);
    if (hierarchy == "cpuset") root_.Write(folder + "/cpuset.cpus", cpus + "\n");
    root_.Write(folder + "/cgroup.procs", "");
    root_.Write(folder + "/step_batch/cgroup.procs", "4711\n");
  }

  void MakeV2(const std::string& folder, const std::string& cpus) {
    root_.Write(folder + "/cpuset.cpus", cpus + "\n");
    root_.Write(folder + "/cpuset.cpus.effective", "0-63\n");
    root_.Write(folder + "/cgroup.events", "populated 1\nfrozen 0\n");
    root_.Write(folder + "/step_batch/user/cgroup.events", "populated 1\nfrozen 0\n");
  }

  bool Signalled() {
    pollfd watched{watcher_.fd(), POLLIN};
    return poll(&watched, 1, 0) == 1;
  }

  TemporaryDirectory root_;
  CgroupWatcher watcher_{{root_ / "cg", root_ / "proc"}, ""};
  Instant now_;
  std::vector<JobCgroup> jobs_;
};

TEST_F(CgroupWatcherTest, FindsJobsInEveryLayout) {
  MakeV1("cpuset", "slurm/uid_10/job_1", "0");
  MakeV1("cpuset", "slurm_n1/uid_20/job_2", "1-2");
  MakeV1("freezer", "slurm_n1/uid_20/job_2");
  MakeV2(kScope + "job_3", "3");
  MakeV2("cg/hpc.slice/hpc-jobs.slice/n1_slurmstepd.scope/job_4", "4,68");
  MakeV2(kScope + "s8FXKE7P4YD600", "5");
  EXPECT_THAT(Jobs(), ElementsAre("1 10 0", "2 20 1-2", "3 ? 3", "4 ? 4,68", "s8FXKE7P4YD600 ? 5"));
  EXPECT_TRUE(watcher_.health().slurm_found);
}

TEST_F(CgroupWatcherTest, TakesNothingElseForAJob) {
  MakeV2(kScope + "system", "0");
  MakeV2(kScope + "job_x", "0");
  MakeV2("cg/user.slice/user-1000.slice/slurmstepd.scope/job_1", "0");
  MakeV1("cpuset", "docker/uid_0/job_2", "0");
  EXPECT_THAT(Jobs(), IsEmpty());
}

TEST_F(CgroupWatcherTest, ANodeNameKeepsOtherNodesJobsOut) {
  MakeV1("cpuset", "slurm_n1/uid_0/job_1", "0");
  MakeV1("cpuset", "slurm_n2/uid_0/job_2", "0");
  MakeV2("cg/system.slice/n1_slurmstepd.scope/job_3", "0");
  watcher_ = CgroupWatcher({root_ / "cg", root_ / "proc"}, "n2");
  EXPECT_THAT(Jobs(), ElementsAre("2 0 0"));
}

TEST_F(CgroupWatcherTest, EachChangeWakesItWithNoPolling) {
  root_.Write("cg/cgroup.controllers", "");
  EXPECT_THAT(Jobs(), IsEmpty());
  EXPECT_FALSE(watcher_.health().slurm_found || Signalled());
  const auto after_event = [&] { return Signalled() ? Jobs() : std::vector{"no event"s}; };

  MakeV2(kScope + "job_1", "0-3");
  EXPECT_THAT(after_event(), ElementsAre("1 ? 0-3"));
  root_.Write(kScope + "job_1/cpuset.cpus", "2-3\n");
  EXPECT_THAT(after_event(), ElementsAre("1 ? 2-3"));
  root_.Write(kScope + "job_1/step_batch/user/cgroup.events", "populated 1\nfrozen 1\n");
  EXPECT_THAT(after_event(), ElementsAre("1 ? 2-3 suspended"));
  root_.Write(kScope + "job_1/cgroup.events", "populated 0\nfrozen 0\n");
  EXPECT_THAT(after_event(), IsEmpty());
  root_.Remove(kScope);
  EXPECT_THAT(after_event(), IsEmpty());
}

TEST_F(CgroupWatcherTest, OnV1AJobIsSuspendedWhenItsStepsFreeze) {
  const std::string job = "slurm/uid_0/job_1";
  MakeV1("cpuset", job, "0");
  MakeV1("freezer", job);
  root_.Write("cg/freezer/" + job + "/freezer.state", "THAWED\n");
  root_.Write("cg/freezer/" + job + "/step_0/freezer.state", "FROZEN\n");
  EXPECT_THAT(Jobs(), ElementsAre("1 0 0")) << "its batch step still runs";
  root_.Write("cg/freezer/" + job + "/step_batch/freezer.state", "FROZEN\n");
  EXPECT_THAT(Jobs(), ElementsAre("1 0 0 suspended"));
}

TEST_F(CgroupWatcherTest, OnV1AFolderThatStaysBehindEmptyIsFoundByTheNextRescan) {
  MakeV1("cpuset", "slurm/uid_0/job_1", "0");
  Jobs();
  root_.Write("cg/cpuset/slurm/uid_0/job_1/step_batch/cgroup.procs", "");
  EXPECT_THAT(Jobs(10s), IsEmpty());
}

TEST_F(CgroupWatcherTest, AFolderThatIsMadeAgainHasAnotherId) {
  MakeV2(kScope + "job_1", "0");
  Jobs();
  const auto first = jobs_.at(0).folder_ids;
  std::filesystem::rename(root_ / kScope + "job_1", root_ / "old");
  MakeV2(kScope + "job_1", "0");
  Jobs();
  EXPECT_NE(jobs_.at(0).folder_ids, first);
}

TEST_F(CgroupWatcherTest, ACpusetThatStaysEmptyMeansAnUnconfinedJob) {
  MakeV2(kScope + "job_1", "");
  EXPECT_THAT(Jobs(), ElementsAre("1 ?  passing"));
  EXPECT_FALSE(watcher_.health().unconfined);
  EXPECT_THAT(Jobs(300ms), ElementsAre("1 ? "));
  EXPECT_TRUE(watcher_.health().unconfined);

  root_.Remove(kScope + "job_1");
  MakeV2(kScope + "job_2", "0");
  Jobs();
  EXPECT_FALSE(watcher_.health().unconfined);
}

TEST_F(CgroupWatcherTest, OnV2TheProcessesGiveTheJobIdAndTheOwner) {
  const std::string job = kScope + "s8FXKE7P4YD600";
  MakeV2(job, "0");
  root_.Write(job + "/step_batch/slurm/cgroup.procs", "10\n");
  root_.Write(job + "/step_batch/user/task_special/cgroup.procs", "11\n");
  root_.Write("proc/10/cmdline", "slurmstepd: [4711.batch stepmgr]\0"s);
  root_.Write("proc/11/cmdline", "slurmstepd: [666.batch]\0"s);
  root_.Write("proc/11/status", "Name:\tbash\nUid:\t0\t0\t0\t0\n");
  EXPECT_THAT(Jobs(), ElementsAre("4711 0 0"));
  root_.Write("proc/11/status", "Name:\tbash\nUid:\t1000\t1000\t1000\t1000\n");
  EXPECT_THAT(Jobs(200ms), ElementsAre("4711 1000 0"));
}

TEST_F(CgroupWatcherTest, AnOverflowOfEventsLosesNoJob) {
  MakeV1("cpuset", "slurm/uid_0/job_1", "0");
  MakeV1("cpuset", "slurm/uid_0/job_2", "1");
  Jobs();
  int queue = 0;
  std::ifstream("/proc/sys/fs/inotify/max_queued_events") >> queue;
  if (queue > 100'000) GTEST_SKIP() << "this kernel's queue of events is too long to fill";
  // The kernel merges an event with an equal one just before it.
  std::array files{std::ofstream(root_ / "cg/cpuset/slurm/uid_0/job_1/a"),
                   std::ofstream(root_ / "cg/cpuset/slurm/uid_0/job_1/b")};
  for (int i = 0; i <= queue; ++i) files[i % 2] << 'x' << std::flush;
  root_.Write("cg/cpuset/slurm/uid_0/job_2/cpuset.cpus", "1-2\n");
  MakeV1("cpuset", "slurm/uid_0/job_3", "3");
  EXPECT_THAT(Jobs(), ElementsAre("1 0 0", "2 0 1-2", "3 0 3"));
}

}  // namespace
}  // namespace rooflined::test

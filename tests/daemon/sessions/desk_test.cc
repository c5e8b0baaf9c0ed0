#include "daemon/sessions/desk.h"

#include <filesystem>
#include <future>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "daemon/events/named_events.h"
#include "daemon/metrics/job_series.h"
#include "daemon/metrics/session_series.h"
#include "daemon/sim/scenario.h"
#include "tests/support/files.h"
#include "tests/support/rig.h"

namespace rooflined::test {
namespace {

using namespace std::chrono_literals;

// All of the daemon's threads but the servers', on the real clock.
class DeskTest : public testing::Test {
 protected:
  DeskTest() { sampler_.Start(); }
  ~DeskTest() override { Stop(); }

  void Stop() {
    desk_.Stop();
    sampler_.Stop();
    accounting_.Stop();
  }

  static Terms TermsOf(uid_t uid, std::uint32_t cpu) {
    return {.caller = {uid, /*trusted=*/true}, .scope = {.cpus = {CpuId{cpu}}}, .lease = 1h};
  }

  absl::StatusOr<std::shared_ptr<Grant>> OpenSession(uid_t uid, std::uint32_t cpu) {
    const Countable flops = NamedEventsOf(Microarchitecture::kZen4).front().countable;
    return desk_.Open(TermsOf(uid, cpu), {.events = {flops}, .cpus = {CpuId{cpu}}}, {0});
  }

  void Finish(Grant& grant) {
    desk_.End(grant, v1::ENDING_CLOSED);
    desk_.Forget(grant);
  }

  // Every other one has a loan by its constraint.
  void RunJob(int number, int cpu) {
    Hook hook{.job_id = absl::StrCat(number), .uid = 1000};
    hook.details.set_constraints(number % 2 == 0 ? "hwperf" : "");
    EXPECT_TRUE(accounting_.Begin(hook).ok());
    const std::string staged = "job_" + hook.job_id;
    const std::string live = "cgroups/system.slice/slurmstepd.scope/" + staged;
    files_.Write(staged + "/cpuset.cpus", absl::StrCat(cpu, "\n"));
    files_.Write(staged + "/step_batch/cgroup.procs", "");
    std::filesystem::create_directories(files_ / "cgroups/system.slice/slurmstepd.scope");
    std::filesystem::rename(files_ / staged, files_ / live);
    std::this_thread::sleep_for(20ms);
    EXPECT_TRUE(accounting_.Get({.job_id = hook.job_id}, 100ms).ok());
    std::filesystem::rename(files_ / live, files_ / staged);
    EXPECT_EQ(accounting_.End(hook).status(), absl::OkStatus());
  }

  // What the servers do for operators and dashboards.
  void Look() {
    absl::Status complete;
    accounting_.List({}, 10, complete);
    EXPECT_EQ(complete, absl::OkStatus());
    RenderSessionSeries(desk_);
    RenderStoreSeries(accounting_.store_health());
    RenderJobSeries(*sampler_.Fresh(), *accounting_.listed_runs(), /*owners=*/true);
    accounting_.cgroup_health();
    desk_.Reload({});
    sampler_.Reload(settings_);
  }

  TemporaryDirectory files_{"/dev/shm"};
  const std::unique_ptr<sim::SimHost> host_ =
      sim::Play({Small(kZen4), sim::DefaultPhases(Small(kZen4))}, sim::Clock::kReal);
  const SamplingSettings settings_{.interval = 10ms};
  Sampler sampler_{*host_, DiscoverMachine(*host_).value(), settings_};
  Accounting accounting_{sampler_, {{files_ / "cgroups", files_ / "proc"}, files_.path()}, {}, "b"};
  Desk desk_{sampler_, accounting_, {}, LoanFile(files_ / "loans", "b")};
};

TEST_F(DeskTest, JobsSessionsLoansAndQueriesAtOnceLeaveEveryRecordAndNoGrant) {
  const auto start = [](auto action) { return std::async(std::launch::async, action); };
  std::atomic<bool> over = false;
  const auto repeat = [&](auto action) {
    return start([&over, action] {
      while (!over) action();
    });
  };
  std::array others{repeat([&] { Look(); }),
                    repeat([&] { Finish(*desk_.Lend(TermsOf(0, 7)).value()); }), repeat([&] {
                      const std::shared_ptr<Grant> grant = OpenSession(0, 6).value();
                      EXPECT_NE(grant->session()->Peek(), nullptr);
                      Finish(*grant);
                    })};
  const auto run_jobs = [&](int cpu) {
    return start([this, cpu] {
      for (int job = 1; job <= 10; ++job) RunJob(100 * cpu + job, cpu);
    });
  };
  for (auto& jobs : std::array{run_jobs(0), run_jobs(1), run_jobs(4)}) jobs.wait();
  over = true;
  for (auto& other : others) other.get();
  Stop();

  absl::Status complete;
  const auto records = accounting_.List({}, 100, complete);
  EXPECT_EQ(records.size(), 30);
  for (const auto& [key, record] : records) EXPECT_EQ(record.ending(), v1::JOB_ENDING_EPILOG);
  EXPECT_THAT(desk_.InForce(), testing::IsEmpty());
  EXPECT_THAT(host_->silicon().ProgrammedControls(), testing::IsEmpty());
}

TEST_F(DeskTest, TheNodeHasALimitThatHoldsForRootToo) {
  for (uid_t uid = 0; uid < 1024; ++uid) ASSERT_TRUE(OpenSession(uid / 8, uid % 8).ok()) << uid;
  for (const uid_t uid : {0, 5000}) {
    EXPECT_EQ(OpenSession(uid, 0).status(),
              absl::ResourceExhaustedError(
                  "the node has 1024 sessions and loans, which is the limit; try later"));
  }
  Finish(*desk_.InForce().front());
  EXPECT_TRUE(desk_.Lend(TermsOf(5000, 0)).ok());
}

}  // namespace
}  // namespace rooflined::test

// Random jobs, suspensions, faults and restarts. A seed always gives the same history.

#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "daemon/sim/faults.h"
#include "tests/support/job_rig.h"

namespace rooflined::test {
namespace {

using enum Quantity;

class ConservationTest : public testing::TestWithParam<unsigned> {
 protected:
  // The standard's distributions differ between libraries.
  unsigned Below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }

  void Arrive() {
    const std::string id = absl::StrCat(++jobs_);
    const unsigned first = Below(8);
    const unsigned kind = Below(10);
    const std::string cpus = kind == 0   ? ""
                             : kind == 1 ? "0-7"
                                         : absl::StrCat(first, "-", std::min(first + Below(2), 7U));
    if (Below(2) == 0) rig_.Prolog(id);
    rig_.Launch(id, cpus, Below(2) == 0 ? kComputeBound : kMemoryBound);
    live_.push_back(id);
  }

  void Leave() {
    const auto job = live_.begin() + Below(live_.size());
    Below(2) == 0 ? rig_.Finish(*job) : rig_.Vanish(*job);
    live_.erase(job);
  }

  void SwitchFault() {
    if (fault_ != nullptr) return std::exchange(fault_, nullptr)->set(rig_.host, faulty_, false);
    fault_ = &sim::FaultKinds()[Below(sim::FaultKinds().size())];
    faulty_ = CpuId{Below(8)};
    // Counters that are silent for part of an interval cannot be told from less traffic.
    was_silent_ = was_silent_ || fault_->name == "silent_memory";
    fault_->set(rig_.host, faulty_, true);
  }

  void Restart() {
    if (rig_.daemon_runs()) return Below(2) == 0 ? rig_.KillDaemon() : rig_.StopDaemon();
    booked_.clear();
    rig_.StartDaemon();
  }

  void Act() {
    const unsigned choice = Below(20);
    if (!rig_.daemon_runs() && choice % 2 == 0) return Restart();
    if (live_.empty() || (choice < 6 && live_.size() < 4)) return Arrive();
    if (choice < 11) return Leave();
    if (choice < 13) return rig_.Suspend(live_[Below(live_.size())]);
    if (choice < 16) return rig_.Resume(live_[Below(live_.size())]);
    if (choice < 19 || fault_ != nullptr) return SwitchFault();
    Restart();
  }

  // The node's totals and the rest begin with each daemon, so the jobs' earlier work is left out.
  void CheckSums() {
    for (const auto& [key, run] : rig_.tracker().runs()) booked_[run.inherited()] = run.usage();
    for (const Quantity quantity : {kFlops, kInstructions, kReadBytes, kWriteBytes}) {
      const double node = rig_.total(quantity, 0) + rig_.total(quantity, 1);
      // A source that is down has no total.
      if (std::isnan(node)) continue;
      double sum = rig_.snapshot().accounts->rest[quantity];
      for (const auto& [before, now] : booked_) {
        sum += now->total(quantity) - before->total(quantity);
      }
      ASSERT_NEAR(sum, node, node * 1e-9 + 1) << "quantity " << static_cast<int>(quantity);
      ++comparisons_;
    }
    CheckEnergy();
  }

  // It is divided at most once a second, and each socket's total is in whole joules.
  void CheckEnergy() {
    const double node = rig_.total(kPackageJoules, 0) + rig_.total(kPackageJoules, 1);
    if (std::isnan(node)) return;
    double sum = rig_.snapshot().accounts->rest[kPackageJoules];
    for (const auto& [before, now] : booked_) {
      sum += now->total(kPackageJoules) - before->total(kPackageJoules);
    }
    ASSERT_NEAR(sum, node, 2.001);
  }

  void CheckRecord(const std::string& id) {
    const v1::JobRecord job = rig_.Get(id);
    // It may have come and gone in the daemon's absence.
    if (job.run() == 0) return;
    SCOPED_TRACE(job.ShortDebugString());
    const double truth = rig_.TruthOf(id).flops;
    const v1::Figure& flops = job.flops();
    EXPECT_EQ(job.state(), v1::JOB_STATE_FINISHED);
    EXPECT_LE(flops.value(), truth * 1.000001);
    if (flops.has_value() && flops.coverage() == 1) {
      EXPECT_CLOSE(flops.value(), truth, 1e-6);
    }
    if (flops.upper_bound_coverage() == 1) {
      EXPECT_GE(flops.upper_bound(), truth * 0.999999);
    }
    const v1::Figure& reads = job.memory_read_bytes();
    if (reads.upper_bound_coverage() == 1 && !was_silent_) {
      EXPECT_GE(reads.upper_bound(), rig_.TruthOf(id).read_bytes * 0.999999);
    }
  }

  std::mt19937 random_{GetParam()};
  JobRig rig_{Small(GetParam() % 2 == 0 ? kZen4 : kZen5),
              GetParam() % 4 < 2 ? Access::kMsr : Access::kPerf};
  unsigned jobs_ = 0, comparisons_ = 0;
  std::vector<std::string> live_;
  const sim::FaultKind* fault_ = nullptr;
  CpuId faulty_{};
  bool was_silent_ = false;
  // Each run's latest usage, by what it had when this daemon took it up.
  std::map<std::shared_ptr<const Usage>, std::shared_ptr<const Usage>> booked_;
};

unsigned SeedCount() {
  const char* wanted = secure_getenv("ROOFLINED_TEST_SEEDS");
  return wanted == nullptr ? 40 : static_cast<unsigned>(std::stoul(wanted));
}

INSTANTIATE_TEST_SUITE_P(Seeds, ConservationTest, testing::Range(0U, SeedCount()));

TEST_P(ConservationTest, JobsAndTheRestAddUpToTheNode) {
  rig_.after_sweep = [&] { CheckSums(); };
  rig_.StartDaemon();
  for (int turn = 0; turn < 150 && !HasFailure(); ++turn) {
    rig_.Pass(0.01 * (1 + Below(Below(4) == 0 ? 3000 : 300)));
    Act();
  }
  if (!rig_.daemon_runs()) Restart();
  while (!live_.empty()) Leave();
  rig_.Pass(70);
  for (unsigned job = 1; job <= jobs_; ++job) CheckRecord(absl::StrCat(job));
  EXPECT_GT(comparisons_, 100);
}

}  // namespace
}  // namespace rooflined::test

// Tests the BPF program that counts by cgroup on this machine's real kernel. It reads software
// events, and is compared with a perf event on each task.

#include "daemon/host/linux_cgroup_counter.h"

#include <sys/mman.h>

#include <deque>
#include <map>

#include <gtest/gtest.h>

#include "daemon/host/linux_perf.h"
#include "tests/support/real_cgroups.h"

namespace rooflined::test {
namespace {

// Causes that many page faults, and lets other tasks run after every few. AddressSanitizer is off
// here, because its shadow memory would add a fault for every eight pages.
[[gnu::no_sanitize_address]] void TouchPages(std::size_t pages) {
  constexpr std::size_t kPage = 4096;
  void* memory =
      mmap(nullptr, pages * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, pages * kPage, MADV_NOHUGEPAGE);
  for (std::size_t page = 0; page < pages; ++page) {
    static_cast<volatile char*>(memory)[page * kPage] = 1;
    if (page % 50 == 0) sched_yield();
  }
}

std::uint64_t CountIn(PerfEvent& event) {
  std::array<std::uint64_t, 1> count{};
  EXPECT_TRUE(event.Read(absl::MakeSpan(count)).ok());
  return count[0];
}

class LinuxCgroupCounterTest : public testing::TestWithParam<Hierarchy> {
 protected:
  static constexpr CpuId kCpu{0};

  // A process in `cgroup`, and the kernel's own count of its page faults.
  struct Task {
    Task(const RealCgroup& cgroup, const std::function<void()>& work) : process(kCpu, work) {
      cgroup.Add(process.pid());
      faults =
          OpenLinuxPerfEvent(SoftwareEvent(PERF_COUNT_SW_PAGE_FAULTS), process.pid(), kCpu, nullptr)
              .value();
    }
    PinnedProcess process;
    std::unique_ptr<PerfEvent> faults;
  };

  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "BPF programs and cgroups need root";
    if (auto top = RealCgroup::Create(GetParam())) top_.emplace(*std::move(top));
    if (!top_) GTEST_SKIP() << "this cgroup hierarchy is not mounted, or cannot be written";
    auto loaded = LoadLinuxCgroupCounter();
    if (absl::IsPermissionDenied(loaded.status()) ||
        !std::filesystem::exists("/sys/kernel/btf/vmlinux"))
      GTEST_SKIP() << "this kernel loads no BPF program with BTF";
    ASSERT_EQ(loaded.status(), absl::OkStatus());
    counter_ = *std::move(loaded);
    faults_ =
        OpenLinuxPerfEvent(SoftwareEvent(PERF_COUNT_SW_PAGE_FAULTS), -1, kCpu, nullptr).value();
    ASSERT_EQ(counter_->Attach(), absl::OkStatus());
    ASSERT_EQ(counter_->SetEvents(kCpu, {faults_.get()}), absl::OkStatus());
  }

  // The page faults of each cgroup since the last call, by its inode.
  std::map<std::uint64_t, std::uint64_t> TakeFaults() {
    const CgroupCounter::Accounts accounts = counter_->Take(kCpu).value();
    EXPECT_TRUE(accounts.failed.none());
    std::map<std::uint64_t, std::uint64_t> faults;
    for (const auto& account : accounts.of_cgroups)
      faults[account.cgroup.inode] = account.counts[0];
    return faults;
  }

  std::optional<RealCgroup> top_;
  std::unique_ptr<CgroupCounter> counter_;
  std::unique_ptr<PerfEvent> faults_;
};
INSTANTIATE_TEST_SUITE_P(Hierarchies, LinuxCgroupCounterTest,
                         testing::Values(Hierarchy::kUnified, Hierarchy::kFreezer));

TEST_P(LinuxCgroupCounterTest, TasksOnOneCpuAreBookedToTheirDeepestKnownCgroups) {
  const RealCgroup job = top_->Child("job");
  const RealCgroup step = job.Child("step");
  const RealCgroup below_step = step.Child("task");
  const RealCgroup unknown_step = job.Child("batch");
  const RealCgroup other_job = top_->Child("other");
  const RealCgroup no_job = top_->Child("system");
  ASSERT_EQ(counter_->SetCgroups({job.id(), step.id(), other_job.id()}), absl::OkStatus());
  const std::array tasks{
      Task(below_step, [] { TouchPages(4000); }), Task(unknown_step, [] { TouchPages(8000); }),
      Task(other_job, [] { TouchPages(12000); }), Task(no_job, [] { TouchPages(6000); })};
  TakeFaults();
  for (const Task& task : tasks) task.process.Start();
  for (const Task& task : tasks) task.process.Wait();

  auto faults = TakeFaults();
  EXPECT_EQ(faults.size(), 3);
  EXPECT_GE(CountIn(*tasks[0].faults), 4000);
  EXPECT_EQ(faults[step.id().inode], CountIn(*tasks[0].faults));
  EXPECT_EQ(faults[job.id().inode], CountIn(*tasks[1].faults));
  EXPECT_EQ(faults[other_job.id().inode], CountIn(*tasks[2].faults));
}

TEST_P(LinuxCgroupCounterTest, StepsThatLiveForMillisecondsLoseNoCount) {
  const RealCgroup job = top_->Child("job");
  std::map<std::uint64_t, std::uint64_t> expected;
  for (int number = 0; number < 40; ++number) {
    const RealCgroup step = job.Child(absl::StrCat("step_", number));
    // The daemon learns of every other step in time. The rest are booked to their job.
    const bool is_known = number % 2 == 0;
    ASSERT_EQ(counter_->SetCgroups({job.id(), is_known ? step.id() : job.id()}), absl::OkStatus());
    const Task task(step, [] { TouchPages(500); });
    task.process.Start();
    task.process.Wait();
    EXPECT_GE(CountIn(*task.faults), 500);
    expected[(is_known ? step : job).id().inode] += CountIn(*task.faults);
  }
  EXPECT_EQ(TakeFaults(), expected);
}

TEST_P(LinuxCgroupCounterTest, ATaskThatMovesItselfTakesOnlyItsLaterCountsAlong) {
  const RealCgroup from = top_->Child("from");
  const RealCgroup to = top_->Child("to");
  ASSERT_EQ(counter_->SetCgroups({from.id(), to.id()}), absl::OkStatus());
  const Task task(from, [&] {
    TouchPages(1000);
    to.Add(0);
    TouchPages(3000);
  });
  task.process.Start();
  task.process.Wait();
  auto faults = TakeFaults();
  EXPECT_EQ(faults[from.id().inode] + faults[to.id().inode], CountIn(*task.faults));
  // The task's own code and data cause a few more faults.
  EXPECT_NEAR(static_cast<double>(faults[from.id().inode]), 1100, 100);
  EXPECT_NEAR(static_cast<double>(faults[to.id().inode]), 3100, 100);
}

TEST_P(LinuxCgroupCounterTest, MoreCgroupsThanACpuHasAccountsAreReportedAsAFailure) {
  std::deque<RealCgroup> jobs;
  std::vector<CgroupId> ids;
  while (jobs.size() < 49)
    ids.push_back(jobs.emplace_back(top_->Child(absl::StrCat(jobs.size()))).id());
  ASSERT_EQ(counter_->SetCgroups(ids), absl::OkStatus());
  for (const RealCgroup& job : jobs) {
    const Task task(job, [] { TouchPages(1); });
    task.process.Start();
    task.process.Wait();
  }
  EXPECT_TRUE(counter_->Take(kCpu).value().failed[0]);
  EXPECT_TRUE(counter_->Take(kCpu).value().failed.none());
}

TEST_P(LinuxCgroupCounterTest, AnEventThatIsClosedLeavesTheProgram) {
  faults_.reset();
  EXPECT_TRUE(counter_->Take(kCpu).value().failed[0]);
}

}  // namespace
}  // namespace rooflined::test

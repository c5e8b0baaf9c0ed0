// Holds jobs' shares of the memory traffic and the energy against the simulator's true figures.

#include <map>
#include <random>
#include <set>

#include <absl/strings/str_cat.h>
#include <gtest/gtest.h>

#include "clients/lib/analysis/derived.h"
#include "common/base/cpu_list.h"
#include "tests/simulation/seeds.h"
#include "tests/support/job_rig.h"
#include "tests/support/text_of.h"

namespace rooflined::test {
namespace {

constexpr unsigned kCoresOfSocket = 8, kCoresOfNode = 16;

// A random node with random jobs, DMA and faults. A seed always gives the same one.
class SharedNode {
 public:
  explicit SharedNode(unsigned seed)
      : random_(seed),
        rig_(SomeModel(),
             Pick<std::optional<Access>>({std::nullopt, Access::kPerf, Access::kMsr})) {
    const sim::Model& model = rig_.host.silicon().model();
    // The MSR backend alternates between Zen 3's channels, so its counts are samples and no bounds.
    if (model.generation() == sim::Generation::kXeon ||
        model.generation() == sim::Generation::kZen3)
      rig_.settings.access = std::nullopt;
    const auto charge =
        model.resctrl.charges_evictor ? WriteBackCharge::kEvictor : WriteBackCharge::kWriter;
    // selftest prints no setting for hardware that miscounts.
    const bool is_tested = std::abs(model.resctrl.scale - 1) < 0.08 && OneIn(2);
    if (!OneIn(5)) rig_.UseResctrl(is_tested ? charge : WriteBackCharge::kUnknown);
    rig_.settings.resctrl.take_over = OneIn(2);
    rig_.SetFault("no_core_energy_pmu", {kCpu0}, OneIn(2));
    rig_.on_usages = [this](const WorkloadUsages& usages) {
      for (const auto& [id, usage] : usages.workloads) usages_[id] = usage;
    };
    rig_.after_sweep = [this] { CheckSums(); };
  }

  void Play() {
    rig_.StartDaemon();
    for (int turn = 0; turn < 25; ++turn) {
      rig_.Pass(0.05 * (1 + Below(200)));
      const unsigned choice = Below(10);
      if (choice < 4 || running_.empty()) {
        StartJob();
      } else if (choice < 7) {
        EndJob(Below(running_.size()));
      } else if (!overcounts_) {
        choice < 8 ? ChangeDma() : choice < 9 ? ChangeStrayWork() : SwitchFault();
      }
    }
    while (!running_.empty()) EndJob(0);
    for (unsigned job = 1; job <= jobs_; ++job) CheckJob(absl::StrCat(job));
  }

  const std::string& log() const { return log_; }
  // How many values of each basis were held against the truth.
  const std::map<v1::Basis, int>& checked_values() const { return checked_values_; }

 private:
  unsigned Below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
  bool OneIn(unsigned number) { return Below(number) == 0; }
  template <class Value>
  Value Pick(const std::vector<Value>& values) {
    return values[Below(values.size())];
  }
  void Note(const std::string& what) {
    absl::StrAppend(&log_, rig_.host.silicon().time(), " s: ", what, "\n");
  }

  sim::Model SomeModel() {
    using enum sim::ResctrlModel::Interface;
    const std::string name =
        Pick<const char*>({kZen4, kZen4, kZen5, kZen5, "milan-7763-2s", "emerald-rapids-8592-2s"});
    sim::Model model = Small(name, kCoresOfSocket);
    model.threads_per_core = 1 + Below(2);
    model.cores_per_l3 = Pick<unsigned>({2, 4, 8});
    model.core_energy_scale = Pick<double>({1, 0.5, 4});
    sim::ResctrlModel& resctrl = model.resctrl;
    if (name == kZen4 || name == kZen5)
      resctrl.interface =
          Pick<sim::ResctrlModel::Interface>({kBmec, kBmec, kAssignedCounters, kFixedEvents});
    resctrl.mounted_by_site = OneIn(4);
    resctrl.rmids = Pick<unsigned>({256, 256, 4});
    resctrl.tracked_rmids = Pick<unsigned>({64, 2});
    resctrl.charges_evictor = OneIn(2);
    resctrl.counts_write_backs = name != "milan-7763-2s" || OneIn(2);
    // Counts that are too high are noticed only against the memory controllers, so DMA or a cache
    // without counts can hide them. Such hardware is therefore tested without either.
    overcounts_ = resctrl.counts_write_backs && OneIn(4);
    resctrl.counts_reads_from_other_caches = overcounts_ && OneIn(2);
    resctrl.scale = resctrl.counts_reads_from_other_caches ? 1
                    : overcounts_                          ? Pick<double>({1.04, 1.5})
                                                           : Pick<double>({1, 1, 1, 0.96, 0.6});
    if (overcounts_) {
      model.background_bytes_per_second = 1e5;
      resctrl.tracked_rmids = 64;
    }
    absl::StrAppend(&log_, name, ", cores' energy times ", model.core_energy_scale, ", ",
                    model.cores_per_l3, " cores for each L3, interface ",
                    static_cast<int>(resctrl.interface), ", scale ", resctrl.scale,
                    ", other caches ", resctrl.counts_reads_from_other_caches, ", write-backs ",
                    resctrl.counts_write_backs, "\n");
    return model;
  }

  sim::Work SomeWork() {
    const double busy = Pick<double>({1, 1, 0.4, 0.005});
    return {.busy = busy,
            .flops_per_second = busy * 1e9 * Below(20),
            .read_bytes_per_second = busy * Pick<double>({0, 5e7, 1e9, 4e9, 9e9}),
            .write_bytes_per_second = busy * Pick<double>({0, 5e7, 1e9, 6e9}),
            .remote_share = Pick<double>({0, 0, 0, 0.01, 0.5, 1}),
            .non_temporal_share = Pick<double>({0, 0.3, 1})};
  }

  void StartJob() {
    const unsigned size = Pick<unsigned>({1, 2, 3, 4, 4, 8, 8, 12, 15, 16});
    const unsigned first =
        OneIn(3) ? Below(kCoresOfNode - size + 1) : Below(kCoresOfNode / size) * size;
    const sim::Model& model = rig_.host.silicon().model();
    std::vector<CpuId> cpus;
    const unsigned threads = OneIn(4) ? 1 : model.threads_per_core;
    cpus.reserve(std::size_t{size} * threads);
    for (unsigned i = 0; i < size * threads; ++i)
      cpus.push_back(CpuId{first + i % size + i / size * kCoresOfNode});
    for (const auto& [id, taken] : running_) {
      if (std::ranges::find_first_of(cpus, taken) != cpus.end()) return;
    }
    sim::Work work = SomeWork();
    if (model.L3Of(cpus.front()) != model.L3Of(cpus.back()))
      work.cache_read_bytes_per_second = work.busy * Pick<double>({0, 1e8, 3e9});
    const bool is_confined =
        model.SocketOf(cpus.front()) == model.SocketOf(cpus.back()) && OneIn(3);
    if (is_confined) work.remote_share = 0;
    // A job that has every core of a socket is given what runs on the other threads too.
    SetStrayWork({});
    const std::string id = absl::StrCat(++jobs_);
    Note(absl::StrCat("job ", id, " on ", FormatCpuList(cpus), ", busy ", work.busy, ", reads ",
                      work.read_bytes_per_second, ", writes ", work.write_bytes_per_second,
                      ", remote ", work.remote_share));
    rig_.Launch(id, FormatCpuList(cpus), work, [&](JobCgroup& cgroup) {
      if (is_confined) cgroup.memory_nodes = {model.SocketOf(cpus.front())};
    });
    running_[id] = cpus;
  }

  void EndJob(std::size_t index) {
    const auto job =
        running_.extract(std::next(running_.begin(), static_cast<std::ptrdiff_t>(index)));
    Note("job " + job.key() + " ends");
    rig_.Finish(job.key());
  }

  void ChangeDma() {
    const double rate = Pick<double>({0, 0, 2e8, 20e9});
    Note(absl::StrCat("DMA of ", rate));
    const unsigned busy = Below(2);
    for (const unsigned socket : {0, 1})
      rig_.host.silicon().SetDma(socket, socket == busy ? rate / 4 : 0,
                                 socket == busy ? 3 * rate / 4 : 0);
    rig_.dma_bytes_per_second = rate;
  }

  void SetStrayWork(const std::vector<CpuId>& cpus) {
    rig_.host.silicon().SetWork(std::exchange(stray_, cpus), {});
    sim::Work work = SomeWork();
    // The daemon takes the writes of the CPUs outside jobs to go where their reads come from.
    if (!cpus.empty()) {
      stray_remote_share_ = stray_remote_share_.value_or(work.remote_share);
      work.remote_share = *stray_remote_share_;
    }
    rig_.host.silicon().SetWork(stray_, work);
  }

  // Runs work that belongs to no job on a free core.
  void ChangeStrayWork() {
    const CpuId cpu{Below(kCoresOfNode)};
    const bool is_taken = std::ranges::any_of(
        running_, [&](const auto& job) { return std::ranges::count(job.second, cpu) > 0; });
    Note(absl::StrCat("stray work on ", is_taken ? "no CPU" : absl::StrCat(Number(cpu))));
    SetStrayWork(is_taken ? std::vector<CpuId>{} : std::vector{cpu});
  }

  void SwitchFault() {
    // End a fault only after a sweep has seen it. The daemon cannot notice a group that another
    // tool makes and removes again between two sweeps.
    if (fault_) {
      if (rig_.snapshot().time <= fault_began_) return;
      Note(absl::StrCat(fault_->first, " ends"));
      rig_.SetFault(fault_->first, {fault_->second}, false);
      return fault_.reset();
    }
    fault_ = {
        Pick<const char*>({"resctrl_unavailable", "resctrl_false_wrap", "resctrl_groups_removed",
                           "resctrl_cpus_taken", "resctrl_tasks_taken", "resctrl_control_group",
                           "resctrl_events_reset", "resctrl_locked", "offline", "profiled_process",
                           "nmi_watchdog"}),
        CpuId{1 + Below(kCoresOfNode - 1)}};
    fault_began_ = rig_.host.Now();
    Note(absl::StrCat(fault_->first, " on ", Number(fault_->second)));
    rig_.SetFault(fault_->first, {fault_->second});
  }

  // Checks that the jobs and the rest add up to the node.
  void CheckSums() {
    const auto check = [&](std::initializer_list<Metric> metrics, double tolerance) {
      double node = 0;
      double sum = 0;
      for (const Metric metric : metrics) {
        for (const SocketSnapshot& socket : rig_.snapshot().sockets) {
          if (!socket.sources[SourceOf(metric)].up) return;
          node += socket.totals[metric].value_or(0);
        }
        sum += rig_.snapshot().usages->unattributed[metric];
        for (const auto& [id, usage] : usages_) sum += usage->total(metric);
      }
      EXPECT_NEAR(sum, node, tolerance + 1e-9 * node) << Name(*metrics.begin());
    };
    check({Metric::kReadBytes, Metric::kWriteBytes, Metric::kCombinedBytes}, 1);
    // Each of the two sockets' totals is rounded down to whole joules.
    check({Metric::kPackageJoules}, 2.001);
    const WorkloadUsages& usages = *rig_.snapshot().usages;
    EXPECT_LE(usages.idle_joules, usages.unattributed[Metric::kPackageJoules] + 1e-6);
  }

  void CheckJob(const std::string& id) {
    const v1::JobRecord job = rig_.Get(id);
    SCOPED_TRACE(absl::StrCat("job ", id));
    const JobRig::Truth truth = rig_.TruthOf(id);
    const double traffic = truth.read_bytes + truth.write_bytes;
    if (job.has_memory_read_bytes()) {
      CheckBytes(job, job.memory_read_bytes(), truth.read_bytes, truth);
      CheckBytes(job, job.memory_write_bytes(), truth.write_bytes, truth);
    }
    CheckBytes(job, ctl::TrafficOf(job), traffic, truth);
    const v1::Figure& energy = job.energy_joules();
    // Cores' counters that count too much go unnoticed while their sum fits into the package's.
    if (rig_.host.silicon().model().core_energy_scale <= 1) {
      EXPECT_LE(energy.value(), truth.node_joules + 1);
    }
    EXPECT_TRUE(energy.has_value() || !energy.reason().empty());
    if (energy.has_value() && energy.coverage() == 1 && energy.has_lower_bound()) {
      EXPECT_TRUE(energy.lower_bound() <= energy.value() && energy.value() <= energy.upper_bound());
    }
  }

  void CheckBytes(const v1::JobRecord& job, const v1::Figure& figure, double least,
                  const JobRig::Truth& truth) {
    std::set<v1::Basis> bases;
    for (const v1::BasisShare& share : job.memory_bases()) bases.insert(share.basis());
    SCOPED_TRACE(absl::StrCat(TextOf(figure), " for ", least, " bytes, with ", bases.size(),
                              " bases from ", bases.empty() ? 0 : *bases.begin()));
    // On sockets of its own, a job's bytes include the DMA there.
    const double most = least + (bases.contains(v1::BASIS_NODE) || bases.contains(v1::BASIS_SOCKETS)
                                     ? truth.device_bytes
                                     : 0);
    // Counts are whole lines, and the idle traffic can hide a little of an overcount.
    const double traffic = truth.read_bytes + truth.write_bytes;
    const double slack = 1e5 + 1e-6 * traffic + (overcounts_ ? 2 * truth.device_bytes : 0);
    if (figure.has_lower_bound() || figure.has_value()) {
      EXPECT_LE(ctl::LowerBoundOf(figure), most + slack);
    }
    if ((figure.has_upper_bound() ? figure.upper_bound_coverage() : figure.coverage()) == 1) {
      EXPECT_GE(ctl::UpperBoundOf(figure), least - slack);
    }
    if (!figure.has_value() || bases.contains(v1::BASIS_FILLS)) return;
    // A value of nearly 0, such as a reader's writes, may be off by a thousandth of the job's
    // traffic: once in the intervals that have a value, and once in the sum of those that have
    // none.
    const double allowed = 0.1 * most + 0.002 * (traffic + most) + slack;
    EXPECT_LE(figure.value(), most + allowed);
    if (figure.coverage() < 1) return;
    EXPECT_GE(figure.value(), 0.9 * least - 0.002 * traffic - slack);
    if (bases.size() == 1) ++checked_values_[*bases.begin()];
  }

  std::mt19937 random_;
  std::string log_;
  // Whether the node's resctrl counts more than the memory controllers see.
  bool overcounts_ = false;
  JobRig rig_;
  unsigned jobs_ = 0;
  std::map<std::string, std::vector<CpuId>> running_;
  std::vector<CpuId> stray_;
  std::optional<double> stray_remote_share_;
  std::optional<std::pair<const char*, CpuId>> fault_;
  Instant fault_began_;
  std::map<WorkloadId, std::shared_ptr<const Usage>> usages_;
  std::map<v1::Basis, int> checked_values_;
};

using SharesTest = testing::TestWithParam<unsigned>;
INSTANTIATE_TEST_SUITE_P(Seed, SharesTest, testing::Range(0U, Seeds()));
INSTANTIATE_TEST_SUITE_P(
    Rare, SharesTest,
    testing::Values(
        // A nearly idle job reads remote memory while its remote fills are not counted.
        892U,
        // A job's CPU comes online, and works before the next sweep.
        2035U,
        // A neighbour's estimate by fills is far too high.
        7357U,
        // A writer has the node's reads, which are nearly all those of its idle neighbour.
        9220U,
        // A small job's sum is only known to be below a busy neighbour's.
        17993U,
        // The root group's count of a cache comes back after it was unavailable.
        18287U));

TEST_P(SharesTest, TrueBytesAreInTheRangeAndAllAddsUp) {
  SharedNode node(GetParam());
  node.Play();
  EXPECT_FALSE(HasFailure()) << node.log();
}

// Ranges alone would pass the test above, so this makes sure that there are values to check.
TEST(SharesCoverageTest, EachOfTheFirstFourBasesGivesManyValues) {
  std::map<v1::Basis, int> values;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SharedNode node(seed);
    node.Play();
    for (const auto& [basis, count] : node.checked_values()) values[basis] += count;
  }
  for (const v1::Basis basis :
       {v1::BASIS_NODE, v1::BASIS_SOCKETS, v1::BASIS_L3_CACHES, v1::BASIS_RESCTRL_GROUP})
    EXPECT_GE(values[basis], 10) << v1::Basis_Name(basis);
}

}  // namespace
}  // namespace rooflined::test

// The CPU time of a sweep and of the jobs' accounting for it, with devices that cost next to
// nothing: they go on as the simulator's did.
//   own_work msr|perf CPUS warm|cold STATE_DIR    prints the medians of a sweep and a checkpoint

#include <algorithm>
#include <ctime>
#include <iostream>

#include "daemon/jobs/listed_run.h"
#include "daemon/jobs/tracker.h"
#include "daemon/sampling/sweeper.h"
#include "daemon/sim/scenario.h"
#include "tests/bench/forwarding_host.h"

namespace rooflined::test {
namespace {

constexpr int kSweepsToLearn = 4;
constexpr int kSweeps = 100;

// The values that one device gives in a sweep, and how each grows.
class Trend {
 public:
  explicit Trend(const int& sweep) : sweep_(sweep) {}
  bool learns() const { return sweep_ < kSweepsToLearn; }

  std::uint64_t Next(std::uint64_t seen = 0) {
    if (std::exchange(last_sweep_, sweep_) != sweep_) next_ = 0;
    if (next_ == lines_.size()) lines_.emplace_back();
    auto& [value, step] = lines_[next_++];
    if (learns()) step = seen - value;
    return value += step;
  }

 private:
  const int& sweep_;
  int last_sweep_ = 0;
  std::size_t next_ = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> lines_;
};

struct Device final : MsrDevice {
  Device(std::unique_ptr<MsrDevice> device, const int& sweep)
      : inner(std::move(device)), trend(sweep) {}
  absl::StatusOr<std::uint64_t> Read(std::uint32_t address) override {
    return trend.Next(trend.learns() ? inner->Read(address).value() : 0);
  }
  absl::Status Write(std::uint32_t address, std::uint64_t value) override {
    return inner->Write(address, value);
  }
  std::unique_ptr<MsrDevice> inner;
  Trend trend;
};

struct Leader final : PerfEvent {
  Leader(std::unique_ptr<PerfEvent> event, const int& sweep)
      : inner(std::move(event)), trend(sweep) {}
  absl::Status Enable() override { return inner->Enable(); }
  absl::StatusOr<std::size_t> Read(absl::Span<std::uint64_t> words) override {
    if (trend.learns()) inner->Read(words).value();
    for (std::uint64_t& word : words) word = trend.Next(word);
    return words.size();
  }
  std::unique_ptr<PerfEvent> inner;
  Trend trend;
};

struct CheapHost final : ForwardingHost {
  using ForwardingHost::ForwardingHost;
  absl::StatusOr<std::unique_ptr<MsrDevice>> OpenMsr(CpuId cpu) override {
    return std::make_unique<Device>(ForwardingHost::OpenMsr(cpu).value(), sweep);
  }
  absl::StatusOr<std::unique_ptr<PerfEvent>> OpenPerfEvent(const perf_event_attr& attributes,
                                                           CpuId cpu, PerfEvent* leader) override {
    if (leader != nullptr) {
      return ForwardingHost::OpenPerfEvent(attributes, cpu,
                                           static_cast<Leader*>(leader)->inner.get());
    }
    return std::make_unique<Leader>(ForwardingHost::OpenPerfEvent(attributes, cpu, nullptr).value(),
                                    sweep);
  }
  int sweep = 0;
};

double CpuSeconds(const std::function<void()>& action) {
  timespec before{};
  timespec after{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
  action();
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
  return absl::ToDoubleSeconds(absl::TimeFromTimespec(after) - absl::TimeFromTimespec(before));
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

std::vector<JobCgroup> JobsOfTwoCpus(std::uint32_t cpus, Instant now) {
  std::vector<JobCgroup> jobs;
  for (std::uint32_t cpu = 0; cpu < cpus; cpu += 2) {
    jobs.push_back({.job_id = std::to_string(1 + cpu),
                    .folder_ids = {cpu},
                    .created = now,
                    .cpus = {CpuId{cpu}, CpuId{cpu + 1}}});
  }
  return jobs;
}

int Measure(Access access, unsigned cpus, bool cold, const std::string& state_dir) {
  sim::Model model = sim::BuiltInModel("turin-dense-9965-2s").value();
  for (sim::SocketModel& socket : model.sockets) socket.cores = cpus / 2;
  const auto node = sim::Play({model, {sim::DefaultPhases(model).front()}}, sim::Clock::kVirtual);
  CheapHost host(*node);
  JobStore store(state_dir, {absl::Hours(24), 1'000'000'000});
  Tracker tracker(store, "n1", "");
  Sweeper sweeper(host, DiscoverMachine(host).value(), {.access = access});
  const auto now = [&] { return Moment{host.Now(), absl::Now()}; };

  Snapshot snapshot = sweeper.Sweep();
  tracker.Look(JobsOfTwoCpus(cpus, host.Now()), now());
  sweeper.HandOver(tracker.TakeHoldings().value());
  std::vector<ListedRun> listed;
  std::vector<double> sweeps;
  std::vector<double> checkpoints;
  std::vector<char> others_data(cold ? 256 << 20 : 0);
  while (++host.sweep < kSweeps) {
    node->Advance(std::chrono::seconds(1));
    for (std::size_t byte = 0; byte < others_data.size(); byte += 64) ++others_data[byte];
    sweeps.push_back(CpuSeconds([&] {
      snapshot = sweeper.Sweep();
      // The steps of the jobs' thread.
      tracker.Look(std::nullopt, now());
      tracker.TakeHoldings();
      tracker.Account(snapshot, *snapshot.accounts, now());
      tracker.WantsSweep(now());
      const auto before =
          std::exchange(listed, ListRuns(tracker, *snapshot.accounts->positions, host.Now()));
      GiveSameRights(listed, before);
    }));
    if (host.sweep % 10 > 0) continue;
    checkpoints.push_back(CpuSeconds([&] { tracker.Checkpoint(now()); }));
    store.Flush(std::chrono::minutes(1)).IgnoreError();
  }
  std::cout << Median(sweeps) << ' ' << Median(checkpoints) << '\n';

  // A sweep that discards its counts would be cheaper.
  const Usage& job = *snapshot.accounts->owners.begin()->second;
  const auto counted = [&](Source source) { return job.sources[source].counted_seconds > 98; };
  return counted(Source::kFlops) && counted(Source::kMemory) ? 0 : 1;
}

}  // namespace
}  // namespace rooflined::test

int main(int argc, char** argv) {
  using namespace rooflined;
  const std::vector<std::string> words(argv + 1, argv + argc);
  return test::Measure(words.at(0) == "msr" ? Access::kMsr : Access::kPerf, std::stoi(words.at(1)),
                       words.at(2) == "cold", words.at(3));
}

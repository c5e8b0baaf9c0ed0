#include "daemon/collectors/resctrl/cache_counters.h"

#include <algorithm>
#include <utility>

#include <absl/container/inlined_vector.h>

namespace rooflined::resctrl {
namespace {

using State = Counter::Step::State;

// No L3 cache moves more than this, so a larger step is a false wrap of the counter. Some time is
// added to each interval first, because reads can follow each other very closely.
constexpr double kMostBytesPerSecond = 2e12;
constexpr double kAddedSeconds = 0.1;

void AddStep(const Counter::Step& step, std::array<double, 2>& sum) {
  for (std::size_t event = 0; event < sum.size(); ++event) sum[event] += step.bytes[event];
}

}  // namespace

CacheCounters::CacheCounters(FileSystem& files, EventMasks masks, const Groups& others,
                             SocketId socket, std::uint32_t id, std::vector<CpuId> cpus,
                             Instant now)
    : files_(&files),
      masks_(masks),
      socket_(socket),
      id_(id),
      cpus_(std::move(cpus)),
      root_(files, "", id, masks),
      last_read_(now) {
  for (const std::string& group : others.control)
    others_.push_back({Counter(files, group, id, masks), /*is_in_root=*/false});
  for (const std::string& group : others.monitoring)
    others_.push_back({Counter(files, group, id, masks), /*is_in_root=*/true});
  // Reading a group for the first time can make it appear in the root group's count.
  if (!others.monitoring.empty()) root_ = Counter(files, "", id, masks);
}

void CacheCounters::AddSamples(SampleBatch& batch) {
  const double seconds = ToSeconds(batch.time - std::exchange(last_read_, batch.time));
  const Counter::Step root = root_.Read();
  bool valid = true;
  // `with_root` adds the other control groups to the root group, whose count already includes its
  // monitoring groups. `of_groups` is the sum of all groups except the root.
  std::array<double, 2> with_root = root.bytes, of_groups{};

  // Another tool's group may hold a workload's tasks, whose traffic our groups then miss.
  bool others_counted = false;
  for (OtherGroup& other : others_) {
    const Counter::Step step = other.counter.Read();
    valid = valid && step.state != State::kLost;
    others_counted = others_counted || std::ranges::max(step.bytes) > 0;
    AddStep(step, of_groups);
    if (!other.is_in_root) AddStep(step, with_root);
  }

  absl::InlinedVector<std::pair<CpuId, Counter::Step>, 16> steps;
  for (auto& [group, part] : parts_) {
    const Counter::Step step = part.counter.Read();
    valid =
        valid && (part.cpus.empty() ? step.state != State::kLost : step.state == State::kCounted);
    AddStep(step, of_groups);
    if (!part.cpus.empty()) steps.emplace_back(part.cpus.front(), step);
  }

  // AMD's hardware need not track a group that has no CPUs. So while the root group has none in
  // this cache, its count is not used.
  const bool is_root_sound = !IsRootCountUnsound() && root.state == State::kCounted;
  const bool uses_root = RootHasCpus();
  const std::array<double, 2>& whole = uses_root ? with_root : of_groups;
  if (!valid || (uses_root && !is_root_sound) ||
      std::ranges::max(whole) > kMostBytesPerSecond * (seconds + kAddedSeconds))
    return AddMissingSample(batch);
  Add(EntityKind::kCache, cpus_.front(), whole, seconds, batch);
  if (others_counted) return;
  for (const auto& [cpu, step] : steps)
    Add(EntityKind::kCachePart, cpu, step.bytes, seconds, batch);
}

bool CacheCounters::RootHasCpus() const {
  std::size_t in_groups = 0;
  for (const auto& [group, part] : parts_) in_groups += part.cpus.size();
  return in_groups < cpus_.size();
}

// If the root group's own count is unavailable, the kernel silently gives the sum of its monitoring
// groups instead, and the traffic of all other CPUs would seem to be 0. When it is available
// again, all that it has ever counted would seem to be new.
bool CacheCounters::IsRootCountUnsound() {
  bool is_unsound = false;
  for (std::size_t event = 0; event < root_has_counted_.size(); ++event) {
    std::uint64_t of_groups = 0;
    for (const auto& [group, part] : parts_) of_groups += part.counter.counts()[event];
    for (const OtherGroup& other : others_)
      of_groups += other.is_in_root ? other.counter.counts()[event] : 0;
    const bool has_own = root_.counts()[event] > of_groups;
    const bool had_own = std::exchange(root_had_own_[event], has_own);
    is_unsound = is_unsound || (root_has_counted_[event] && !(has_own && had_own));
    root_has_counted_[event] = root_has_counted_[event] || has_own;
  }
  return is_unsound;
}

void CacheCounters::AddMissingSample(SampleBatch& batch) const {
  batch.Add({.metric = Metric::kCombinedBytes,
             .entity = Entity::OfCpus(EntityKind::kCache, socket_, cpus_.front())});
}

void CacheCounters::Add(EntityKind kind, CpuId first_cpu, const std::array<double, 2>& bytes,
                        double seconds, SampleBatch& batch) const {
  const Traffic traffic = TrafficOf(masks_, bytes);
  for (const auto& [metric, amount] : {std::pair{Metric::kCombinedBytes, traffic.both},
                                       {Metric::kReadBytes, traffic.reads},
                                       {Metric::kWriteBytes, traffic.writes},
                                       {Metric::kRemoteBytes, traffic.remote}}) {
    if (!amount) continue;
    batch.Add({.metric = metric,
               .state = Sample::State::kCounted,
               .entity = Entity::OfCpus(kind, socket_, first_cpu),
               .amount = *amount,
               .seconds = seconds});
  }
}

const std::vector<CpuId>& CacheCounters::CpusOf(const std::string& group) const {
  static const std::vector<CpuId> kNone;
  const auto part = parts_.find(group);
  return part != parts_.end() ? part->second.cpus : kNone;
}

void CacheCounters::StartPart(const std::string& group, std::vector<CpuId> cpus) {
  parts_.insert_or_assign(group, Part{Counter(*files_, group, id_, masks_), std::move(cpus)});
  // If the group was unavailable in this cache, its earlier count has just come back into the
  // root's.
  root_ = Counter(*files_, "", id_, masks_);
}

void CacheCounters::OnGroupRemoved(const std::string& group) {
  if (const auto part = parts_.extract(group)) root_.SubtractRemoved(part.mapped().counter);
}

}  // namespace rooflined::resctrl

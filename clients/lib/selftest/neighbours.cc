#include "clients/lib/selftest/neighbours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "clients/lib/analysis/window.h"
#include "clients/lib/selftest/checks.h"
#include "common/base/cpu_list.h"
#include "common/base/system_error.h"
#include "common/model/figure.h"
#include "common/model/metric.h"
#include "common/resctrl/counter.h"

namespace rooflined::ctl {
namespace {

// Write-backs go to the writer if the reader is charged with at most this share of them. Where only
// the sum is counted, the error in the reader's reads must be allowed for too.
constexpr double kMostStrayWriteBacks = 0.02, kMostStrayInSum = 0.05;

struct PlacedCpu {
  CpuId cpu;
  std::uint32_t cache;
};

// Where the reader and the writer run.
struct Placement {
  bool together;
  SocketId socket;
  std::array<PlacedCpu, 2> sides;
};

// Finds two CPUs in different L3 caches, and two in the same one, as far as the node has them.
std::vector<Placement> FindPlacements(const Machine& machine, const std::vector<CpuId>& cpus) {
  std::vector<std::pair<SocketId, PlacedCpu>> sides;
  for (const Socket& socket : machine.sockets) {
    for (const auto& [id, of_cache] : socket.l3_caches) {
      for (const CpuId cpu : of_cache) {
        if (std::ranges::count(cpus, cpu) > 0) sides.emplace_back(socket.id, PlacedCpu{cpu, id});
      }
    }
  }
  std::vector<Placement> placements;
  for (const bool together : {false, true}) {
    const auto first = std::ranges::adjacent_find(sides, [&](const auto& a, const auto& b) {
      return (a.second.cache == b.second.cache) == together;
    });
    if (first != sides.end())
      placements.push_back({together, first->first, {first[0].second, first[1].second}});
  }
  return placements;
}

std::string GroupOfSide(std::size_t side) {
  return absl::StrCat(resctrl::kOwnGroupPrefix,
                      side == 0 ? "selftest-reader/" : "selftest-writer/");
}

void RemoveGroups(resctrl::FileSystem& files) {
  for (const std::size_t side : {0, 1}) files.RemoveGroup(GroupOfSide(side)).IgnoreError();
}

absl::Status MakeGroups(resctrl::FileSystem& files, const resctrl::Events& events,
                        const Placement& placement) {
  const auto lock = files.TryLock();
  if (!lock.ok()) return lock.status();
  // An interrupted selftest may have left its groups.
  RemoveGroups(files);
  auto groups = resctrl::ListGroups(files);
  if (!groups.ok()) return groups.status();
  std::ranges::copy(groups->control, std::back_inserter(groups->monitoring));
  for (const std::string& group : groups->monitoring) {
    const auto held = ParseCpuList(files.Read(group + "cpus_list").value_or(""));
    const auto is_held = [&](const PlacedCpu& side_cpu) {
      return held.ok() && std::ranges::count(*held, side_cpu.cpu) > 0;
    };
    if (std::ranges::any_of(placement.sides, is_held))
      return absl::AlreadyExistsError(
          absl::StrCat("the group ", group, " has the CPUs that the test needs"));
  }
  for (const std::size_t side : {0, 1}) {
    ROOFLINED_RETURN_IF_ERROR(
        resctrl::MakeMonitoringGroup(files, GroupOfSide(side), events.interface));
    ROOFLINED_RETURN_IF_ERROR(files.Write(GroupOfSide(side) + "cpus_list",
                                          absl::StrCat(Number(placement.sides[side].cpu), "\n")));
  }
  return absl::OkStatus();
}

// What the memory controllers of all sockets counted during a trial. Unset if any of it is missing.
resctrl::Traffic TrafficOfControllers(const PairTrial& trial) {
  const auto sum = [&](TotalField field) -> std::optional<double> {
    double bytes = 0;
    for (const v1::SocketSnapshot& socket : trial.after.sockets()) {
      const v1::Figure growth = Window(trial.before, socket).Growth("memory", field);
      if (!growth.has_value() || growth.coverage() < 1) return std::nullopt;
      bytes += growth.value();
    }
    return bytes;
  };
  resctrl::Traffic traffic{.reads = sum(ROOFLINED_TOTAL(memory_read_bytes)),
                           .writes = sum(ROOFLINED_TOTAL(memory_write_bytes))};
  traffic.both = traffic.reads && traffic.writes ? *traffic.reads + *traffic.writes
                                                 : sum(ROOFLINED_TOTAL(memory_combined_bytes));
  return traffic;
}

// Adds the checks of one trial to the report.
class Checker {
 public:
  Checker(const Placement& placement, v1::SelftestReport& report)
      : placement_(placement), report_(report) {}

  // Checks each direction that resctrl has counted. Returns whether all passed.
  bool Check(const char* subject, const resctrl::Traffic& counted,
             const resctrl::Traffic& expected) {
    if (!counted.reads) return Check(subject, "memory_combined_bytes", counted.both, expected.both);
    const bool reads_pass = Check(subject, "memory_read_bytes", counted.reads, expected.reads);
    return Check(subject, "memory_write_bytes", counted.writes, expected.writes) && reads_pass;
  }

 private:
  bool Check(const char* subject, const char* quantity, std::optional<double> counted,
             std::optional<double> expected) {
    if (!(expected > 0)) return false;
    v1::SelftestCheck& check = *report_.add_checks();
    check.set_kernel(absl::StrCat(subject, placement_.together ? "_same_l3" : "_other_l3"));
    check.set_socket(Number(placement_.socket));
    check.set_quantity(quantity);
    check.set_expected(*expected);
    check.set_tolerance(kResctrlTolerance);
    *check.mutable_counted() =
        GrowthFigure(counted.value_or(0), counted ? 1 : 0, 1, v1::METHOD_EXACT);
    check.mutable_counted()->clear_counted_seconds();
    if (counted) check.set_error(*counted / *expected - 1);
    if (!counted) check.mutable_counted()->set_reason("resctrl's counts were unavailable");
    check.set_verdict(VerdictOf(check, report_.busy()));
    return check.verdict() == v1::SELFTEST_VERDICT_PASSED;
  }

  const Placement& placement_;
  v1::SelftestReport& report_;
};

void Judge(const Placement& placement, const PairTrial& trial, const resctrl::Traffic& reader,
           const resctrl::Traffic& writer, v1::SelftestReport& report) {
  const double updated = trial.updated_bytes;
  const resctrl::Traffic controllers = TrafficOfControllers(trial);
  const auto plus = [](std::optional<double> a, std::optional<double> b) {
    return a && b ? std::optional(*a + *b) : std::nullopt;
  };
  const resctrl::Traffic sum{plus(reader.reads, writer.reads), plus(reader.writes, writer.writes),
                             plus(reader.both, writer.both)};
  // The daemon does not rely on Zen 2 and 3 to count write-backs, so it is no failure if they do
  // not.
  if (!controllers.reads && controllers.both && sum.both &&
      std::abs(*sum.both - trial.read_bytes - updated) < kResctrlTolerance * updated) {
    if (placement.together)
      report.add_notes(
          "resctrl counts no write-backs on this CPU, so jobs that share a socket get only "
          "ranges.");
    return;
  }

  Checker checker(placement, report);
  const bool sum_is_right = checker.Check("both", sum, controllers);
  bool charges_writer = true;
  if (placement.together && sum.both) {
    charges_writer = reader.writes ? *reader.writes <= kMostStrayWriteBacks * updated
                                   : *reader.both - trial.read_bytes <= kMostStrayInSum * updated;
  }
  // The daemon does not use what it would get wrong if the evictor is charged, so leave that out.
  const auto if_own = [&](double bytes) {
    return charges_writer ? std::optional(bytes) : std::nullopt;
  };
  checker.Check("reader", reader, {.reads = trial.read_bytes, .both = if_own(trial.read_bytes)});
  const bool writer_is_right = checker.Check(
      "writer", writer, {.reads = updated, .writes = if_own(updated), .both = if_own(2 * updated)});
  if (placement.together && sum_is_right && !report.busy() && (writer_is_right || !charges_writer))
    report.set_write_backs_charged_to(charges_writer ? "writer" : "evictor");
}

// Finds out whether resctrl has counted the lines that went from one L3 cache to the other. They
// passed no memory controller.
void JudgeHandOver(const PairTrial& trial, const resctrl::Traffic& reader,
                   const resctrl::Traffic& writer, v1::SelftestReport& report) {
  const std::optional<double> controllers = TrafficOfControllers(trial).both;
  if (!controllers || !reader.both || !writer.both || report.busy() || trial.read_bytes == 0)
    return;
  report.set_counts_reads_from_other_caches(*reader.both + *writer.both - *controllers >
                                            kResctrlTolerance * (*controllers + trial.read_bytes));
}

// Fails only if the trial does. Sets `obstacle` if resctrl cannot be made ready for it.
absl::Status TestPlacement(resctrl::FileSystem& files, const resctrl::Events& events,
                           const Placement& placement, const PairRunner& run,
                           absl::Status& obstacle, v1::SelftestReport& report) {
  const absl::Cleanup remove = [&] { RemoveGroups(files); };
  obstacle = MakeGroups(files, events, placement);
  if (!obstacle.ok()) return absl::OkStatus();
  resctrl::Counter reader(files, GroupOfSide(0), placement.sides[0].cache, events.masks);
  resctrl::Counter writer(files, GroupOfSide(1), placement.sides[1].cache, events.masks);
  const auto trial = run(placement.sides[0].cpu, placement.sides[1].cpu, /*hands_over=*/false);
  if (!trial.ok()) return trial.status();
  const auto traffic_of = [&](resctrl::Counter& counter) {
    const resctrl::Counter::Step step = counter.Read();
    return step.state == resctrl::Counter::Step::State::kCounted
               ? resctrl::TrafficOf(events.masks, step.bytes)
               : resctrl::Traffic{};
  };
  Judge(placement, *trial, traffic_of(reader), traffic_of(writer), report);
  if (placement.together) return absl::OkStatus();
  const auto handed = run(placement.sides[0].cpu, placement.sides[1].cpu, /*hands_over=*/true);
  if (!handed.ok()) return handed.status();
  JudgeHandOver(*handed, traffic_of(reader), traffic_of(writer), report);

  return absl::OkStatus();
}

}  // namespace

absl::Status TestNeighbours(resctrl::FileSystem& files, const Machine& machine,
                            const std::vector<CpuId>& cpus, const PairRunner& run,
                            v1::SelftestReport& report) {
  const auto events = resctrl::ReadEvents(files);
  absl::Status obstacle = files.state() < resctrl::MountState::kMountedByUs
                              ? absl::NotFoundError("it is not mounted")
                              : events.status();
  const int earlier_checks = report.checks_size();
  for (const Placement& placement : FindPlacements(machine, cpus)) {
    if (obstacle.ok())
      ROOFLINED_RETURN_IF_ERROR(TestPlacement(files, *events, placement, run, obstacle, report));
  }
  if (!obstacle.ok()) {
    report.add_notes(
        absl::StrCat("resctrl, which counts each job's traffic on a shared node, was not tested: ",
                     obstacle.message(),
                     absl::IsPermissionDenied(obstacle) ? ". Run selftest as root."
                                                        : ". See 'rooflinectl doctor'."));
  }
  if (std::any_of(report.checks().begin() + earlier_checks, report.checks().end(),
                  [](const v1::SelftestCheck& check) {
                    return check.verdict() == v1::SELFTEST_VERDICT_FAILED;
                  })) {
    report.clear_write_backs_charged_to();
    report.clear_counts_reads_from_other_caches();
    report.add_notes(
        "resctrl miscounts on this node. Set resctrl.enabled = false in rooflined.toml.");
  }
  return absl::OkStatus();
}

}  // namespace rooflined::ctl

#include "clients/rooflinectl/status.h"

#include <absl/strings/str_cat.h>

namespace rooflined::ctl {
namespace {

// A pair of accessors for one optional total.
struct TotalField {
  bool (v1::Totals::*has)() const;
  double (v1::Totals::*get)() const;
};

#define TOTAL(name) \
  TotalField { &v1::Totals::has_##name, &v1::Totals::name }

const v1::SourceState& SourceOf(const v1::SocketSnapshot& socket, const std::string& name) {
  for (const v1::SourceState& state : socket.sources()) {
    if (state.source() == name) return state;
  }
  return v1::SourceState::default_instance();
}

const v1::SocketSnapshot& SocketOf(const v1::Snapshot& snapshot, std::uint32_t id) {
  for (const v1::SocketSnapshot& socket : snapshot.sockets()) {
    if (socket.socket() == id) return socket;
  }
  return v1::SocketSnapshot::default_instance();
}

double TrackedSeconds(const v1::SourceState& state) {
  return state.counted_seconds() + state.uncounted_seconds();
}

std::string WhyIncomplete(const v1::SourceState& before, const v1::SourceState& after) {
  if (after.has_fault()) return after.fault().detail();
  for (const auto& [reason, count] : after.discarded_intervals()) {
    const auto earlier = before.discarded_intervals().find(reason);
    if (earlier == before.discarded_intervals().end() || earlier->second < count) {
      return absl::StrCat("counts were discarded (", reason, ")");
    }
  }
  return "counting has only just begun";
}

// One socket between two snapshots.
class Window {
 public:
  Window(const v1::SocketSnapshot& before, const v1::SocketSnapshot& after)
      : before_(before), after_(after) {}

  v1::Figure Rate(const std::string& source, TotalField field) const {
    const v1::SourceState& from = SourceOf(before_, source);
    const v1::SourceState& to = SourceOf(after_, source);
    const double counted = to.counted_seconds() - from.counted_seconds();
    const double uncounted = to.uncounted_seconds() - from.uncounted_seconds();

    v1::Figure figure;
    if (to.up() && !(after_.totals().*field.has)()) {
      figure.set_reason("this hardware does not count it apart");
      return figure;
    }
    const bool measured = to.up() && (before_.totals().*field.has)() && counted > 0;
    figure.set_coverage(measured ? counted / (counted + uncounted) : 0);
    if (figure.coverage() < 1) figure.set_reason(WhyIncomplete(from, to));
    if (!measured) return figure;
    figure.set_value(((after_.totals().*field.get)() - (before_.totals().*field.get)()) / counted);
    figure.set_method(to.method());
    return figure;
  }

 private:
  const v1::SocketSnapshot& before_;
  const v1::SocketSnapshot& after_;
};

v1::Figure Share(v1::Figure rate, double peak, const char* why_no_peak) {
  if (!rate.has_value()) return rate;
  if (peak > 0) {
    rate.set_value(rate.value() / peak);
    return rate;
  }
  v1::Figure unknown;
  unknown.set_reason(why_no_peak);
  return unknown;
}

v1::SocketStatus MakeSocketStatus(const v1::SocketSnapshot& before,
                                  const v1::SocketSnapshot& after) {
  const Window window(before, after);
  const v1::Figure reads = window.Rate("memory", TOTAL(memory_read_bytes));
  const v1::Figure writes = window.Rate("memory", TOTAL(memory_write_bytes));
  v1::Figure both = reads;
  if (reads.has_value()) both.set_value(reads.value() + writes.value());
  if (after.totals().has_memory_combined_bytes()) {
    both = window.Rate("memory", TOTAL(memory_combined_bytes));
  }
  const v1::Figure flops = window.Rate("flops", TOTAL(flops));

  v1::SocketStatus status;
  status.set_socket(after.socket());
  *status.mutable_memory_read_bytes_per_second() = reads;
  *status.mutable_memory_write_bytes_per_second() = writes;
  *status.mutable_memory_combined_bytes_per_second() = both;
  *status.mutable_memory_share_of_peak() =
      Share(both, after.peaks().memory_bytes_per_second(),
            "the memory clock is not counted, and no memory_peak_bytes_per_second is configured");
  *status.mutable_flops_per_second() = flops;
  *status.mutable_flops_share_of_peak() =
      Share(flops, after.peaks().double_flops_per_second(),
            "the base clock is not known, and no peak_clock_hertz is configured");
  *status.mutable_package_watts() = window.Rate("energy", TOTAL(package_energy_joules));
  *status.mutable_active_cpus() = window.Rate("cpu_active", TOTAL(cpu_active_seconds));
  *status.mutable_peaks() = after.peaks();
  *status.mutable_sources() = after.sources();
  return status;
}

}  // namespace

v1::StatusReport MakeStatusReport(const v1::Node& node, const v1::Snapshot& before,
                                  const v1::Snapshot& after) {
  v1::StatusReport report;
  *report.mutable_node() = node;
  *report.mutable_time() = after.time();
  report.set_elapsed_seconds(after.running_seconds() - before.running_seconds());
  for (const v1::SocketSnapshot& socket : after.sockets()) {
    *report.add_sockets() = MakeSocketStatus(SocketOf(before, socket.socket()), socket);
  }
  return report;
}

bool AwaitsRenewal(const v1::Snapshot& before, const v1::Snapshot& after) {
  for (const v1::SocketSnapshot& socket : after.sockets()) {
    for (const v1::SourceState& state : socket.sources()) {
      const v1::SourceState& earlier = SourceOf(SocketOf(before, socket.socket()), state.source());
      if (state.up() && TrackedSeconds(state) == TrackedSeconds(earlier)) return true;
    }
  }
  return false;
}

}  // namespace rooflined::ctl

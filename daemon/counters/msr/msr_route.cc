#include "daemon/counters/msr/msr_route.h"

#include <algorithm>
#include <map>

#include <absl/strings/match.h>

#include "daemon/counters/alternating_bank.h"
#include "daemon/counters/msr/claims.h"
#include "daemon/counters/msr/diagnosis.h"
#include "daemon/counters/msr/programmed_counters.h"
#include "daemon/counters/msr/registers.h"
#include "daemon/counters/msr/running_registers.h"
#include "daemon/events/generations.h"

namespace rooflined {
namespace msr {
namespace {

std::optional<CounterLayout> LayoutOf(const Processor& processor, const Site& site) {
  if (site.unit == Unit::kCore) {
    return CounterLayout{.first_control = kFirstCoreControl,
                         .counters = site.counters,
                         .enable = core::kEnable,
                         .encode = core::Control,
                         .gated = processor.has_global_control,
                         .hosts_watchdog = true};
  }
  if (site.unit == Unit::kDataFabric) {
    return CounterLayout{.first_control = kFirstFabricControl,
                         .counters = site.counters,
                         .enable = core::kEnable,
                         .encode = kZen2And3.Has(processor.microarchitecture)
                                       ? fabric::Zen2Control
                                       : fabric::Zen4Control};
  }
  if (site.unit == Unit::kL3) {
    return CounterLayout{.first_control = kFirstL3Control,
                         .counters = site.counters,
                         .enable = core::kEnable,
                         .encode = processor.family == 0x17 ? l3::Zen2Control : l3::Zen3Control};
  }
  if (site.unit == Unit::kUmc) {
    return CounterLayout{.first_control = kFirstUmcControl + kStride * site.first_counter,
                         .counters = site.counters,
                         .enable = umc::kEnable,
                         .encode = umc::Control,
                         .saturates = true};
  }
  return std::nullopt;
}

class MsrBank final : public Bank {
 public:
  MsrBank(Host& host, std::string site, CpuId reader, std::optional<CounterLayout> layout,
          const std::vector<const EventSet*>& sets)
      : host_(host),
        site_(std::move(site)),
        reader_(reader),
        layout_(layout),
        readings_(ReadingsFor(sets)) {}

  absl::Span<const Reading> Read(const Conditions& conditions) override {
    if (!connected_) {
      const std::optional<Fault> fault = Connect();
      for (Reading& reading : readings_) reading.fault = fault;
      if (fault) return readings_;
    }
    for (Reading& reading : readings_) reading.ClearInterval();
    if (counters_) counters_->Read(conditions);
    for (Reading& reading : readings_) {
      if (reading.set->needs_counters()) continue;
      auto& running = registers_.try_emplace(reading.set, port(), *reading.set).first->second;
      running.Read(counters_ && counters_->disturbed(), reading);
    }
    return readings_;
  }

  void Change(const std::vector<const EventSet*>& sets) override {
    readings_ = ReadingsFor(sets, readings_);
    if (counters_) counters_->Want(absl::MakeSpan(readings_));
  }

 private:
  Port port() { return {.host = host_, .cpu = reader_, .device = *device_, .claims = *claims_}; }

  std::optional<Fault> Connect() {
    if (!claims_) {
      auto device = host_.OpenMsr(reader_);
      if (!device.ok()) return ExplainOpenFailure(device.status());
      device_ = *std::move(device);
      claims_ = std::make_unique<Claims>(host_, *device_, site_);
    }
    if (const absl::Status status = claims_->PutBackLeftovers(); !status.ok()) {
      return ExplainFailure(host_, status);
    }

    if (layout_) counters_.emplace(port(), *layout_).Want(absl::MakeSpan(readings_));
    connected_ = true;
    return std::nullopt;
  }

  Host& host_;
  std::string site_;
  CpuId reader_;
  std::optional<CounterLayout> layout_;
  std::vector<Reading> readings_;
  bool connected_ = false;
  std::unique_ptr<MsrDevice> device_;
  std::unique_ptr<Claims> claims_;
  std::optional<ProgrammedCounters> counters_;
  std::map<const EventSet*, RunningRegister> registers_;
};

class MsrRoute final : public Route {
 public:
  explicit MsrRoute(Host& host) : host_(host) {}

  Access access() const override { return Access::kMsr; }

  std::optional<Fault> Refuses(const Processor& processor, const EventSet& set) override {
    if (processor.vendor != Vendor::kAmd) {
      return Fault{Cause::kUnsupported, "the MSR route is for AMD's CPUs only",
                   "use access = \"auto\" or \"perf\""};
    }
    if (!set.needs_counters()) {
      const RegisterSpec& spec = *FindRegister(set.events.front().quantity);
      if (spec.listed != nullptr && !(processor.*spec.listed)) {
        return Lacking(processor, spec.description);
      }
    } else if (set.unit == Unit::kCore && processor.core_counters == 0) {
      return Lacking(processor, "core counters (PMU)");
    }
    return std::nullopt;
  }

  Sites FindSites(Unit unit, const Machine& machine, const Socket& socket) override {
    return SitesOf(unit, machine, socket);
  }

  std::unique_ptr<Bank> Open(const Processor& processor, const Site& site, CpuId reader,
                             const std::vector<const EventSet*>& sets) override {
    const auto open = [&host = host_, name = site.name, reader, layout = LayoutOf(processor, site)](
                          const std::vector<const EventSet*>& chosen) {
      return std::make_unique<MsrBank>(host, name, reader, layout, chosen);
    };
    if (!site.takes_turns(*sets.front())) return open(sets);
    return std::make_unique<AlternatingBank>(
        *sets.front(), [open](const EventSet& half) { return open({&half}); });
  }

 private:
  Host& host_;
};

absl::Status Restore(Host& host, const Site& site) {
  const auto device = host.OpenMsr(site.cpus.front());
  if (!device.ok()) return device.status();
  return Claims(host, **device, site.name).PutBackLeftovers();
}

}  // namespace
}  // namespace msr

std::unique_ptr<Route> MakeMsrRoute(Host& host) { return std::make_unique<msr::MsrRoute>(host); }

std::vector<std::string> SitesWithClaims(Host& host) {
  auto names = host.ListDirectory(msr::kClaimsDirectory).value_or(std::vector<std::string>{});
  std::erase_if(names, [](const std::string& name) { return absl::StartsWith(name, "."); });
  std::sort(names.begin(), names.end());
  return names;
}

absl::StatusOr<int> RestoreLeftoverRegisters(Host& host, const Machine& machine,
                                             const std::set<std::string>& in_use) {
  std::vector<std::string> recorded = SitesWithClaims(host);
  std::erase_if(recorded, [&](const std::string& site) { return in_use.contains(site); });
  if (recorded.empty()) return 0;
  absl::Status status;
  int restored = 0;
  for (const Socket& socket : machine.sockets) {
    for (const Unit unit : AllOf<Unit>()) {
      const Sites sites = SitesOf(unit, machine, socket);
      if (std::holds_alternative<Fault>(sites)) continue;
      for (const Site& site : std::get<std::vector<Site>>(sites)) {
        if (!std::binary_search(recorded.begin(), recorded.end(), site.name)) continue;
        status.Update(msr::Restore(host, site));
        ++restored;
      }
    }
  }
  if (!status.ok()) return status;
  return restored;
}

}  // namespace rooflined

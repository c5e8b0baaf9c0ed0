#include "daemon/sampling/banks.h"

#include <algorithm>

#include <absl/strings/str_format.h>

#include "daemon/counters/msr/msr_route.h"
#include "daemon/events/catalogue.h"
#include "daemon/machine/kernel_settings.h"

namespace rooflined {
namespace {

Fault NotInCatalogue(const Processor& processor) {
  if (processor.guest && processor.core_counters == 0) {
    return Lacking(processor, "core counters (PMU)");
  }
  if (processor.microarchitecture != Microarchitecture::kUnknown) {
    return {Cause::kUnsupported,
            absl::StrFormat("there are no events for it on %s", Name(processor.microarchitecture)),
            "none"};
  }
  return {Cause::kUnknownCpu,
          absl::StrFormat("this CPU (%s, family 0x%X, model 0x%X) is unknown, and its events are "
                          "not guessed",
                          processor.name, processor.family, processor.model),
          "upgrade rooflined, or report the CPU with the output of 'cpuid -r'"};
}

}  // namespace

Banks::Banks(Host& host) : host_(host), msr_(MakeMsrRoute(host)) {}

void Banks::Fit(const Machine& machine) {
  reports_.clear();
  std::vector<Entry> wanted;
  for (const Socket& socket : machine.sockets) {
    for (const Source source : AllOf<Source>()) {
      reports_[socket.id][source].absent = NotInCatalogue(machine.processor);
    }
    for (const Unit unit : AllOf<Unit>()) Want(unit, machine, socket, wanted);
  }

  std::map<std::string, Entry*> open;
  for (Entry& entry : entries_) open[entry.site.name] = &entry;
  for (Entry& entry : wanted) {
    Entry* old = open[entry.site.name];
    if (old != nullptr && old->route == entry.route && old->sets == entry.sets &&
        std::ranges::binary_search(entry.site.cpus, old->reader)) {
      entry.reader = old->reader;
      entry.bank = std::move(old->bank);
    } else {
      entry.bank = entry.route->Open(machine.processor, entry.site, entry.reader, entry.sets);
    }
  }
  entries_ = std::move(wanted);
}

void Banks::Want(Unit unit, const Machine& machine, const Socket& socket,
                 std::vector<Entry>& wanted) {
  Route& route = *msr_;
  const Sites sites = route.FindSites(unit, machine, socket);
  std::vector<const EventSet*> sets;
  for (const EventSet& set : CatalogueFor(machine.processor.microarchitecture).sets) {
    if (set.unit != unit) continue;
    SourceReport& report = reports_[socket.id][set.source];
    report.access = route.access();
    report.absent = route.Refuses(machine.processor, set);
    if (const auto* fault = std::get_if<Fault>(&sites); fault != nullptr && !report.absent) {
      report.absent = *fault;
    }
    if (!report.absent) sets.push_back(&set);
  }
  if (sets.empty()) return;
  for (const Site& site : std::get<std::vector<Site>>(sites)) {
    wanted.push_back({.site = site, .route = &route, .reader = site.cpus.front(), .sets = sets});
  }
}

const std::map<SocketId, SocketReport>& Banks::Read() {
  for (auto& [socket, report] : reports_) {
    for (SourceReport& source : report.values) source.observations.clear();
  }
  const Conditions conditions{.nmi_watchdog = NmiWatchdogIsOn(host_)};
  for (const Entry& entry : entries_) {
    SocketReport& report = reports_[entry.site.socket];
    for (const Reading& reading : entry.bank->Read(conditions)) {
      report[reading.set->source].observations.push_back({&entry.site, &reading});
    }
  }
  return reports_;
}

}  // namespace rooflined

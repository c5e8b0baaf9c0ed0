#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/counters/route.h"
#include "daemon/host/host.h"
#include "daemon/sampling/settings.h"

namespace rooflined {

struct Observation {
  const Site* site;
  const Reading* reading;
};

// What a sweep found for one source on one socket.
struct SourceReport {
  Access access = Access::kMsr;
  // Null where the source is absent.
  const EventSet* set = nullptr;
  std::optional<Fault> absent;
  // How the perf route could count it, should the kernel refuse us the MSRs. May be empty.
  std::string remedy_through_perf;
  std::vector<Observation> observations;
};

using SocketReport = EnumArray<Source, SourceReport>;

// All the banks of counters that the always-on plan needs on this machine. As CPUs, kernel modules
// and LIKWID's lock come and go, it opens and closes banks, and the others count on without a gap.
class Banks {
 public:
  Banks(Host& host, const SamplingSettings& settings);

  // Valid until the next call.
  const std::map<SocketId, SocketReport>& Read(const std::shared_ptr<const Machine>& machine);
  // Between two of those, reads the core counters of `cpus` alone.
  const std::map<SocketId, SocketReport>& ReadCpus(const std::vector<CpuId>& cpus);

  // Whether LIKWID's lock has changed hands since the last Read.
  bool LockChanged() { return LockOwner() != lock_owner_; }

  // Risks to the counts, or to other tools, at the last Read.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Entry {
    Site site;
    Route* route;
    CpuId reader;
    std::vector<const EventSet*> sets;
    std::unique_ptr<Bank> bank;
    // Someone has written its registers since it was last read.
    bool written = false;
  };

  std::optional<uid_t> LockOwner();
  Route& RouteOf(Unit unit);
  void Fit();
  void Want(Unit unit, const Socket& socket, std::vector<Entry>& wanted);
  void ReadEntries(const std::vector<Entry*>& chosen);
  void ReviewRawWrites(const std::vector<Entry*>& chosen);
  void WarnOfUnseenWriters();
  void WarnOfStarvedProfilers();
  bool IsExposed(const Entry& entry) const;

  Host& host_;
  std::optional<Access> access_;
  OtherTools other_tools_;
  std::unique_ptr<Route> msr_, perf_;

  std::shared_ptr<const Machine> machine_;
  // Unset while the lock is absent or idle.
  std::optional<uid_t> lock_owner_;
  Conditions conditions_;
  int watch_error_ = 0;
  std::vector<Entry> entries_;
  // Closing perf events makes the kernel write their counters, so that waits for any raw writer.
  std::vector<Entry> retired_;
  std::map<SocketId, SocketReport> reports_;
  std::vector<std::string> warnings_;
};

}  // namespace rooflined

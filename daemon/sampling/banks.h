#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/counters/route.h"
#include "daemon/host/host.h"

namespace rooflined {

struct Observation {
  const Site* site;
  const Reading* reading;
};

// What a sweep found for one source on one socket.
struct SourceReport {
  Access access = Access::kMsr;
  // Why there are no observations.
  std::optional<Fault> absent;
  std::vector<Observation> observations;
};

using SocketReport = EnumArray<Source, SourceReport>;

// All the banks of counters that the always-on plan needs on this machine.
class Banks {
 public:
  explicit Banks(Host& host);

  // Opens and closes banks to fit the machine. One that still fits counts on without a gap.
  void Fit(const Machine& machine);

  // Valid until the next call of either function.
  const std::map<SocketId, SocketReport>& Read();

 private:
  struct Entry {
    Site site;
    Route* route;
    CpuId reader;
    std::vector<const EventSet*> sets;
    std::unique_ptr<Bank> bank;
  };

  void Want(Unit unit, const Machine& machine, const Socket& socket, std::vector<Entry>& wanted);

  Host& host_;
  std::unique_ptr<Route> msr_;
  std::vector<Entry> entries_;
  std::map<SocketId, SocketReport> reports_;
};

}  // namespace rooflined

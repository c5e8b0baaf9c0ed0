#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/sampling/snapshot.h"
#include "rooflined/v1/job.pb.h"

namespace rooflined {

// What a record needs to know of the node.
struct NodeFacts {
  std::string hostname, boot_id;
  std::shared_ptr<const Machine> machine;
  v1::NodeSetting setting;
  // The last that were known, since a source may be down when a job ends.
  std::map<SocketId, Peaks> peaks;
  // Why a source is down now, if it is.
  EnumArray<Source, std::string> faults;

  void Learn(const Snapshot& snapshot);
};

v1::NodeSetting ToProto(const NodeSetting& setting);

// Whether the usage has enough of the source for a value.
bool HasValue(const Usage& usage, Source source);

// A quantity's total as it is shown.
double ShownAmount(Quantity quantity, double amount);

// Sets the record's figures, peaks and spreads, and what it says of the node.
void FillFigures(const Usage& usage, const NodeFacts& node, v1::JobRecord& record);

}  // namespace rooflined

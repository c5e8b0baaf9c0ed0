#pragma once

#include "daemon/records/node_facts.h"
#include "rooflined/v1/job.pb.h"

namespace rooflined {

// Whether `source` was counted for enough of the job's time that its figures can have a value.
bool HasValue(const Usage& usage, Source source);

// The number of cores that the CPUs in a list are on.
std::uint32_t CountCores(const std::string& cpu_list, const NodeFacts& node);
// The number of cores that a workload has owned on average, rounded up.
std::uint32_t MeanCores(const Usage& usage);

// Fills in the record's figures, its peak rates, how activity and FLOP/s vary across its cores, and
// the node's name and CPU model.
void FillFigures(const Usage& usage, const NodeFacts& node, v1::JobRecord& record);

}  // namespace rooflined

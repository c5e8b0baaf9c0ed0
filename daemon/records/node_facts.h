#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "daemon/attribution/layout.h"
#include "daemon/engine/snapshot.h"
#include "rooflined/v1/node.pb.h"

namespace rooflined {

// What a record needs to know of the node.
struct NodeFacts {
  std::string hostname, boot_id;
  std::shared_ptr<const Machine> machine;
  Layout layout;
  v1::NodeSetting setting;
  // Incremented whenever `setting`, the node's system settings, changes.
  std::uint64_t setting_revision = 0;
  // Each socket's last known peak rates. They are kept because the source that reports them may
  // have failed by the time that a job ends.
  std::map<SocketId, Peaks> peaks;
  // Why a source is down now, if it is.
  EnumArray<Source, std::string> faults;

  // Why no GPU, or some GPU, can be read now. Empty if all can.
  std::string gpu_fault;

  void OnSnapshot(const Snapshot& snapshot);
};

v1::NodeSetting ToProto(const NodeSetting& setting);

struct PeakField {
  std::optional<double> Peaks::* peak;
  void (v1::Peaks::*set)(double);
};

// The peak rates that can be summed over a job's cores: all fields of Peaks except the clock.
inline constexpr auto kPeakFields = std::to_array<PeakField>({
    {&Peaks::memory_bytes_per_second, &v1::Peaks::set_memory_bytes_per_second},
    {&Peaks::hbm_bytes_per_second, &v1::Peaks::set_hbm_bytes_per_second},
    {&Peaks::double_flops_per_second, &v1::Peaks::set_double_flops_per_second},
    {&Peaks::single_flops_per_second, &v1::Peaks::set_single_flops_per_second},
    {&Peaks::measured_memory_bytes_per_second, &v1::Peaks::set_measured_memory_bytes_per_second},
    {&Peaks::measured_double_flops_per_second, &v1::Peaks::set_measured_double_flops_per_second},
    {&Peaks::measured_single_flops_per_second, &v1::Peaks::set_measured_single_flops_per_second},
});

}  // namespace rooflined

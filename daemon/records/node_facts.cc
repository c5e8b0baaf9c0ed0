#include "daemon/records/node_facts.h"

#include <google/protobuf/util/message_differencer.h>

namespace rooflined {

void NodeFacts::OnSnapshot(const Snapshot& snapshot) {
  if (std::exchange(machine, snapshot.machine) != snapshot.machine) layout.Update(*machine);
  const v1::NodeSetting before = std::exchange(setting, ToProto(snapshot.setting));
  if (!google::protobuf::util::MessageDifferencer::Equals(before, setting)) ++setting_revision;
  gpu_fault = snapshot.gpus.empty() ? "rooflined reads no GPU on this node" : "";
  for (const v1::GpuSnapshot& gpu : snapshot.gpus) {
    if (gpu.has_fault()) gpu_fault = gpu.fault().detail();
  }
  faults = {};
  for (const SocketSnapshot& socket : snapshot.sockets) {
    Peaks& known = peaks[socket.id];
    for (const PeakField& field : kPeakFields) {
      if (socket.peaks.*field.peak) known.*field.peak = socket.peaks.*field.peak;
    }
    if (socket.peaks.clock_hertz) known.clock_hertz = socket.peaks.clock_hertz;
    for (const Source source : PublishedSources()) {
      const SourceState& state = socket.sources[source];
      if (!state.up && state.fault) faults[source] = state.fault->detail;
    }
  }
}

v1::NodeSetting ToProto(const NodeSetting& setting) {
  v1::NodeSetting out;
  out.set_kernel_release(setting.kernel_release);
  out.set_governor(setting.governor);
  out.set_sockets(setting.sockets);
  out.set_threads_per_core(setting.threads_per_core);
  if (setting.numa_nodes) out.set_numa_nodes(*setting.numa_nodes);
  out.set_transparent_huge_pages(setting.transparent_huge_pages);
  if (const auto bytes = setting.reserved_huge_page_bytes) out.set_reserved_huge_page_bytes(*bytes);
  return out;
}

}  // namespace rooflined

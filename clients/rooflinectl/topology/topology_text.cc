#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "clients/rooflinectl/amounts.h"
#include "clients/rooflinectl/table.h"
#include "clients/rooflinectl/topology/topology.h"
#include "daemon/host/cpu_list.h"

namespace rooflined::ctl {
namespace {

using Devices = google::protobuf::RepeatedPtrField<v1::Device>;

std::string Describe(const v1::PcieLink& link) {
  std::vector<std::string> parts;
  if (link.has_lanes()) {
    parts.push_back(absl::StrCat(
        "PCIe ", link.generation(), ".0 x", link.lanes(),
        link.max_lanes() > link.lanes() ? absl::StrCat(" of x", link.max_lanes()) : ""));
  }
  if (link.has_bytes_per_second()) parts.push_back(WithPrefix(link.bytes_per_second(), "B/s"));
  return parts.empty() ? "link not known" : absl::StrJoin(parts, ", ");
}

// Devices behind one switch have neighbouring addresses, so each switch is named once.
std::string Tree(const Devices& devices, std::size_t depth) {
  std::string text;
  std::vector<std::string> named;
  for (const v1::Device& device : devices) {
    std::size_t level = 0;
    for (const v1::PcieSwitch& passed : device.switches()) {
      if (level >= named.size() || named[level] != passed.address()) {
        named.resize(level);
        named.push_back(passed.address());
        text += Wrap(std::string(2 * (depth + level), ' ') + "Switch ",
                     absl::StrCat(passed.address(), ": ", Describe(passed.link())));
      }
      ++level;
    }
    named.resize(level);
    const std::string interfaces = absl::StrJoin(device.interfaces(), ", ");
    text += Wrap(std::string(2 * (depth + level), ' ') + device.kind() + " ",
                 absl::StrCat(device.address(), " ", device.name(), " [", device.pci_id(), "]",
                              interfaces.empty() ? "" : " (" + interfaces + ")", ": ",
                              Describe(device.link())));
  }
  return text;
}

std::string Describe(const v1::TopologySocket& socket) {
  std::string text =
      Wrap(absl::StrCat("Socket ", socket.socket(), ": "),
           absl::StrCat(absl::StripAsciiWhitespace(socket.model()),
                        socket.model().empty() ? "" : ", ", socket.cores(),
                        socket.cores() == 1 ? " core" : " cores", ", CPUs ", socket.cpus()));
  // Channels are listed as CPUs are.
  std::vector<CpuId> channels;
  for (const std::uint32_t channel : socket.channels()) channels.push_back(CpuId{channel});
  if (!channels.empty()) {
    absl::StrAppendFormat(&text, "  Active memory channels: %d (%s)\n", channels.size(),
                          FormatCpuList(channels));
  }
  for (const v1::NumaNode& node : socket.numa_nodes()) {
    text +=
        Wrap(absl::StrCat("  NUMA node ", node.node(), ": "),
             absl::StrFormat("CPUs %s, %.0f GiB", node.cpus(), node.memory_bytes() / (1 << 30)));
    text += Tree(node.devices(), 2);
  }
  return text + Tree(socket.devices(), 1);
}

}  // namespace

std::string FormatTopology(const v1::TopologyReport& report) {
  std::string text = report.hostname().empty() ? "" : report.hostname() + "\n";
  for (const v1::TopologySocket& socket : report.sockets()) text += Describe(socket);
  if (!report.devices().empty()) text += "As near to every socket:\n" + Tree(report.devices(), 1);
  if (!report.notes().empty()) text += "\n";
  for (const std::string& note : report.notes()) text += Wrap("", note);
  return text;
}

}  // namespace rooflined::ctl

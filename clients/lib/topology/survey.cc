#include <hwloc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "clients/lib/topology/topology.h"
#include "common/base/cpu_list.h"
#include "common/base/file_descriptor.h"
#include "common/base/system_error.h"
#include "common/base/text.h"

namespace rooflined::ctl {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Pci = hwloc_obj_attr_u::hwloc_pcidev_attr_s;

struct DeviceKind {
  const char* name;
  unsigned short pci_class;
  // The PCI vendor id that a device must have to match, or 0 for any. GPUs of the VGA class are
  // matched by vendor, to exclude the server's BMC, which is a VGA device too.
  unsigned short vendor = 0;
};

constexpr unsigned short kAmd = 0x1002, kNvidia = 0x10de, kIntel = 0x8086, kMellanox = 0x15b3;

constexpr auto kDeviceKinds = std::to_array<DeviceKind>({
    {"GPU", 0x0300, kAmd},
    {"GPU", 0x0300, kNvidia},
    {"GPU", 0x0300, kIntel},
    {"GPU", 0x0302},
    {"GPU", 0x0380},
    {"GPU", 0x1200, kAmd},
    {"NIC", 0x0200},
    {"NIC", 0x0207},
    {"NIC", 0x0208},
    {"NIC", 0x0280},
    {"NIC", 0x0c06},
});

// Vendor names for when hwloc was installed without its PCI plugin, which supplies them.
constexpr auto kVendors = std::to_array<std::pair<unsigned short, const char*>>(
    {{kAmd, "AMD"}, {kNvidia, "NVIDIA"}, {kIntel, "Intel"}, {kMellanox, "Mellanox"}});

// The transfer rate in GT/s of each PCIe generation, starting with 1.0.
constexpr std::array kTransferRates{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};

absl::StatusOr<Topology> Load(const TopologyOptions& options) {
  hwloc_topology_t raw = nullptr;
  if (options.root != "/") setenv("HWLOC_FSROOT", options.root.c_str(), /*replace=*/1);
  if (hwloc_topology_init(&raw) != 0) return SystemError(errno, "cannot start hwloc");
  Topology topology(raw, hwloc_topology_destroy);
  // Disable hwloc's x86 (CPUID) backend. It moves this thread to every CPU in turn, and it would
  // describe this machine even when --root names another machine's copy of /sys and /proc.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  // Disable hwloc's OpenGL backend. It connects to the ports of the first ten X displays, and waits
  // forever if another server listens there, as TensorBoard does on port 6006.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "gl");
  // Include the CPUs and memory outside this process's cgroup, to show the whole node even inside a
  // job.
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (!options.xml_file) {
    if (hwloc_topology_load(raw) == 0) return topology;
    return WithRemedy(SystemError(errno, "hwloc cannot read this node"), "check --root");
  }
  const auto file = ReadWholeFile(*options.xml_file);
  if (!file.ok()) return WithRemedy(file.status(), "give --xml a file that lstopo wrote");
  // hwloc's built-in XML parser accepts neither a byte-order mark nor carriage returns.
  const std::string xml = absl::StrReplaceAll(*file, {{"\xEF\xBB\xBF", ""}, {"\r", ""}});
  if (hwloc_topology_set_xmlbuffer(raw, xml.c_str(), static_cast<int>(xml.size() + 1)) == 0 &&
      hwloc_topology_load(raw) == 0) {
    return topology;
  }
  if (absl::StrContains(xml, "<topology version=\"3.")) {
    return absl::InvalidArgumentError(
        *options.xml_file +
        " is from hwloc 3, whose format this hwloc 2 cannot read; export it "
        "for version 2 with 'lstopo --export-xml-flags v2 FILE.xml'");
  }
  return absl::InvalidArgumentError(
      *options.xml_file + " is not XML that this hwloc can read; make it with 'lstopo FILE.xml'");
}

std::string InfoOf(hwloc_obj_t object, const char* name) {
  return Printable(absl::NullSafeStringView(hwloc_obj_get_info_by_name(object, name)));
}

std::string CpusOf(hwloc_obj_t object) {
  std::vector<CpuId> cpus;
  for (int cpu = hwloc_bitmap_first(object->cpuset); cpu >= 0 && cpus.size() < kMaxCpus;
       cpu = hwloc_bitmap_next(object->cpuset, cpu)) {
    cpus.push_back(CpuId{static_cast<std::uint32_t>(cpu)});
  }
  return FormatCpuList(cpus);
}

std::string AddressOf(const Pci& pci) {
  return absl::StrFormat("%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.dev, pci.func);
}

// Converts an hwloc topology into a TopologyReport.
class TopologyReader {
 public:
  TopologyReader(hwloc_topology_t topology, const TopologyOptions& options)
      : topology_(topology), options_(options) {}

  v1::TopologyReport Read() {
    report_.set_hostname(InfoOf(hwloc_get_root_obj(topology_), "HostName"));
    std::vector<hwloc_obj_t> packages = All(HWLOC_OBJ_PACKAGE);
    // Some virtual machines report no packages. The whole machine then counts as one socket.
    if (packages.empty()) packages = All(HWLOC_OBJ_MACHINE);
    for (hwloc_obj* package : packages) AddSocket(package);
    std::map<std::string, hwloc_obj_t> devices;
    for (hwloc_obj* device : All(HWLOC_OBJ_PCI_DEVICE))
      devices[AddressOf(device->attr->pcidev)] = device;
    for (const auto& [address, device] : devices) AddDevice(device);
    return report_;
  }

 private:
  using Devices = google::protobuf::RepeatedPtrField<v1::Device>;

  std::vector<hwloc_obj_t> All(hwloc_obj_type_t type) const {
    std::vector<hwloc_obj_t> all;
    for (hwloc_obj_t each = nullptr; (each = hwloc_get_next_obj_by_type(topology_, type, each));)
      all.push_back(each);
    std::ranges::stable_sort(all, {}, &hwloc_obj::os_index);
    return all;
  }

  void AddSocket(hwloc_obj_t package) {
    v1::TopologySocket& socket = *report_.add_sockets();
    socket.set_socket(package->os_index == HWLOC_UNKNOWN_INDEX ? package->logical_index
                                                               : package->os_index);
    socket.set_model(InfoOf(package, "CPUModel"));
    socket.set_cpus(CpusOf(package));
    socket.set_cores(
        hwloc_get_nbobjs_inside_cpuset_by_type(topology_, package->cpuset, HWLOC_OBJ_CORE));
    for (hwloc_obj* memory : All(HWLOC_OBJ_NUMANODE)) {
      if (!hwloc_bitmap_intersects(memory->cpuset, package->cpuset)) continue;
      v1::NumaNode& node = *socket.add_numa_nodes();
      node.set_node(memory->os_index);
      node.set_cpus(CpusOf(memory));
      node.set_memory_bytes(static_cast<double>(memory->attr->numanode.local_memory));
      if (hwloc_bitmap_isincluded(memory->cpuset, package->cpuset))
        device_lists_.emplace_back(memory->cpuset, node.mutable_devices());
    }
    device_lists_.emplace_back(package->cpuset, socket.mutable_devices());
  }

  // Chooses where the report lists a PCI device: under the smallest NUMA node or socket that
  // contains all CPUs local to the device. If there is none, it is listed under the whole machine.
  Devices& DeviceListFor(hwloc_obj_t device) {
    const hwloc_obj* near = hwloc_get_non_io_ancestor_obj(topology_, device);
    std::ranges::stable_sort(device_lists_, {},
                             [](const auto& list) { return hwloc_bitmap_weight(list.first); });
    for (const auto& [cpus, devices] : device_lists_) {
      if (hwloc_bitmap_isincluded(near->cpuset, cpus)) return *devices;
    }
    return *report_.mutable_devices();
  }

  void AddDevice(hwloc_obj_t object) {
    const Pci& pci = object->attr->pcidev;
    const auto* kind = std::ranges::find_if(kDeviceKinds, [&](const DeviceKind& each) {
      return each.pci_class == pci.class_id && (each.vendor == 0 || each.vendor == pci.vendor_id);
    });
    if (kind == kDeviceKinds.end()) return;
    v1::Device& device = *DeviceListFor(object).Add();
    device.set_kind(kind->name);
    device.set_address(AddressOf(pci));
    device.set_pci_id(absl::StrFormat("%04x:%04x", pci.vendor_id, pci.device_id));
    std::string vendor = InfoOf(object, "PCIVendor");
    for (const auto& [id, name] : kVendors) {
      if (id == pci.vendor_id) vendor = name;
    }
    const std::string model = InfoOf(object, "PCIDevice");
    device.set_name(absl::StrCat(vendor, vendor.empty() || model.empty() ? "" : " ", model));
    for (hwloc_obj_t child = object->io_first_child; child; child = child->next_sibling) {
      if (child->name != nullptr) device.add_interfaces(Printable(child->name));
    }
    *device.mutable_link() = LinkOf(pci);

    std::vector<const Pci*> bridges;
    for (hwloc_obj_t up = object->parent; up->type == HWLOC_OBJ_BRIDGE; up = up->parent) {
      if (up->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI)
        bridges.insert(bridges.begin(), &up->attr->bridge.upstream.pci);
    }
    // The first bridge is the root port. After it, each PCIe switch appears as two bridges: its
    // upstream port and a downstream port.
    for (std::size_t i = 1; i + 1 < bridges.size(); i += 2) {
      v1::PcieSwitch& pcie_switch = *device.add_switches();
      pcie_switch.set_address(AddressOf(*bridges[i]));
      *pcie_switch.mutable_link() = LinkOf(*bridges[i]);
    }
  }

  // hwloc keeps only a link's total bandwidth, so the generation and lane count are read from
  // sysfs.
  v1::PcieLink LinkOf(const Pci& pci) const {
    v1::PcieLink link;
    if (pci.linkspeed > 0) link.set_bytes_per_second(std::round(pci.linkspeed * 1e3) * 1e6);
    if (options_.xml_file) return link;
    const auto number = [&](const char* file) {
      const std::string path =
          absl::StrCat(options_.root, "/sys/bus/pci/devices/", AddressOf(pci), "/", file);
      return std::strtod(ReadWholeFile(path).value_or("").c_str(), nullptr);
    };
    const auto* rate = std::ranges::find(kTransferRates, number("current_link_speed"));
    const double lanes = number("current_link_width");
    const double max_lanes = number("max_link_width");
    // A device without a PCIe link of its own reports a width of 0, 63 or 255.
    if (rate == kTransferRates.end() || !(lanes >= 1 && lanes <= 32)) return link;
    link.set_generation(static_cast<std::uint32_t>(rate - kTransferRates.begin() + 1));
    link.set_lanes(static_cast<std::uint32_t>(lanes));
    if (max_lanes >= 1 && max_lanes <= 32)
      link.set_max_lanes(static_cast<std::uint32_t>(max_lanes));
    return link;
  }

  hwloc_topology_t topology_;
  const TopologyOptions& options_;
  v1::TopologyReport report_;
  std::vector<std::pair<hwloc_const_cpuset_t, Devices*>> device_lists_;
};

}  // namespace

absl::StatusOr<v1::TopologyReport> SurveyTopology(const TopologyOptions& options) {
  const auto topology = Load(options);
  if (!topology.ok()) return topology.status();
  return TopologyReader(topology->get(), options).Read();
}

}  // namespace rooflined::ctl

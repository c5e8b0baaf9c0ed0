#include <hwloc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/topology/topology.h"
#include "daemon/host/cpu_list.h"
#include "daemon/host/file_descriptor.h"
#include "daemon/host/system_error.h"

namespace rooflined::ctl {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Pci = hwloc_obj_attr_u::hwloc_pcidev_attr_s;

struct Kind {
  const char* name;
  unsigned short pci_class;
  // 0 means any. A server's management chip is a display too.
  unsigned short vendor = 0;
};

constexpr unsigned short kAmd = 0x1002, kNvidia = 0x10de, kIntel = 0x8086, kMellanox = 0x15b3;

constexpr auto kKinds = std::to_array<Kind>({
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

// For an hwloc that lacks its PCI plugin, and with it the names.
constexpr auto kVendors = std::to_array<std::pair<unsigned short, const char*>>(
    {{kAmd, "AMD"}, {kNvidia, "NVIDIA"}, {kIntel, "Intel"}, {kMellanox, "Mellanox"}});

// Each generation's GT/s.
constexpr std::array kTransferRates{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};

absl::StatusOr<Topology> Load(const TopologyOptions& options) {
  hwloc_topology_t raw = nullptr;
  if (options.root != "/") setenv("HWLOC_FSROOT", options.root.c_str(), /*replace=*/1);
  if (hwloc_topology_init(&raw) != 0) return SystemError(errno, "cannot start hwloc");
  Topology topology(raw, hwloc_topology_destroy);
  // It would run on every CPU, and under --root tell of the wrong machine.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  // Inside a job, too, this is about the whole node.
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_ALL);
  if (!options.xml_file) {
    if (hwloc_topology_load(raw) == 0) return topology;
    return WithRemedy(SystemError(errno, "hwloc cannot read this node"), "check --root");
  }
  const auto file = ReadWholeFile(*options.xml_file);
  if (!file.ok()) return WithRemedy(file.status(), "give --xml a file that lstopo wrote");
  // hwloc's own parser takes neither a byte order mark nor a carriage return.
  const std::string xml = absl::StrReplaceAll(*file, {{"\xEF\xBB\xBF", ""}, {"\r", ""}});
  if (hwloc_topology_set_xmlbuffer(raw, xml.c_str(), static_cast<int>(xml.size() + 1)) == 0 &&
      hwloc_topology_load(raw) == 0) {
    return topology;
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

class Surveyor {
 public:
  Surveyor(hwloc_topology_t topology, const TopologyOptions& options)
      : topology_(topology), options_(options) {}

  v1::TopologyReport Survey() {
    report_.set_hostname(InfoOf(hwloc_get_root_obj(topology_), "HostName"));
    std::vector<hwloc_obj_t> packages = All(HWLOC_OBJ_PACKAGE);
    // Some virtual machines have none.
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
        homes_.emplace_back(memory->cpuset, node.mutable_devices());
    }
    homes_.emplace_back(package->cpuset, socket.mutable_devices());
  }

  // The smallest place that has all of the CPUs that are near it.
  Devices& HomeOf(hwloc_obj_t device) {
    const hwloc_obj* near = hwloc_get_non_io_ancestor_obj(topology_, device);
    std::ranges::stable_sort(homes_, {},
                             [](const auto& home) { return hwloc_bitmap_weight(home.first); });
    for (const auto& [cpus, devices] : homes_) {
      if (hwloc_bitmap_isincluded(near->cpuset, cpus)) return *devices;
    }
    return *report_.mutable_devices();
  }

  void AddDevice(hwloc_obj_t object) {
    const Pci& pci = object->attr->pcidev;
    const auto* kind = std::ranges::find_if(kKinds, [&](const Kind& each) {
      return each.pci_class == pci.class_id && (each.vendor == 0 || each.vendor == pci.vendor_id);
    });
    if (kind == kKinds.end()) return;
    v1::Device& device = *HomeOf(object).Add();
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
    // After the root port, each switch is an upstream port and a downstream one.
    for (std::size_t i = 1; i + 1 < bridges.size(); i += 2) {
      v1::PcieSwitch& passed = *device.add_switches();
      passed.set_address(AddressOf(*bridges[i]));
      *passed.mutable_link() = LinkOf(*bridges[i]);
    }
  }

  // hwloc keeps only the product of the speed and the lanes.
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
    // A device with no link of its own has 0, 63 or 255.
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
  std::vector<std::pair<hwloc_const_cpuset_t, Devices*>> homes_;
};

}  // namespace

absl::StatusOr<v1::TopologyReport> SurveyTopology(const TopologyOptions& options) {
  const auto topology = Load(options);
  if (!topology.ok()) return topology.status();
  return Surveyor(topology->get(), options).Survey();
}

}  // namespace rooflined::ctl

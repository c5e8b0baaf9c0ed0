#pragma once

#include <cstdint>
#include <string>

#include <absl/strings/string_view.h>

#include "daemon/host/host.h"

namespace rooflined {

enum class Vendor { kAmd, kIntel, kOther };

// The dense cores (Zen 4c and 5c) count as their generation, whose events they share.
enum class Microarchitecture {
  kUnknown,
  kZen2,
  kZen3,
  kZen4,
  kZen5,
  kIceLake,
  kSapphireRapids,
  kEmeraldRapids,
  kGraniteRapids,
  kLast = kGraniteRapids,
};

// As in the `microarchitecture` label, such as "zen4".
absl::string_view Name(Microarchitecture microarchitecture);

Microarchitecture Classify(Vendor vendor, std::uint32_t family, std::uint32_t model);

// What CPUID says of the whole node. Family and model prove nothing about counters, since a guest
// shows its host's: the feature fields decide.
struct Processor {
  Vendor vendor = Vendor::kOther;
  std::uint32_t family = 0, model = 0, stepping = 0;
  Microarchitecture microarchitecture = Microarchitecture::kUnknown;
  std::string name;
  std::uint32_t highest_extended_leaf = 0;

  bool guest = false;
  bool has_aperf_mperf = false;
  bool has_irperf = false;
  bool has_amd_rapl = false;
  bool has_node_id = false;
  // PerfMonV2: a counter runs only while its bit in GlobalCtl is set.
  bool has_global_control = false;
  bool has_512_bit_path = false;
  unsigned core_counters = 0;
  unsigned fabric_counters = 0;
  unsigned l3_counters = 0;
};

Processor IdentifyProcessor(Host& host, CpuId cpu);

// All zeroes for a leaf above the highest, where Intel's CPUs would answer with another leaf.
CpuidLeaf ExtendedLeaf(Host& host, const Processor& processor, CpuId cpu, std::uint32_t leaf);

// The model name as in the `model` label, with an underscore for each blank or comma, because some
// collectors split label values there.
std::string ModelLabel(absl::string_view name);

}  // namespace rooflined

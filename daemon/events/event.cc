#include "daemon/events/event.h"

namespace rooflined {
namespace {

struct SourceTraits {
  absl::string_view name;
  bool per_cpu;
};

constexpr EnumArray<Source, SourceTraits> kSources{{{
    {.name = "flops", .per_cpu = true},
    {.name = "memory", .per_cpu = false},
    {.name = "energy", .per_cpu = false},
    {.name = "instructions", .per_cpu = true},
    {.name = "cycles", .per_cpu = true},
    {.name = "cpu_active", .per_cpu = true},
    {.name = "dram_fills", .per_cpu = true},
    {.name = "fp_microops", .per_cpu = true},
    {.name = "memory_bus", .per_cpu = false},
    {.name = "base_clock", .per_cpu = false},
}}};

}  // namespace

absl::string_view Name(Source source) { return kSources[source].name; }

absl::Span<const Source> PublishedSources() {
  static constexpr auto kAll = AllOf<Source>();
  static_assert(kAll.back() == Source::kBaseClock);
  return {kAll.data(), kAll.size() - 1};
}

bool IsPerCpu(Source source) { return kSources[source].per_cpu; }

}  // namespace rooflined

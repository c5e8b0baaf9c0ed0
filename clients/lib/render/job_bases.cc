#include "clients/lib/render/job_bases.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "clients/lib/format/amounts.h"
#include "clients/lib/format/marks.h"

namespace rooflined::ctl {
namespace {

// A basis that held for less than this share of the time is not mentioned.
constexpr double kLeastShareOfTime = 0.005;

// `counters` names what a socket counts the figure with.
std::string DescribeBasis(v1::Basis basis, const char* counters) {
  switch (basis) {
    case v1::BASIS_NODE:
      return absl::StrCat("the whole node's ", counters);
    case v1::BASIS_SOCKETS:
      return absl::StrCat("its own sockets' ", counters);
    case v1::BASIS_L3_CACHES:
      return "resctrl, for its own L3 caches";
    case v1::BASIS_RESCTRL_GROUP:
      return "resctrl, for its CPUs in a shared L3 cache";
    case v1::BASIS_FILLS:
      return "a share of the reads, by the cache lines that its CPUs fetched";
    case v1::BASIS_CORE_ENERGY:
      return "its cores' own, and a share of the rest by active cycles";
    case v1::BASIS_CYCLES:
      return "a share of its sockets' by active cycles";
    default:
      return "a basis that this version does not know";
  }
}

std::string DescribeBases(const Bases& bases, const char* counters) {
  std::vector<std::string> texts;
  for (const v1::BasisShare& share : bases) {
    if (share.share_of_time() < kLeastShareOfTime) continue;
    texts.push_back(DescribeBasis(share.basis(), counters));
    if (!IsComplete(share.share_of_time()))
      absl::StrAppend(&texts.back(), " (", Percent(share.share_of_time()), ")");
  }
  return absl::StrJoin(texts, "; ");
}

}  // namespace

std::string DescribeMemoryBases(const v1::JobRecord& job) {
  return DescribeBases(job.memory_bases(), "memory controllers");
}

std::string DescribeEnergyBases(const v1::JobRecord& job) {
  return DescribeBases(job.energy_bases(), "CPU packages");
}

std::string MainBasisWord(const Bases& bases) {
  const auto main = std::max_element(bases.begin(), bases.end(), [](const auto& a, const auto& b) {
    return a.share_of_time() < b.share_of_time();
  });
  return main != bases.end() ? EnumWord(v1::Basis_Name(main->basis()), "BASIS_") : "";
}

}  // namespace rooflined::ctl

// libFuzzer's entry points. The first argument, --TARGET, chooses what to fuzz. libFuzzer itself
// ignores arguments that begin with two dashes.

#include <cstdint>
#include <map>

#include "tests/fuzz/fuzz.h"

namespace {

void (*target)(absl::string_view);

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace rooflined::test;
  const std::map<absl::string_view, decltype(target)> targets{
      {"--cpu_list", FuzzCpuList},
      {"--hostlist", FuzzHostlist},
      {"--event", FuzzEvent},
      {"--cgroup_name", FuzzCgroupName},
      {"--cpuid_dump", FuzzCpuidDump},
      {"--rpc", FuzzRpc},
      {"--address", FuzzAddress},
      {"--loan_file", FuzzLoanFile},
      {"--claims_file", FuzzClaimsFile},
      {"--group_file", FuzzGroupFile},
      {"--sysfs", FuzzSysfs},
      {"--resctrl", FuzzResctrl},
      {"--cgroup_files", FuzzCgroupFiles},
      {"--slurm_text", FuzzSlurmText},
      {"--config", FuzzConfig},
      {"--values", FuzzValues},
      {"--record", FuzzRecord},
      {"--resctrl_record", FuzzResctrlRecord},
      {"--archive_name", FuzzArchiveName},
      {"--region_events", FuzzRegionEvents},
      {"--thread_file", FuzzThreadFile},
  };
  Require(*argc > 1 && targets.contains((*argv)[1]), "the first argument names a target");
  target = targets.at((*argv)[1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  target({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

#pragma once

#include <cstdlib>
#include <iostream>

#include <absl/strings/string_view.h>

namespace rooflined::test {

// Aborts if an invariant is broken. libFuzzer itself catches crashes, sanitizer reports, hangs and
// excessive memory use.
inline void Require(bool holds, absl::string_view promise) {
  if (holds) return;
  std::cerr << "Broken: " << promise << '\n';
  std::abort();
}

void FuzzCpuList(absl::string_view text);
void FuzzHostlist(absl::string_view text);
void FuzzEvent(absl::string_view text);
void FuzzGroupFile(absl::string_view text);
void FuzzCgroupName(absl::string_view text);
void FuzzAddress(absl::string_view text);
void FuzzLoanFile(absl::string_view text);
void FuzzClaimsFile(absl::string_view text);
void FuzzCpuidDump(absl::string_view text);
void FuzzSysfs(absl::string_view text);
void FuzzResctrl(absl::string_view text);
void FuzzResctrlRecord(absl::string_view text);
void FuzzCgroupFiles(absl::string_view text);
void FuzzSlurmText(absl::string_view text);
void FuzzConfig(absl::string_view text);
void FuzzValues(absl::string_view text);
void FuzzRecord(absl::string_view bytes);
void FuzzArchiveName(absl::string_view text);
void FuzzRegionEvents(absl::string_view text);
void FuzzThreadFile(absl::string_view bytes);
void FuzzRpc(absl::string_view bytes);

}  // namespace rooflined::test

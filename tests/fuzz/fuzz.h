#pragma once

#include <cstdlib>
#include <iostream>

#include <absl/strings/string_view.h>

namespace rooflined::test {

// Crashes, sanitizers' reports, hangs and memory are libFuzzer's to catch.
inline void Require(bool holds, absl::string_view promise) {
  if (holds) return;
  std::cerr << "Broken: " << promise << '\n';
  std::abort();
}

void FuzzCpuList(absl::string_view text);
void FuzzHostlist(absl::string_view text);
void FuzzEvent(absl::string_view text);
void FuzzCgroupName(absl::string_view text);
void FuzzAddress(absl::string_view text);
void FuzzLoanFile(absl::string_view text);
void FuzzClaimsFile(absl::string_view text);
void FuzzCpuidDump(absl::string_view text);
void FuzzRpc(absl::string_view bytes);

}  // namespace rooflined::test

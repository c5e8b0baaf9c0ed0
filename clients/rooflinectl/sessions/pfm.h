#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "rooflined/v1/session.pb.h"

namespace rooflined::ctl {

// libpfm4's core events for one generation, which need not be this machine's.
class Pfm {
 public:
  // Unset where the library does not know it.
  static std::optional<Pfm> For(const std::string& microarchitecture);

  // The value for a control register. It fails with kNotFound for a name that it does not have.
  absl::StatusOr<std::uint64_t> Encode(const std::string& name) const;
  // One for each unit mask, without their fields.
  std::vector<v1::NamedEvent> List() const;

 private:
  Pfm(std::string pmu, int first_event) : pmu_(std::move(pmu)), first_event_(first_event) {}

  std::string pmu_;
  int first_event_;
};

}  // namespace rooflined::ctl

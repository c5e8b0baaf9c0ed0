#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rooflined::ctl {

// Arithmetic on the counts of events, and on the `seconds` in which they were counted.
class Formula {
 public:
  // Letter case does not matter.
  static absl::StatusOr<Formula> Parse(absl::string_view text);

  // In lower case, with no needless blanks.
  const std::string& text() const;
  // Its variables, `seconds` aside, in lower case.
  const std::vector<std::string>& events() const;
  bool uses_seconds() const;
  // With a count for each of its events. Not finite where it is undefined.
  double Evaluate(const std::vector<double>& counts, double seconds) const;

 private:
  struct State;
  explicit Formula(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace rooflined::ctl

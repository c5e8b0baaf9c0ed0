#pragma once

#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "clients/rooflinectl/top/frame.h"

namespace rooflined::ctl {

// The whole terminal, which is put back as it was when this goes, and at a fatal signal.
class Terminal {
 public:
  static absl::StatusOr<std::unique_ptr<Terminal>> Open();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  std::size_t columns() const;
  std::size_t rows() const;
  void Draw(const std::vector<FrameLine>& lines) const;
  // Waits a moment for a key or a change of size. Returns whether the user wants to go on.
  bool Poll() const;

 private:
  explicit Terminal(bool colour) : colour_(colour) {}

  bool colour_;
};

}  // namespace rooflined::ctl

#pragma once

#include <string>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "common/resctrl/file_system.h"

namespace rooflined::test {

// Forwards to a simulated resctrl while `learns` is set, and notes what each sweep reads. After
// that it repeats those answers, with the counts growing as they did, so that the simulator costs
// nothing.
class ReplayedResctrl final : public resctrl::FileSystem {
 public:
  explicit ReplayedResctrl(resctrl::FileSystem& inner) : inner_(inner) {}

  void BeginSweep(bool learns) {
    learns_ = learns;
    next_ = listings = 0;
  }
  // The files that the last sweep read, and how many of those have a name that ends in `ending`.
  std::size_t files() const { return next_; }
  std::size_t files(absl::string_view ending) const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < next_; ++i)
      count += absl::EndsWith(answers_[i].path, ending) ? 1 : 0;
    return count;
  }

  absl::StatusOr<std::string> Read(const std::string& path) override {
    if (next_ == answers_.size()) answers_.emplace_back();
    Answer& answer = answers_[next_++];
    if (learns_) {
      const std::uint64_t before = answer.count;
      answer = {.path = path, .text = inner_.Read(path)};
      answer.is_count = absl::EndsWith(path, "_bytes") && answer.text.ok() &&
                        absl::SimpleAtoi(*answer.text, &answer.count);
      answer.step = answer.count - before;
    }
    return learns_ || !answer.is_count ? answer.text : absl::StrCat(answer.count += answer.step);
  }
  absl::StatusOr<std::vector<std::string>> ListDirectories(const std::string& path) override {
    ++listings;
    return inner_.ListDirectories(path);
  }

  resctrl::MountState state() override { return inner_.state(); }
  absl::Status Mount() override { return inner_.Mount(); }
  absl::Status Unmount() override { return inner_.Unmount(); }
  absl::Status Write(const std::string& path, absl::string_view content) override {
    return inner_.Write(path, content);
  }
  absl::Status MakeGroup(const std::string& path) override { return inner_.MakeGroup(path); }
  absl::Status RemoveGroup(const std::string& path) override { return inner_.RemoveGroup(path); }
  absl::StatusOr<std::shared_ptr<void>> TryLock() override { return inner_.TryLock(); }

  // The directories that the last sweep listed.
  std::size_t listings = 0;

 private:
  struct Answer {
    std::string path;
    absl::StatusOr<std::string> text;
    bool is_count = false;
    std::uint64_t count = 0, step = 0;
  };

  resctrl::FileSystem& inner_;
  bool learns_ = true;
  std::size_t next_ = 0;
  std::vector<Answer> answers_;
};

}  // namespace rooflined::test

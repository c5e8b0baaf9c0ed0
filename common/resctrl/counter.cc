#include "common/resctrl/counter.h"

#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "common/base/system_error.h"

namespace rooflined::resctrl {

Counter::Counter(FileSystem& files, const std::string& group, std::uint32_t cache,
                 const EventMasks& masks)
    : files_(&files) {
  for (std::size_t event = 0; event < paths_.size(); ++event) {
    if (masks[event] == 0) continue;
    paths_[event] = absl::StrFormat("%smon_data/mon_L3_%02d/%s", group, cache, kEventNames[event]);
  }
  last_ = ReadFiles();
  // On AMD, the read that makes the hardware begin to track a group gives "Unavailable".
  if (last_.state == Step::State::kUntracked) last_ = ReadFiles();
}

Counter::Reading Counter::ReadFiles() const {
  Reading reading;
  for (std::size_t event = 0; event < paths_.size(); ++event) {
    if (paths_[event].empty()) continue;
    const auto text = files_->Read(paths_[event]);
    if (text.ok() && absl::SimpleAtoi(*text, &reading.bytes[event])) continue;
    if (!text.ok() || !absl::StartsWith(*text, "Unavailable")) return {Step::State::kLost};
    reading.state = Step::State::kUntracked;
  }
  if (reading.state == Step::State::kUntracked) reading.bytes = {};
  return reading;
}

Counter::Step Counter::Read() {
  const Reading before = std::exchange(last_, ReadFiles());
  if (before.state != last_.state) return {};
  Step step{.state = last_.state};
  for (std::size_t event = 0; event < paths_.size(); ++event) {
    if (last_.bytes[event] < before.bytes[event]) return {};
    step.bytes[event] = static_cast<double>(last_.bytes[event] - before.bytes[event]);
  }
  return step;
}

void Counter::SubtractRemoved(const Counter& child) {
  for (std::size_t event = 0; event < paths_.size(); ++event)
    last_.bytes[event] -= child.last_.bytes[event];
}

absl::StatusOr<Groups> ListGroups(FileSystem& files) {
  const auto top = files.ListDirectories("");
  if (!top.ok()) return top.status();
  Groups groups;
  for (const std::string& name : *top) {
    if (name == "info" || name == "mon_data" || name == "mon_groups") continue;
    groups.control.push_back(name + "/");
    if (const auto nested = files.ListDirectories(name + "/mon_groups"); nested.ok())
      groups.nested += nested->size();
  }
  const auto monitoring = files.ListDirectories("mon_groups");
  if (absl::IsNotFound(monitoring.status())) return groups;
  if (!monitoring.ok()) return monitoring.status();
  for (const std::string& name : *monitoring)
    groups.monitoring.push_back(absl::StrCat("mon_groups/", name, "/"));
  return groups;
}

bool HasCounters(FileSystem& files, const std::string& group) {
  return !absl::StrContains(files.Read(group + "mbm_L3_assignments").value_or(""), "=_");
}

absl::Status MakeMonitoringGroup(FileSystem& files, const std::string& group,
                                 EventInterface interface) {
  ROOFLINED_RETURN_IF_ERROR(files.MakeGroup(group));
  if (interface != EventInterface::kFilters || HasCounters(files, group)) return absl::OkStatus();
  // A site can turn off the kernel's own assignment of counters to new groups.
  for (const char* event : kEventNames)
    files.Write(group + "mbm_L3_assignments", absl::StrCat(event, ":*=e\n")).IgnoreError();
  if (HasCounters(files, group)) return absl::OkStatus();
  files.RemoveGroup(group).IgnoreError();
  return absl::ResourceExhaustedError("resctrl has no free hardware counters for another group");
}

}  // namespace rooflined::resctrl

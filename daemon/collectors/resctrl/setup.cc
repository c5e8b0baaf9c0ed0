#include "daemon/collectors/resctrl/setup.h"

#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "common/base/system_error.h"
#include "common/resctrl/counter.h"

namespace rooflined::resctrl {
namespace {

// This file has the format's name and version, and then the mask that each event had, in decimal.
constexpr absl::string_view kRecordFile = "/run/rooflined/resctrl";
constexpr absl::string_view kRecordHeading = "rooflined-resctrl 1";

absl::StatusOr<EventMasks> ParseRecord(absl::string_view text) {
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  EventMasks masks{};
  if (lines.size() == 3 && lines[0] == kRecordHeading && absl::SimpleAtoi(lines[1], &masks[0]) &&
      absl::SimpleAtoi(lines[2], &masks[1])) {
    return masks;
  }
  return absl::DataLossError(absl::StrCat(kRecordFile, " is damaged; check the settings in ",
                                          kMountPoint, "/info/L3_MON, and delete the file"));
}

absl::Status PutBackEvents(Host& host) {
  const auto record = host.ReadFile(kRecordFile);
  if (!record.ok()) return absl::IsNotFound(record.status()) ? absl::OkStatus() : record.status();
  const auto found = ParseRecord(*record);
  if (!found.ok()) return found.status();
  const auto events = ReadEvents(host.resctrl());
  if (!events.ok()) return events.status();
  for (std::size_t event = 0; event < kEventNames.size(); ++event) {
    if (events->masks[event] != kReadsAndWrites[event]) continue;
    ROOFLINED_RETURN_IF_ERROR(SetEvent(host.resctrl(), events->interface, event, (*found)[event]));
  }
  return host.RemoveFile(kRecordFile);
}

absl::Status RemoveOwnGroups(FileSystem& files) {
  const auto groups = ListGroups(files);
  if (!groups.ok()) return groups.status();
  absl::Status status;
  for (const std::string& group : groups->monitoring) {
    if (absl::StartsWith(group, kOwnGroupPrefix)) status.Update(files.RemoveGroup(group));
  }
  return status;
}

absl::Status CountReadsAndWrites(Host& host) {
  const auto events = ReadEvents(host.resctrl());
  if (!events.ok()) return events.status();
  if (events->interface == EventInterface::kFixed || TrafficOf(events->masks, {}).writes)
    return absl::OkStatus();
  const auto lock = host.resctrl().TryLock();
  if (!lock.ok()) return lock.status();
  ROOFLINED_RETURN_IF_ERROR(host.ReplaceFile(
      kRecordFile,
      absl::StrCat(kRecordHeading, "\n", events->masks[0], "\n", events->masks[1], "\n")));
  for (std::size_t event = 0; event < kEventNames.size(); ++event) {
    ROOFLINED_RETURN_IF_ERROR(
        SetEvent(host.resctrl(), events->interface, event, kReadsAndWrites[event]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Prepare(Host& host, const ResctrlSettings& settings) {
  ROOFLINED_RETURN_IF_ERROR(PutBack(host));
  const bool may_change = settings.take_over || host.resctrl().state() == MountState::kMountedByUs;
  return may_change ? CountReadsAndWrites(host) : absl::OkStatus();
}

// This does not take resctrl's lock, so that another tool cannot keep the daemon from cleaning up.
absl::Status PutBack(Host& host) {
  if (host.resctrl().state() < MountState::kMountedByUs) return absl::OkStatus();
  absl::Status status = RemoveOwnGroups(host.resctrl());
  status.Update(PutBackEvents(host));
  return status;
}

absl::Status UnmountIfOurs(FileSystem& files) {
  if (files.state() != MountState::kMountedByUs) return absl::OkStatus();
  const auto groups = ListGroups(files);
  if (!groups.ok()) return groups.status();
  return *groups == Groups{} ? files.Unmount() : absl::OkStatus();
}

}  // namespace rooflined::resctrl

#include "common/resctrl/events.h"

#include <algorithm>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace rooflined::resctrl {
namespace {

// The names that mbm_event mode has for the bits of a mask, from bit 0 on.
constexpr std::array<absl::string_view, 7> kFilterNames{"local_reads",
                                                        "remote_reads",
                                                        "local_non_temporal_writes",
                                                        "remote_non_temporal_writes",
                                                        "local_reads_slow_memory",
                                                        "remote_reads_slow_memory",
                                                        "dirty_victim_writes_all"};

// Bits 4 and 5, the reads of CXL memory, are in none of these masks: the memory controllers do not
// see such reads, and it makes no difference here whether an event counts them.
constexpr unsigned kReadBits = 0x03, kWriteBits = 0x4C, kDramBits = kReadBits | kWriteBits;
// Write-backs (bit 6) are not among the local bits, because they may go to any NUMA node.
constexpr unsigned kLocalBits = 0x05;
constexpr EventMasks kDefaultMasks{0x7F, 0x15};

// Splits a setting such as "0=0x7f;1=0x7f" into each L3 cache's id and value.
std::vector<std::pair<absl::string_view, absl::string_view>> SplitByCache(absl::string_view text) {
  std::vector<std::pair<absl::string_view, absl::string_view>> entries;
  for (const absl::string_view entry :
       absl::StrSplit(text, absl::ByAnyChar(";\n"), absl::SkipWhitespace())) {
    entries.push_back(absl::StrSplit(entry, '='));
  }
  return entries;
}

std::optional<unsigned> ParseMasks(absl::string_view text) {
  std::set<unsigned> masks;
  for (const auto& [cache, value] : SplitByCache(text)) {
    unsigned mask = 0;
    if (!absl::SimpleHexAtoi(value, &mask)) return std::nullopt;
    masks.insert(mask);
  }
  return masks.size() == 1 ? std::optional(*masks.begin()) : std::nullopt;
}

std::optional<unsigned> ParseFilter(absl::string_view text) {
  unsigned mask = 0;
  for (const absl::string_view name :
       absl::StrSplit(text, absl::ByAnyChar(", \n"), absl::SkipEmpty())) {
    const auto* const known = std::ranges::find(kFilterNames, name);
    if (known == kFilterNames.end()) return std::nullopt;
    mask |= 1U << (known - kFilterNames.begin());
  }
  return mask;
}

// The bytes of the kinds of traffic in `wanted`, if one event counts exactly those, or the two
// events' sum or difference does.
std::optional<double> BytesOf(unsigned wanted, const EventMasks& masks,
                              const std::array<double, 2>& bytes) {
  const unsigned first = masks[0] & kDramBits;
  const unsigned second = masks[1] & kDramBits;
  if (first == wanted) return bytes[0];
  if (second == wanted) return bytes[1];
  if ((first ^ second) != wanted) return std::nullopt;
  if ((first & second) == 0) return bytes[0] + bytes[1];
  // The events are read one after the other, so a difference of nearly 0 can come out negative.
  if ((first & second) == second) return std::max(0.0, bytes[0] - bytes[1]);
  if ((first & second) == first) return std::max(0.0, bytes[1] - bytes[0]);
  return std::nullopt;
}

}  // namespace

std::string SettingFile(EventInterface interface, std::size_t event) {
  return interface == EventInterface::kFilters
             ? absl::StrCat("info/L3_MON/event_configs/", kEventNames[event], "/event_filter")
             : absl::StrCat("info/L3_MON/", kEventNames[event], "_config");
}

absl::StatusOr<Events> ReadEvents(FileSystem& files) {
  const auto features = files.Read("info/L3_MON/mon_features");
  if (!features.ok()) return features.status();
  if (!absl::StrContains(*features, kEventNames[0]))
    return absl::NotFoundError("resctrl counts no memory bandwidth on this CPU");

  const bool has_filters =
      absl::StrContains(files.Read("info/L3_MON/mbm_assign_mode").value_or(""), "[mbm_event]");
  Events events{.interface = has_filters ? EventInterface::kFilters : EventInterface::kMasks};
  for (std::size_t event = 0; event < kEventNames.size(); ++event) {
    if (!absl::StrContains(*features, kEventNames[event])) continue;
    const std::string path = SettingFile(events.interface, event);
    const auto text = files.Read(path);
    if (absl::IsNotFound(text.status()) && !has_filters) {
      events.interface = EventInterface::kFixed;
      events.masks[event] = kDefaultMasks[event];
      continue;
    }
    if (!text.ok()) return text.status();
    const std::optional<unsigned> mask = has_filters ? ParseFilter(*text) : ParseMasks(*text);
    if (!mask) {
      return absl::FailedPreconditionError(
          absl::StrCat(kMountPoint, "/", path,
                       " has an unknown setting, or not the same one for all L3 caches"));
    }
    events.masks[event] = *mask;
  }
  return events;
}

absl::Status SetEvent(FileSystem& files, EventInterface interface, std::size_t event,
                      unsigned mask) {
  const std::string path = SettingFile(interface, event);
  std::vector<std::string> words;
  if (interface == EventInterface::kFilters) {
    for (std::size_t bit = 0; bit < kFilterNames.size(); ++bit) {
      if ((mask >> bit & 1) != 0) words.emplace_back(kFilterNames[bit]);
    }
    return files.Write(path, absl::StrJoin(words, ",") + "\n");
  }
  const auto text = files.Read(path);
  if (!text.ok()) return text.status();
  for (const auto& [cache, value] : SplitByCache(*text))
    words.push_back(absl::StrCat(cache, "=0x", absl::Hex(mask)));
  return files.Write(path, absl::StrJoin(words, ";") + "\n");
}

Traffic TrafficOf(const EventMasks& masks, const std::array<double, 2>& bytes) {
  Traffic traffic{.both = BytesOf(kDramBits, masks, bytes),
                  .remote = BytesOf(kDramBits & ~kLocalBits, masks, bytes)};
  const std::optional<double> reads = BytesOf(kReadBits, masks, bytes);
  const std::optional<double> writes = BytesOf(kWriteBits, masks, bytes);
  if (reads && writes) {
    traffic.reads = reads;
    traffic.writes = writes;
  }
  return traffic;
}

}  // namespace rooflined::resctrl

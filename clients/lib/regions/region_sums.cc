#include "clients/lib/regions/region_sums.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace rooflined::ctl {
namespace {

// Threads whose calls fall in the same period worked side by side, and took the longest of their
// times. The times of separate periods add up.
double SecondsOf(std::vector<const marker::Region*> threads) {
  std::ranges::sort(threads, {}, &marker::Region::first_begin);
  // The sum is a double, because a program that damages its files could overflow an integer.
  double total = 0;
  double longest = 0;
  std::int64_t period_end = 0;
  for (const marker::Region* thread : threads) {
    if (thread->first_begin > period_end) total += std::exchange(longest, 0);
    longest = std::max(longest, static_cast<double>(thread->nanoseconds));
    period_end = std::max(period_end, thread->last_end);
  }
  return (total + longest) / 1e9;
}

}  // namespace

std::optional<int> SignalOf(int exit_code) {
  return exit_code > 128 && exit_code - 128 <= SIGRTMAX ? std::optional(exit_code - 128)
                                                        : std::nullopt;
}

std::vector<RegionSum> SumRegions(const ThreadFiles& threads) {
  std::vector<RegionSum> sums;
  std::map<std::string, std::size_t> positions;
  std::map<std::string, std::vector<const marker::Region*>> finished;
  for (const marker::ThreadFile* file : threads.files()) {
    for (std::size_t i = 0; i < RegionCountOf(*file); ++i) {
      const marker::Region& region = file->regions[i];
      const auto [position, is_new] = positions.try_emplace(NameOf(region), sums.size());
      if (is_new) sums.push_back({.name = position->first, .first_use = region.first_use});
      RegionSum& sum = sums[position->second];
      sum.first_use = std::min(sum.first_use, region.first_use);
      sum.moves += region.moves;
      sum.stray_ends += region.stray_ends;
      sum.forks += region.forks;
      sum.unfinished += region.abandoned + (region.is_open() ? 1 : 0);
      if (region.calls == 0) continue;
      ++sum.threads;
      sum.calls = std::max(sum.calls, region.calls);
      finished[sum.name].push_back(&region);
      sum.counts.push_back(region.counts);
      if (file->open_error != 0) sum.open_error = file->open_error;
    }
  }
  for (RegionSum& sum : sums) sum.seconds = SecondsOf(finished[sum.name]);
  std::ranges::sort(sums, {}, &RegionSum::first_use);
  return sums;
}

std::vector<std::string> NotesOnRegions(const std::vector<RegionSum>& regions,
                                        const ThreadFiles& threads, int exit_code) {
  std::vector<std::string> notes;
  const auto add = [&](std::uint64_t RegionSum::* count, const std::string& text) {
    std::vector<std::string> names;
    for (const RegionSum& region : regions) {
      if (region.*count > 0) names.push_back("'" + region.name + "'");
    }
    if (!names.empty())
      notes.push_back(absl::StrCat(names.size() == 1 ? "Region " : "Regions ",
                                   absl::StrJoin(names, ", "), ": ", text));
  };
  add(&RegionSum::unfinished,
      SignalOf(exit_code)
          ? absl::StrCat(
                "a call was still open when signal ", exit_code - 128,
                " ended the program. That call is left out, and the finished ones are kept.")
          : "a call was begun and never ended, and is left out. End each call on the thread that "
            "began it.");
  add(&RegionSum::stray_ends,
      "a call was ended that this thread had not begun. That end was ignored.");
  add(&RegionSum::forks,
      "the program forked during a call. The child's work counts only in regions that the child "
      "begins itself.");
  add(&RegionSum::moves,
      "a thread moved to another CPU during a call. Its counts moved with it, but for steady "
      "figures, pin the threads, as with OMP_PROC_BIND=true.");
  if (std::ranges::any_of(threads.files(),
                          [](const auto* file) { return file->ignored_begins > 0; })) {
    notes.push_back(absl::StrCat("Some regions are missing. A thread can have ",
                                 marker::kMostRegions, ", with names of up to ",
                                 marker::kNameBytes - 1, " bytes."));
  }
  if (threads.has_foreign_file()) {
    notes.emplace_back(
        "Some threads are missing, because they use another version of librooflined-marker than "
        "this rooflinectl.");
  } else if (regions.empty()) {
    notes.emplace_back(
        "The program marked no regions. Link it with -lrooflined-marker, and for LIKWID's macros, "
        "compile it with -DLIKWID_PERFMON.");
  }
  return notes;
}

}  // namespace rooflined::ctl

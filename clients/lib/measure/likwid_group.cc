#include "clients/lib/measure/likwid_group.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "clients/lib/measure/likwid_events.h"
#include "common/base/system_error.h"
#include "common/base/text.h"

namespace rooflined::ctl {
namespace {

constexpr std::size_t kMostCounters = 256, kMostMetrics = 256;
// Formulas made in LIKWID are cut off at about this length.
constexpr std::size_t kLongestLine = 4096;

// Reads a file line by line, and turns LIKWID's counters into expressions over our events.
class LikwidReader {
 public:
  LikwidReader(const v1::ListEventsResponse& known, const v1::Node& node) : events_(known, node) {
    const auto sockets = static_cast<double>(node.sockets_size());
    variables_ = {{"time", "seconds"},
                  {"true", "1"},
                  {"false", "0"},
                  {"inf", "(1/0)"},
                  {"nan", "(0/0)"},
                  {"inverseclock", "(1/" + events_.BaseClock() + ")"},
                  {"num_sockets", absl::StrCat(std::max(1.0, sockets))},
                  {"num_numadomains",
                   absl::StrCat(node.setting().has_numa_nodes() ? node.setting().numa_nodes()
                                                                : std::max(1.0, sockets))}};
  }

  absl::Status ReadLine(absl::string_view line) {
    const std::vector<std::string> words = Words(line);
    if (section_ == Section::kProse || words.empty() || absl::StartsWith(words.front(), "#"))
      return absl::OkStatus();
    if (line.size() > kLongestLine)
      return absl::InvalidArgumentError(
          absl::StrCat("it is longer than ", kLongestLine, " bytes; split its formula"));
    const absl::string_view keyword = words.front();
    if (keyword == "SHORT") {
      group_.description = absl::StrJoin(words.begin() + 1, words.end(), " ");
    } else if (keyword == "EVENTSET" || keyword == "METRICS" || keyword == "LONG") {
      section_ = keyword == "EVENTSET"  ? Section::kEvents
                 : keyword == "METRICS" ? Section::kMetrics
                                        : Section::kProse;
    } else if (keyword == "REQUIRE_NOHT") {
      needs_one_thread_ = true;
    } else if (section_ == Section::kEvents) {
      return ReadCounter(words);
    } else if (section_ == Section::kMetrics) {
      return ReadMetric(words);
    } else {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", Printable(keyword), "' is no keyword; write SHORT, EVENTSET, METRICS or LONG"));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Group> Finish(const v1::Node& node) {
    if (counters_.empty())
      return absl::InvalidArgumentError("it has no events; list them below a line EVENTSET");
    // Without formulas, LIKWID prints the counts.
    for (const auto& [counter, event] : group_.metrics.empty() ? counters_ : decltype(counters_){})
      ROOFLINED_RETURN_IF_ERROR(AddMetric(absl::StrCat(event, " ", counter), counter));
    if (std::ranges::all_of(group_.metrics, [](const auto& each) { return each.events.empty(); }))
      group_.refusal = group_.metrics.front().refusal;
    if (needs_one_thread_ && node.setting().threads_per_core() > 1)
      group_.refusal = "it needs a node with SMT off";
    group_.note =
        "The formulas of a LIKWID group are applied to sums over all CPUs, and not to each thread. "
        "Outside regions, the counts include the kernel's work.";
    return std::move(group_);
  }

 private:
  enum class Section { kNone, kEvents, kMetrics, kProse };

  absl::Status ReadCounter(const std::vector<std::string>& words) {
    if (words.size() != 2)
      return absl::InvalidArgumentError(
          "write a counter and an event, as in 'PMC0 RETIRED_INSTRUCTIONS'");
    if (counters_.size() == kMostCounters)
      return absl::InvalidArgumentError(
          absl::StrCat("a group can have ", kMostCounters, " counters; split it"));
    const std::string counter = absl::AsciiStrToUpper(words[0]);
    const std::string name = absl::AsciiStrToLower(counter.substr(0, counter.find(':')));
    if (variables_.contains(name))
      return absl::InvalidArgumentError(
          absl::StrCat(Printable(counter), " is used twice; give each event its own counter"));
    const bool counts_kernel = absl::StrContains(counter, ":KERNEL");
    if (counts_kernel_.try_emplace(absl::AsciiStrToUpper(words[1]), counts_kernel).first->second !=
        counts_kernel)
      return absl::InvalidArgumentError(
          "rooflined cannot count an event both with and without KERNEL; keep one of them");
    const auto expression = events_.ExpressionFor(counter, absl::AsciiStrToUpper(words[1]));
    if (!expression.ok()) return expression.status();
    variables_[name] = "(" + *expression + ")";
    // A formula may spell a counter with its options.
    if (counter.size() > name.size())
      with_options_.emplace_back(absl::AsciiStrToLower(counter), name);
    if (*expression != "0") counters_.emplace_back(absl::AsciiStrToUpper(name), words[1]);
    return absl::OkStatus();
  }

  absl::Status ReadMetric(const std::vector<std::string>& words) {
    if (words.size() < 2)
      return absl::InvalidArgumentError(
          "write a name and a formula without spaces, as in 'CPI PMC1/PMC0'");
    if (group_.metrics.size() == kMostMetrics)
      return absl::InvalidArgumentError(
          absl::StrCat("a group can have ", kMostMetrics, " metrics; split it"));
    // The formula is the last word, so one with spaces would silently lose its start.
    const absl::string_view before = words[words.size() - 2];
    if (absl::StrContains("+*/^", words.back().front()) ||
        absl::StrContains("+-*/^(", before.back()))
      return absl::InvalidArgumentError("its formula has spaces; remove them");
    return AddMetric(absl::StrJoin(words.begin(), words.end() - 1, " "), words.back());
  }

  absl::Status AddMetric(const std::string& name, absl::string_view text) {
    GroupMetric metric{.name = name, .label = name};
    for (int copy = 2; std::ranges::count(group_.metrics, metric.name, &GroupMetric::name) > 0;
         ++copy)
      metric.name = absl::StrCat(name, " (", copy, ")");
    // Some of LIKWID's own files use a counter that they lack, and LIKWID prints their other
    // metrics.
    const auto expression = Translate(text);
    if (!expression.ok()) {
      metric.refusal = std::string(expression.status().message());
      group_.metrics.push_back(std::move(metric));
      return absl::OkStatus();
    }
    // A formula of `time` alone still needs an event, whose time it takes.
    auto formula = Formula::Parse(*expression);
    if (!formula.ok())
      formula = Formula::Parse(absl::StrCat("(", *expression, ")+0*cpu_active_seconds"));
    if (!formula.ok())
      return absl::InvalidArgumentError(absl::StrCat(
          "the formula ", Printable(text), " cannot be read; check its operators and brackets"));
    events_.Resolve(*std::move(formula), metric);
    group_.metrics.push_back(std::move(metric));
    return absl::OkStatus();
  }

  // Replaces each of LIKWID's variables in a formula, and renames its functions.
  absl::StatusOr<std::string> Translate(absl::string_view formula) const {
    std::string text = absl::AsciiStrToLower(formula);
    for (const auto& [spelling, name] : with_options_)
      absl::StrReplaceAll({{spelling, name}}, &text);
    std::string out;
    for (std::size_t at = 0; at < text.size();) {
      const bool is_number = absl::ascii_isdigit(text[at]) || text[at] == '.';
      char* number_end = nullptr;
      if (is_number) std::strtod(text.c_str() + at, &number_end);
      const std::size_t end = std::max<std::size_t>(
          at + 1, is_number
                      ? number_end - text.c_str()
                      : std::min(text.size(), text.find_first_not_of(
                                                  "abcdefghijklmnopqrstuvwxyz0123456789_", at)));
      const std::string word = text.substr(at, end - at);
      at = end;
      if (word == "%" || word == "cbrt" || word == "median" || word == "var")
        return absl::InvalidArgumentError("its formula uses " + word + ", which rooflined lacks");
      if (is_number || !absl::ascii_isalpha(word.front())) {
        out += word;
      } else if (at < text.size() && text[at] == '(') {
        out += word == "mean" ? "avg" : word;
      } else if (variables_.contains(word)) {
        out += variables_.at(word);
      } else {
        return absl::InvalidArgumentError(
            absl::StrCat("its formula uses ", absl::AsciiStrToUpper(word),
                         ", which is no counter of EVENTSET; add it there"));
      }
    }
    return out;
  }

  LikwidEvents events_;
  Section section_ = Section::kNone;
  // What each name in a formula stands for, by its spelling in lower case.
  std::map<std::string, std::string> variables_;
  std::vector<std::pair<std::string, std::string>> with_options_, counters_;
  std::map<std::string, bool> counts_kernel_;
  bool needs_one_thread_ = false;
  Group group_;
};

}  // namespace

bool IsLikwidGroup(absl::string_view text, absl::string_view path) {
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xEF\xBB\xBF")) == "EVENTSET")
      return true;
  }
  return absl::EndsWithIgnoreCase(path, ".txt") && !absl::StrContains(text, "[[");
}

std::optional<std::string> FindLikwidGroup(const std::string& name,
                                           const v1::ListEventsResponse& known) {
  const std::map<std::string, std::string> folders{{"icelake", "ICX"},
                                                   {"sapphirerapids", "SPR"},
                                                   {"emeraldrapids", "EMR"},
                                                   {"graniterapids", "GNR"}};
  const std::string& ours = known.microarchitecture();
  const std::string folder =
      absl::StrCat(absl::NullSafeStringView(std::getenv("HOME")), "/.likwid/groups/",
                   folders.contains(ours) ? folders.at(ours) : ours);
  // LIKWID has a folder of its own for Bergamo, zen4c.
  for (const std::string& each : {folder, folder + "c"}) {
    std::error_code error;
    for (const auto& file : std::filesystem::directory_iterator(each, error)) {
      if (absl::EqualsIgnoreCase(file.path().filename().native(), name + ".txt"))
        return file.path();
    }
  }
  return std::nullopt;
}

absl::StatusOr<Group> ParseLikwidGroup(absl::string_view text, const std::string& path,
                                       const v1::ListEventsResponse& known, const v1::Node& node) {
  const std::string valid = ValidUtf8(absl::StripPrefix(text, "\xEF\xBB\xBF"));
  LikwidReader reader(known, node);
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(valid, '\n')) {
    ++number;
    if (const absl::Status read = reader.ReadLine(line); !read.ok())
      return absl::Status(read.code(), absl::StrCat(path, ", line ", number, ": ", read.message()));
  }
  auto group = reader.Finish(node);
  if (group.ok()) return group;
  return absl::InvalidArgumentError(absl::StrCat(path, ": ", group.status().message()));
}

}  // namespace rooflined::ctl

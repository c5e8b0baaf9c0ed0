#include "clients/rooflinectl/jobs/report.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/jobs/facts.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/table.h"

namespace rooflined::ctl {
namespace {

std::string Heading(const v1::JobRecord& job, bool at_end_of_script) {
  std::string text = absl::StrCat(at_end_of_script ? "rooflined: job " : "Job ", TitleOf(job), "\n",
                                  job.simulated() ? kSimulatedNotice : "",
                                  Wrap("", StoryOf(job, at_end_of_script)));
  for (const auto& facts :
       {at_end_of_script ? std::vector<Fact>{} : OwnerFacts(job), GapFacts(job)}) {
    for (const Fact& fact : facts)
      text += Wrap(absl::StrFormat("%-9s", fact.name + ":"), fact.text);
  }
  return text;
}

std::string Lines(const std::vector<Fact>& facts) {
  std::string text;
  for (const Fact& fact : facts) text += Wrap(absl::StrFormat("%-15s", fact.name), fact.text);
  return text;
}

std::string Findings(const v1::Assessment& assessment) {
  std::string text;
  int number = 0;
  for (const v1::Finding& finding : assessment.findings())
    text += Wrap(absl::StrCat(++number, ". "), Printable(finding.text()));
  return text;
}

std::string Totals(const std::vector<FigureLine>& lines) {
  std::vector<Row> rows{{"", "Total ", "Rate ", ""}};
  for (const FigureLine& line : lines) {
    if (line.rate_unit == nullptr) continue;
    rows.push_back({line.name, line.Total(), line.Rate(), line.Bound()});
    if (line.figure->has_upper_bound()) rows.front().back() = "At most ";
  }
  return FormatTable(rows, 1);
}

// Figures with the same note share it.
std::string Footnotes(const std::vector<FigureLine>& lines) {
  std::vector<std::pair<std::string, std::vector<const char*>>> notes;
  for (const FigureLine& line : lines) {
    for (const std::string& note : line.Notes()) GroupOf(notes, note).push_back(line.name);
  }
  std::string text;
  for (const auto& [note, names] : notes) {
    text += Wrap(note.substr(0, 2),
                 absl::StrCat(absl::StrJoin(names, ", "), ": ", note.substr(2), "."));
  }
  return text;
}

}  // namespace

std::string FormatJob(const v1::JobRecord& job, bool at_end_of_script) {
  std::string text = Heading(job, at_end_of_script);
  const std::vector<FigureLine> lines = FigureLines(job);
  const bool has_any = std::ranges::any_of(lines, [](const FigureLine& line) {
    return line.figure->has_value() || line.figure->has_upper_bound();
  });
  if (!has_any)
    return text +
           Wrap("", "Nothing was measured, because " + Printable(job.flops().reason()) + ".");
  for (const std::string& part : {Lines(VerdictFacts(job)), Findings(job.assessment()),
                                  Totals(lines), Lines(BalanceFacts(job)), Footnotes(lines)}) {
    if (!part.empty()) absl::StrAppend(&text, "\n", part);
  }
  return text;
}

}  // namespace rooflined::ctl

#include "clients/lib/render/job_text.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "clients/lib/format/marks.h"
#include "clients/lib/format/table.h"
#include "clients/lib/render/figure_lines.h"
#include "clients/lib/render/gpu_tables.h"
#include "clients/lib/render/job_fields.h"
#include "clients/lib/render/step_table.h"
#include "common/base/text.h"
#include "common/model/figure.h"

namespace rooflined::ctl {
namespace {

std::string Heading(const v1::JobRecord& job) {
  std::string text =
      absl::StrCat(job.step_id().empty() ? "Job " : "Step ", TitleOf(job), "\n",
                   job.simulated() ? kSimulatedNotice : "", Wrap("", RunSummaryOf(job)));
  for (const auto& fields : {OwnerFields(job), WarningFields(job)}) {
    for (const ReportField& field : fields)
      text += Wrap(absl::StrFormat("%-9s", field.name + ":"), field.text);
  }
  return text;
}

bool HasAnyFigure(const std::vector<FigureLine>& lines) {
  return std::ranges::any_of(lines, [](const FigureLine& line) {
    return line.figure->has_value() || line.figure->has_upper_bound();
  });
}

std::string FieldLines(const std::vector<ReportField>& fields) {
  std::string text;
  for (const ReportField& field : fields)
    text += Wrap(absl::StrFormat("%-15s", field.name), field.text);
  return text;
}

std::string Findings(const v1::Assessment& assessment) {
  std::string text;
  int number = 0;
  for (const v1::Finding& finding : assessment.findings()) {
    // The first finding's advice is the report's next step.
    const std::string advice = number == 0 ? "" : " " + finding.advice();
    text += Wrap(absl::StrCat(++number, ". "), Printable(finding.text() + advice));
  }
  return text;
}

// Formats the footnotes. A note that applies to several figures is printed once.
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
  const std::string gaps = DescribeSmallGaps(lines);
  return gaps.empty() ? text : text + Wrap("", gaps);
}

std::string FormatComponent(const v1::JobRecord& job) {
  std::string text = Heading(job);
  const std::vector<FigureLine> lines = FigureLines(job);
  if (!HasAnyFigure(lines)) {
    return text +
           Wrap("", "Nothing was measured, because " + Printable(job.flops().reason()) + ".") +
           FieldLines(MemoryFields(job));
  }
  for (const std::string& part : {FieldLines(VerdictFields(job)), Findings(job.assessment()),
                                  FieldLines(ShareFields(job)) + FieldLines(RoofFields(job)),
                                  FormatTotals(job, /*with_ranges=*/true),
                                  FieldLines(MemoryFields(job)) + FieldLines(BalanceFields(job)) +
                                      FieldLines(BasisFields(job)),
                                  FormatJobGpus(job), FormatSteps(job), Footnotes(lines)}) {
    if (!part.empty()) absl::StrAppend(&text, "\n", part);
  }
  return text;
}

}  // namespace

std::string FormatTotals(const v1::JobRecord& job, bool with_ranges) {
  const std::vector<FigureLine> lines = FigureLines(job);
  if (!HasAnyFigure(lines)) return "";
  std::vector<Row> rows{{"", "Total ", "Rate ", ""}};
  for (const FigureLine& line : lines) {
    if (line.rate_unit == nullptr) continue;
    rows.push_back({line.name, line.Total(), line.Rate(), with_ranges ? line.Bounds() : ""});
    std::string& heading = rows.front().back();
    if (!rows.back().back().empty() && heading != "Range ")
      heading = HasRange(*line.figure) ? "Range " : "At most ";
  }
  for (Row& row : rows | std::views::drop(1)) {
    if (rows.front().back() == "Range " && !row.back().empty() &&
        !absl::StrContains(row.back(), " to "))
      row.back().insert(0, "at most ");
  }
  return FormatTable(rows, 1);
}

std::string FormatJob(const v1::JobRecord& job) {
  std::string text = FormatComponent(job);
  for (const v1::JobRecord& component : job.het_components())
    absl::StrAppend(&text, "\n", FormatComponent(component));
  return text;
}

}  // namespace rooflined::ctl

#include "clients/rooflinectl/compare/table.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "clients/rooflinectl/amounts.h"
#include "clients/rooflinectl/analysis/assessment.h"
#include "clients/rooflinectl/compare/comparison.h"
#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/table.h"

namespace rooflined::ctl {
namespace {

// As many as fit 80 columns.
constexpr std::size_t kRunsInBlock = 6;

// Texts in the order of their coming, each with the runs that it is true of.
class Grouped {
 public:
  void Add(const std::string& text, int run) { GroupOf(groups_, text).push_back(run + 1); }

  std::vector<std::string> Lines(const char* ending = "") const {
    std::vector<std::string> lines;
    lines.reserve(groups_.size());
    for (const auto& [text, runs] : groups_) {
      lines.push_back(absl::StrCat(text, runs.size() == 1 ? " (run " : " (runs ",
                                   absl::StrJoin(runs, ", "), ")", ending));
    }
    return lines;
  }

 private:
  std::vector<std::pair<std::string, std::vector<int>>> groups_;
};

std::string Cell(const ComparedFigure& kind, const v1::Figure& figure) {
  if (!figure.has_value()) return "- ";
  const double number = figure.value() * kind.scale;
  return Marked(figure, *kind.unit == '\0' ? Significant(number) : Amount(number, kind.unit));
}

std::string Block(const std::vector<ComparedRow>& all, std::size_t from, std::size_t to) {
  std::vector<Row> rows{{""}};
  for (std::size_t run = from; run < to; ++run)
    rows[0].push_back(absl::StrCat("Run ", run + 1, " "));
  for (const ComparedRow& row : all) {
    Row values{row.label};
    Row ratios{""};
    for (std::size_t run = from; run < to; ++run) {
      const auto& [value, ratio] = row.cells[run];
      // A verdict is too wide for one line.
      const std::size_t cut = value.find("-bound");
      values.push_back(cut == std::string::npos ? value : value.substr(0, cut) + "- ");
      ratios.push_back(cut != std::string::npos ? "bound " : ratio.empty() ? "" : ratio + " ");
    }
    rows.push_back(std::move(values));
    if (!absl::StrJoin(ratios, "").empty()) rows.push_back(std::move(ratios));
  }
  return FormatTable(rows, 1);
}

}  // namespace

std::vector<ComparedRow> RowsOf(const v1::CompareReport& report) {
  std::vector<ComparedRow> rows;
  for (const ComparedFigure& kind : kComparedFigures) {
    ComparedRow& row = rows.emplace_back(ComparedRow{kind.label});
    for (const v1::ComparedRun& run : report.runs()) {
      const auto ratio = run.against_first().find(kind.field);
      const bool has_ratio = !row.cells.empty() && ratio != run.against_first().end();
      row.cells.emplace_back(Cell(kind, (run.*kind.get)()),
                             has_ratio ? Significant(ratio->second) + "x" : "");
    }
  }
  if (std::ranges::any_of(report.runs(), &v1::ComparedRun::verdict)) {
    ComparedRow& row = rows.emplace_back(ComparedRow{"Verdict"});
    for (const v1::ComparedRun& run : report.runs()) {
      const std::string word = VerdictWord(run.verdict());
      row.cells.emplace_back((word.empty() ? "-" : word) + " ", "");
    }
  }
  return rows;
}

std::vector<std::string> NotesOf(const v1::CompareReport& report) {
  Grouped notes;
  for (const ComparedFigure& kind : kComparedFigures) {
    for (int i = 0; i < report.runs_size(); ++i) {
      const v1::Figure& figure = (report.runs(i).*kind.get)();
      const std::string reason = Printable(figure.reason());
      if (figure.method() > v1::METHOD_EXACT)
        notes.Add(absl::StrCat("~ ", kind.label, ": ", MethodWord(figure)), i);
      if (!figure.has_value()) {
        notes.Add(absl::StrCat("- ", kind.label, ": no value, because ", reason), i);
      } else if (IsPartial(figure)) {
        notes.Add(absl::StrCat("* ", kind.label, ": only ", Percent(figure.coverage()),
                               " covered, because ", reason),
                  i);
      }
    }
  }
  std::vector<std::string> lines = notes.Lines(".");
  Grouped own;
  for (int i = 0; i < report.runs_size(); ++i) {
    for (const std::string& note : report.runs(i).notes()) own.Add("! " + note, i);
  }
  std::ranges::copy(own.Lines(), std::back_inserter(lines));
  return lines;
}

std::vector<std::string> Describe(const v1::SettingDifference& difference) {
  Grouped values;
  for (int i = 0; i < difference.values_size(); ++i)
    values.Add(difference.values(i).empty() ? "not known" : difference.values(i), i);
  return values.Lines();
}

std::string FormatComparison(const v1::CompareReport& report) {
  std::string text =
      std::ranges::any_of(report.runs(), &v1::ComparedRun::simulated) ? kSimulatedNotice : "";
  int number = 0;
  for (const v1::ComparedRun& run : report.runs())
    text += Wrap(absl::StrFormat("Run %-3d", ++number), TitleOf(run));

  const std::vector<ComparedRow> rows = RowsOf(report);
  const std::size_t runs = report.runs_size();
  for (std::size_t from = 0; from < runs; from += kRunsInBlock)
    absl::StrAppend(&text, "\n", Block(rows, from, std::min(from + kRunsInBlock, runs)));

  text += report.differences().empty() ? "\n" + Wrap("", kNoDifferences)
                                       : "\nDifferences in the setting:\n";
  for (const v1::SettingDifference& difference : report.differences()) {
    std::string label = difference.label();
    for (const std::string& line : Describe(difference))
      text += Wrap(absl::StrFormat("  %-13s", std::exchange(label, "")), line);
  }
  const std::vector<std::string> notes = NotesOf(report);
  if (!notes.empty()) text += "\n";
  for (const std::string& note : notes) text += Wrap(note.substr(0, 2), note.substr(2));
  return text;
}

std::string TitleOf(const v1::ComparedRun& run) {
  return run.description().starts_with(run.name() + " ") ? run.description()
                                                         : run.name() + ": " + run.description();
}

}  // namespace rooflined::ctl

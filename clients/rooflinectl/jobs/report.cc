#include "clients/rooflinectl/jobs/report.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "clients/rooflinectl/jobs/derived.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/table.h"
#include "clients/rooflinectl/text.h"

namespace rooflined::ctl {
namespace {

struct Line {
  const char* name;
  const v1::Figure* figure;
  // Null for a ratio, which has no row in the table.
  const char* unit = nullptr;
  const char* rate_unit = nullptr;
};

std::vector<Line> LinesOf(const v1::JobRecord& job) {
  std::vector<Line> lines{{"Compute", &job.flops(), "FLOP", "FLOP/s"}};
  if (job.has_memory_combined_bytes()) {
    lines.push_back({"Memory traffic", &job.memory_combined_bytes(), "B", "B/s"});
  } else {
    lines.push_back({"Memory reads", &job.memory_read_bytes(), "B", "B/s"});
    lines.push_back({"Memory writes", &job.memory_write_bytes(), "B", "B/s"});
  }
  lines.push_back({"CPU energy", &job.energy_joules(), "J", "W"});
  if (job.has_dram_energy_joules())
    lines.push_back({"DRAM energy", &job.dram_energy_joules(), "J", "W"});
  lines.push_back({"CPU time", &job.cpu_active_seconds(), "s", "CPUs"});
  if (job.flops_per_byte().has_value()) lines.push_back({"Intensity", &job.flops_per_byte()});
  if (job.vector_share().has_value()) lines.push_back({"Vector share", &job.vector_share()});
  return lines;
}

std::string Outcome(const v1::JobRecord& job, bool at_end_of_script) {
  const std::string elapsed = Elapsed(job.elapsed_seconds());
  if (at_end_of_script) return "The script ended after " + elapsed;
  if (job.state() == v1::JOB_STATE_RUNNING) return "Running for " + elapsed;
  if (job.state() == v1::JOB_STATE_SUSPENDED) return "Suspended, and begun " + elapsed + " ago";
  if (job.ending() == v1::JOB_ENDING_UNSEEN) {
    return "Ended while rooflined was not running, after at least " + elapsed;
  }
  if (job.exit_signal() != 0)
    return absl::StrCat("Ended by signal ", job.exit_signal(), " after ", elapsed);
  if (job.ending() == v1::JOB_ENDING_VANISHED && job.elapsed_seconds() == 0) {
    return "Begun by a Prolog, and not seen since";
  }
  // Slurm also tells the Epilog 0 for a job that was cancelled or requeued.
  if (job.exit_code() == 0) return "Ended after " + elapsed;
  return absl::StrCat("Ended with exit code ", job.exit_code(), " after ", elapsed);
}

std::string Heading(const v1::JobRecord& job, bool at_end_of_script) {
  const v1::JobDetails& details = job.details();
  std::string text = absl::StrCat(
      at_end_of_script ? "rooflined: job " : "Job ", job.job_id(),
      job.run() > 1 ? absl::StrCat(", run ", job.run(), ",") : "", " on ",
      Printable(details.node_name().empty() ? job.hostname() : details.node_name()),
      details.node_count() > 1 ? absl::StrCat(" (this node only, 1 of ", details.node_count(), ")")
                               : "",
      "\n", job.simulated() ? kSimulatedNotice : "");

  std::string story = Outcome(job, at_end_of_script);
  if (job.suspended_seconds() > 0)
    absl::StrAppend(&story, " (suspended for ", Elapsed(job.suspended_seconds()), ")");
  if (job.cores() > 0) {
    absl::StrAppend(&story, ", on ", job.cores(), job.cores() == 1 ? " core (" : " cores (",
                    job.cpus().find_first_of(",-") == std::string::npos ? "CPU " : "CPUs ",
                    job.cpus(), ")");
  }
  text += Wrap("", story + ".");
  if (at_end_of_script) return text;
  if (!OwnerOf(job).empty()) text += Wrap("User:    ", OwnerOf(job));
  if (!details.account().empty()) text += Wrap("Account: ", Printable(details.account()));
  if (!details.comment().empty()) text += Wrap("Comment: ", Printable(details.comment()));
  return text;
}

Row RowOf(const Line& line) {
  const v1::Figure& figure = *line.figure;
  const bool is_time = absl::string_view(line.unit) == "s";
  const auto amount = [&](double value) {
    return is_time ? Elapsed(value) : WithPrefix(value, line.unit);
  };
  Row row{line.name, "- ", "- ", ""};
  if (figure.has_value()) row[1] = Marked(figure, amount(figure.value()));
  if (const auto rate = RateOf(figure)) {
    row[2] = Marked(
        figure, is_time ? absl::StrFormat("%.1f CPUs", *rate) : WithPrefix(*rate, line.rate_unit));
  }
  if (figure.has_upper_bound()) {
    row[3] = amount(figure.upper_bound()) + (IsPartial(figure.upper_bound_coverage()) ? "*" : " ");
  }
  return row;
}

std::string Totals(const std::vector<Line>& lines) {
  std::vector<Row> rows{{"", "Total ", "Rate ", ""}};
  for (const Line& line : lines) {
    if (line.unit == nullptr) continue;
    rows.push_back(RowOf(line));
    if (line.figure->has_upper_bound()) rows.front().back() = "At most ";
  }
  return FormatTable(rows, 1);
}

std::string Particulars(const v1::JobRecord& job) {
  std::string text;
  const auto add = [&](const char* name, const std::string& words) {
    text += Wrap(absl::StrFormat("%-15s", name), words);
  };
  const auto percent = [](double share) { return absl::StrFormat("%.0f%%", share * 100); };
  const auto flops = [](double rate) { return WithPrefix(rate, "FLOP/s"); };
  const auto range = [&](const v1::Spread& spread, const auto& format) {
    return job.cores() > 1 ? absl::StrCat(" on average, from ", format(spread.least()), " to ",
                                          format(spread.greatest()))
                           : "";
  };

  const v1::Peaks& peaks = job.peaks();
  if (const auto rate = RateOf(job.flops()); rate && peaks.has_double_flops_per_second()) {
    add("Share of peak",
        absl::StrFormat("%s of its cores' %s (double, at %.2f GHz)",
                        Marked(job.flops(), percent(*rate / peaks.double_flops_per_second())),
                        flops(peaks.double_flops_per_second()), peaks.clock_hertz() / 1e9));
  }
  if (const v1::Figure& ratio = job.flops_per_byte(); ratio.has_value()) {
    add("Intensity", Marked(ratio, WithPrefix(ratio.value(), "FLOP/byte")));
  }
  if (const v1::Figure& share = job.vector_share(); share.has_value()) {
    add("Vector share", Marked(share, percent(share.value())) + " of the floating-point micro-ops");
  }
  if (job.has_core_activity()) {
    add("Core activity", Marked(job.cpu_active_seconds(), percent(job.core_activity().mean())) +
                             range(job.core_activity(), percent));
  }
  if (job.has_core_flops_per_second() && job.cores() > 1) {
    add("Core compute", Marked(job.flops(), flops(job.core_flops_per_second().mean())) +
                            range(job.core_flops_per_second(), flops));
  }
  return text;
}

// Each begins with its mark.
std::vector<std::string> NotesOn(const Line& line) {
  const v1::Figure& figure = *line.figure;
  std::vector<std::string> notes;
  const auto percent = [](double share) {
    return static_cast<int>(std::min(std::round(share * 100), 99.0));
  };
  if (figure.method() == v1::METHOD_SCALED) notes.emplace_back("~ scaled up from part of the time");
  if (figure.method() == v1::METHOD_ESTIMATED) {
    notes.emplace_back(
        "~ estimated. The node's traffic is divided among its jobs by what their cores fetched "
        "from "
        "DRAM, so writes are the less certain");
  }
  if (!figure.has_value()) {
    notes.push_back("- no value, because " + Printable(figure.reason()));
  } else if (IsPartial(figure)) {
    notes.push_back(absl::StrCat("* only ", percent(figure.coverage()), "% covered, because ",
                                 Printable(figure.reason())));
  }
  if (figure.has_upper_bound() && IsPartial(figure.upper_bound_coverage()) &&
      (!figure.has_value() || figure.upper_bound_coverage() > figure.coverage() + 0.005)) {
    notes.push_back(
        absl::StrCat("* the bound covers only ", percent(figure.upper_bound_coverage()), "%"));
  }
  return notes;
}

// Figures with the same note share it.
std::string Footnotes(const std::vector<Line>& lines) {
  std::vector<std::pair<std::string, std::vector<const char*>>> notes;
  for (const Line& line : lines) {
    for (const std::string& note : NotesOn(line)) {
      auto known = std::ranges::find(notes, note, [](const auto& each) { return each.first; });
      if (known == notes.end()) known = notes.insert(known, {note, {}});
      known->second.push_back(line.name);
    }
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
  const std::vector<Line> lines = LinesOf(job);
  const bool has_any = std::ranges::any_of(lines, [](const Line& line) {
    return line.figure->has_value() || line.figure->has_upper_bound();
  });
  if (!has_any)
    return text +
           Wrap("", "Nothing was measured, because " + Printable(job.flops().reason()) + ".");
  for (const std::string& part : {Totals(lines), Particulars(job), Footnotes(lines)}) {
    if (!part.empty()) absl::StrAppend(&text, "\n", part);
  }
  return text;
}

}  // namespace rooflined::ctl

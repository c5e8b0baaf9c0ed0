#include "clients/rooflinectl/top/frame.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "clients/rooflinectl/amounts.h"
#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/status.h"
#include "clients/rooflinectl/table.h"
#include "daemon/store/timestamp.h"

namespace rooflined::ctl {
namespace {

using Lines = std::vector<FrameLine>;

constexpr std::size_t kChannelLead = 8, kChannelWidth = 6;
constexpr std::size_t kLongestOwner = 14;

// The first `headings` of them are in that style.
Lines Split(const std::string& text, std::size_t headings = 0,
            FrameLine::Style style = FrameLine::kHeading) {
  Lines lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
    lines.push_back({std::string(line), lines.size() < headings ? style : FrameLine::kPlain});
  return lines;
}

Lines Channels(const v1::StatusReport& status, std::size_t columns) {
  const std::size_t in_line = std::max(columns, kChannelLead + kChannelWidth) - kChannelLead;
  Lines lines{{"Channels, in GB/s of reads and writes", FrameLine::kHeading}};
  for (const v1::SocketStatus& socket : status.sockets()) {
    lines.push_back({absl::StrFormat("Socket %d", socket.socket())});
    if (socket.channels().empty()) lines.back().text += "     -";
    for (const v1::ChannelStatus& channel : socket.channels()) {
      if (lines.back().text.size() + kChannelWidth > kChannelLead + in_line)
        lines.push_back({std::string(kChannelLead, ' ')});
      absl::StrAppendFormat(&lines.back().text, "%*s", static_cast<int>(kChannelWidth),
                            Cell(channel.memory_combined_bytes_per_second(), 1e-9));
    }
  }
  return lines;
}

Lines Jobs(const v1::TopReport& report) {
  if (report.jobs().empty()) return {{"No jobs that you may see"}};
  std::vector<Row> rows{
      {"Job", "User", "State", "Elapsed", "Cores", "Active ", "GFLOP/s ", "GB/s "}};
  for (const v1::JobStatus& job : report.jobs()) {
    rows.push_back({job.job_id(), job.owner().substr(0, kLongestOwner),
                    job.state() == v1::JOB_STATE_SUSPENDED ? "suspended" : "running",
                    Elapsed(job.elapsed_seconds()),
                    job.cores() > 0 ? absl::StrCat(job.cores()) : "-", Cell(job.active_cpus(), 1),
                    Cell(job.flops_per_second(), 1e-9),
                    Cell(job.memory_combined_bytes_per_second(), 1e-9)});
  }
  return Split(FormatTable(rows, 3), 1);
}

Lines Sessions(const v1::TopReport& report) {
  Lines lines{{"Sessions and loans", FrameLine::kHeading}};
  for (const v1::Loan& loan : report.status().loans())
    lines.push_back({"Lent: " + DescribeLoan(loan, report.status())});
  for (const v1::Session& session : report.sessions()) {
    lines.push_back({Printable(
        absl::StrCat("Session of uid ", session.uid(),
                     session.job_id().empty() ? "" : ", job " + session.job_id(), " on CPU ",
                     session.cpus(), ": ", absl::StrJoin(session.events(), ", ")))});
  }
  return lines.size() > 1 ? lines : Lines{{"No sessions that you may see, and no loans"}};
}

void Shorten(Lines& part, std::size_t size) {
  if (part.size() <= size) return;
  part[size - 1] = {absl::StrCat("... and ", part.size() - size + 1, " more lines")};
  part.resize(size);
}

Lines Body(const v1::TopReport& report, std::size_t columns, std::size_t rows) {
  const v1::StatusReport& status = report.status();
  Lines lines =
      Split(NodeHeading(status.node()), status.node().simulated() ? 1 : 0, FrameLine::kWarning);
  std::array parts{Split(FormatSockets(status), 2), Channels(status, columns), Jobs(report),
                   Sessions(report)};
  // The longest list gives way first. Each part has a blank line before it, and the footer one
  // line.
  const auto height = [&] {
    std::size_t sum = lines.size() + 1;
    for (const Lines& part : parts) sum += part.size() + 1;
    return sum;
  };
  std::size_t most = std::ranges::max(parts, {}, &Lines::size).size();
  const auto whole = parts;
  while (height() > rows && --most >= 3) {
    parts = whole;
    for (std::size_t i = 1; i < parts.size(); ++i) Shorten(parts[i], most);
  }
  const bool has_room = height() <= rows;
  for (const Lines& part : parts) {
    if (has_room) lines.emplace_back();
    lines.insert(lines.end(), part.begin(), part.end());
  }
  lines.push_back(
      {absl::FormatTime("%H:%M:%S", FromTimestamp(status.time()), absl::LocalTimeZone()) +
       "  ~ estimated or scaled  * partly covered  - no value" +
       (rows == SIZE_MAX ? "" : "  q quits")});
  return lines;
}

}  // namespace

Lines LayOut(const absl::StatusOr<v1::TopReport>& report, std::size_t columns, std::size_t rows) {
  Lines lines = report.ok()
                    ? Body(*report, columns, rows)
                    : Split(Wrap("", absl::StrCat("Waiting: ", report.status().message(), ".")),
                            SIZE_MAX, FrameLine::kWarning);
  lines.resize(std::min(lines.size(), rows));
  for (FrameLine& line : lines) {
    absl::StripTrailingAsciiWhitespace(&line.text);
    std::ranges::replace_if(line.text, [](char c) { return !absl::ascii_isprint(c); }, '?');
    // A number that is cut short must not pass for a whole one.
    if (line.text.size() > columns) {
      line.text.resize(std::max<std::size_t>(columns, 1) - 1);
      line.text = line.text.substr(0, line.text.rfind(' ') + 1) + ">";
    }
  }
  return lines;
}

}  // namespace rooflined::ctl

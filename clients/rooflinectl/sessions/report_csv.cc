#include <absl/strings/str_join.h>

#include "clients/rooflinectl/escaping.h"
#include "clients/rooflinectl/output.h"
#include "clients/rooflinectl/sessions/report.h"

namespace rooflined::ctl {

// Programs read the columns by position too, so new ones go at the end.
std::string FormatSessionCsv(const v1::SessionReport& report, bool first) {
  std::string text = first ? "start_seconds,elapsed_seconds,total,name,socket,channel,cpu,value,"
                             "unit,method,coverage,reason,hostname,simulated\n"
                           : "";
  for (const auto* list : {&report.metrics(), &report.node_metrics(), &report.cpu_metrics()}) {
    for (const v1::MetricValue& metric : *list) {
      const v1::Figure& figure = metric.figure();
      const std::vector<std::string> cells{CsvNumber(true, report.start_seconds()),
                                           CsvNumber(true, report.elapsed_seconds()),
                                           report.total() ? "true" : "false",
                                           CsvText(metric.name()),
                                           CsvNumber(metric.has_socket(), metric.socket()),
                                           CsvNumber(metric.has_channel(), metric.channel()),
                                           CsvNumber(metric.has_cpu(), metric.cpu()),
                                           CsvNumber(figure.has_value(), figure.value()),
                                           CsvText(metric.unit()),
                                           MethodWord(figure),
                                           CsvNumber(true, figure.coverage()),
                                           CsvText(figure.reason()),
                                           CsvText(report.node().hostname()),
                                           report.node().simulated() ? "true" : "false"};
      text += absl::StrJoin(cells, ",") + "\n";
    }
  }
  return text;
}

}  // namespace rooflined::ctl

rooflined_library(host
  SOURCES
    affinity.cc cpu_list.cc file_descriptor.cc host.cc linux_host.cc linux_perf.cc log.cc
    msr_watch.cc system_error.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::span absl::time
  # Debian's compiled spdlog needs a libstdc++ that RHEL 9 lacks.
  PRIVATE spdlog::spdlog_header_only Threads::Threads)

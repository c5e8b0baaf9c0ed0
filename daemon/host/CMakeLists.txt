rooflined_library(host
  SOURCES
    affinity.cc cpu_list.cc file_descriptor.cc host.cc linux_host.cc linux_perf.cc log.cc
    msr_watch.cc system_error.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::span absl::time
  PRIVATE spdlog::spdlog Threads::Threads)

rooflined_library(counters
  SOURCES
    alternating_bank.cc bank.cc fault.cc route.cc
    msr/claims.cc msr/diagnosis.cc msr/msr_route.cc msr/programmed_counters.cc
    msr/running_registers.cc
    perf/diagnosis.cc perf/group.cc perf/perf_bank.cc perf/perf_route.cc perf/pmu.cc
  PUBLIC rooflined_events)

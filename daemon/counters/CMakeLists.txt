rooflined_library(counters
  SOURCES
    bank.cc fault.cc route.cc
    msr/claims.cc msr/diagnosis.cc msr/msr_route.cc msr/programmed_counters.cc
    msr/running_registers.cc
  PUBLIC rooflined_events)

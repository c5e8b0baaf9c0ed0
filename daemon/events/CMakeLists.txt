rooflined_library(events
  SOURCES catalogue.cc event.cc planner.cc
  PUBLIC rooflined_machine)

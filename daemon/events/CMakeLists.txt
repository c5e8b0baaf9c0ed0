rooflined_library(events
  SOURCES catalogue.cc countable.cc event.cc named_events.cc planner.cc sharing.cc
  PUBLIC rooflined_machine)

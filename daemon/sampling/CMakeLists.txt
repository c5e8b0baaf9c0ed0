rooflined_library(sampling
  SOURCES banks.cc fault_log.cc sampler.cc schedule.cc settings.cc socket_tally.cc sweeper.cc
  PUBLIC rooflined_counters absl::int128 Threads::Threads)

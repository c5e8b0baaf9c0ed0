rooflined_library(machine
  SOURCES kernel_settings.cc machine.cc processor.cc
  PUBLIC rooflined_host)

rooflined_library(machine
  SOURCES kernel_settings.cc machine.cc processor.cc setting.cc
  PUBLIC rooflined_host)

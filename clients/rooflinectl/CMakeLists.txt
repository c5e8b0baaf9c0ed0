rooflined_library(ctl
  SOURCES
    daemon_client.cc doctor.cc doctor_text.cc dry_run_host.cc output.cc status.cc status_text.cc
    table.cc commands.cc
  PUBLIC rooflined_to_proto
  PRIVATE rooflined_stubs)

add_executable(rooflinectl main.cc)
target_link_libraries(rooflinectl PRIVATE rooflined_ctl rooflined_config CLI11::CLI11)

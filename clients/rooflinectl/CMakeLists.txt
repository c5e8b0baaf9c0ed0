rooflined_library(ctl
  SOURCES
    commands.cc daemon_client.cc doctor.cc doctor_text.cc dry_run_host.cc output.cc status.cc
    status_text.cc table.cc window.cc
    selftest/checks.cc selftest/kernels.cc selftest/selftest.cc selftest/selftest_text.cc
    selftest/surroundings.cc selftest/workload.cc
  PUBLIC rooflined_to_proto
  PRIVATE rooflined_config rooflined_stubs)

add_executable(rooflinectl main.cc)
target_link_libraries(rooflinectl PRIVATE rooflined_ctl rooflined_config CLI11::CLI11)

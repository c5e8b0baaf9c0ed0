rooflined_library(ctl
  SOURCES
    commands.cc daemon_client.cc doctor.cc doctor_text.cc dry_run_host.cc output.cc status.cc
    status_text.cc table.cc text.cc window.cc
    jobs/csv.cc jobs/hooks.cc jobs/list.cc jobs/derived.cc jobs/queries.cc jobs/report.cc
    jobs/slurm_environment.cc
    selftest/checks.cc selftest/kernels.cc selftest/selftest.cc selftest/selftest_text.cc
    selftest/surroundings.cc selftest/workload.cc
  PUBLIC rooflined_to_proto
  PRIVATE rooflined_config rooflined_stubs utf8cpp)

add_executable(rooflinectl main.cc)
target_link_libraries(rooflinectl PRIVATE rooflined_ctl rooflined_config CLI11::CLI11)

# The shipped groups are part of the program, so that it needs no files beside it.
file(GLOB group_files CONFIGURE_DEPENDS ../groups/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${group_files})
foreach(file IN LISTS group_files)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND shipped_groups "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_groups.inc CONTENT "@shipped_groups@" @ONLY)

rooflined_library(ctl
  SOURCES
    commands.cc daemon_client.cc doctor.cc doctor_text.cc dry_run_host.cc output.cc status.cc
    status_text.cc table.cc text.cc window.cc
    jobs/csv.cc jobs/hooks.cc jobs/list.cc jobs/derived.cc jobs/queries.cc jobs/report.cc
    jobs/slurm_environment.cc
    selftest/checks.cc selftest/kernels.cc selftest/selftest.cc selftest/selftest_text.cc
    selftest/surroundings.cc selftest/workload.cc
    sessions/event_syntax.cc sessions/events.cc sessions/formula.cc sessions/group.cc
    sessions/lend.cc sessions/measure.cc sessions/pfm.cc sessions/printer.cc sessions/process.cc
    sessions/recipe.cc sessions/recorder.cc sessions/report_csv.cc sessions/report_text.cc
    sessions/surroundings.cc sessions/tally.cc
  PUBLIC rooflined_to_proto
  PRIVATE rooflined_config rooflined_stubs muparser::muparser ${PFM_LIBRARY} utf8cpp)
target_include_directories(rooflined_ctl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(rooflinectl main.cc)
target_link_libraries(rooflinectl PRIVATE rooflined_ctl rooflined_config CLI11::CLI11)

# The shipped groups and the pages' style are part of the program, so that it needs no files.
file(GLOB group_files CONFIGURE_DEPENDS ../groups/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${group_files} pages/style.css)
foreach(file IN LISTS group_files)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND shipped_groups "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_groups.inc CONTENT "@shipped_groups@" @ONLY)
file(READ pages/style.css style)
file(CONFIGURE OUTPUT style.inc CONTENT "R\"css(@style@)css\"" @ONLY)

rooflined_library(ctl
  SOURCES
    amounts.cc commands.cc daemon_client.cc doctor.cc doctor_text.cc dry_run_host.cc escaping.cc
    json.cc line_protocol.cc options.cc output.cc snapshots.cc status.cc status_text.cc table.cc
    window.cc
    analysis/assessment.cc analysis/phases.cc analysis/roof.cc analysis/rules.cc
    cluster/archive.cc cluster/archive_hook.cc cluster/cluster_client.cc cluster/combine.cc
    cluster/figure_sum.cc cluster/hostlist.cc cluster/roll_call.cc cluster/timeline_sum.cc
    compare/comparison.cc compare/contender.cc compare/table.cc
    jobs/csv.cc jobs/derived.cc jobs/facts.cc jobs/finder.cc jobs/hooks.cc jobs/list.cc
    jobs/queries.cc jobs/report.cc jobs/slurm_environment.cc
    pages/chart.cc pages/comparison_page.cc pages/html.cc pages/job_page.cc pages/roofline.cc
    pages/timelines.cc
    selftest/checks.cc selftest/kernels.cc selftest/selftest.cc selftest/selftest_text.cc
    selftest/surroundings.cc selftest/workload.cc
    sessions/event_syntax.cc sessions/events.cc sessions/formula.cc sessions/group.cc
    sessions/lend.cc sessions/measure.cc sessions/pfm.cc sessions/printer.cc sessions/process.cc
    sessions/recipe.cc sessions/recorder.cc sessions/report_csv.cc sessions/report_text.cc
    sessions/surroundings.cc sessions/tally.cc
    top/frame.cc top/terminal.cc top/top.cc top/watcher.cc
    topology/survey.cc topology/topology.cc topology/topology_text.cc
  PUBLIC rooflined_to_proto
  PRIVATE
    rooflined_config rooflined_credential rooflined_stubs muparser::muparser ${PFM_LIBRARY}
    PkgConfig::hwloc PkgConfig::libacl PkgConfig::ncurses utf8cpp)
target_include_directories(rooflined_ctl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(rooflinectl main.cc)
target_link_libraries(rooflinectl PRIVATE rooflined_ctl rooflined_config CLI11::CLI11)

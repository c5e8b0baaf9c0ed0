add_custom_target(benchmarks DEPENDS fuse_node rooflinectl rooflined rooflined-sim)

foreach(name fixed_work own_work selftest_kernels stand_in visits)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cc)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(benchmarks ${name})
endforeach()

target_link_libraries(fixed_work PRIVATE rooflined_settings)
target_link_libraries(own_work PRIVATE rooflined_jobs rooflined_sim)
target_link_libraries(selftest_kernels PRIVATE rooflined_ctl)
target_link_libraries(stand_in PRIVATE rooflined_app rooflined_sim)
target_link_libraries(visits PRIVATE rooflined_counters Threads::Threads)

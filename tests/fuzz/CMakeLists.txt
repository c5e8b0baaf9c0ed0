set(thread_counters ${PROJECT_SOURCE_DIR}/clients/marker/thread_counters.cc)
add_executable(fuzz EXCLUDE_FROM_ALL
  main.cc node_files.cc parsers.cc region_files.cc rpc.cc user_files.cc ${thread_counters})
# region_files.cc defines the function that takes the place of the marker library's system call.
set_source_files_properties(${thread_counters} PROPERTIES COMPILE_DEFINITIONS syscall=OpenRandomEvent)
target_link_libraries(fuzz PRIVATE daemon_app clients_rooflinectl daemon_sim rooflined_stubs)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

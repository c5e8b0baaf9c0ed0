add_executable(fuzz EXCLUDE_FROM_ALL main.cc parsers.cc rpc.cc)
target_link_libraries(fuzz PRIVATE rooflined_app rooflined_ctl rooflined_sim rooflined_stubs)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

rooflined_library(store
  SOURCES job_store.cc run_table.cc sqlite.cc store_file.cc stored_run.cc
  PUBLIC rooflined_host rooflined_messages Threads::Threads
  PRIVATE SQLite::SQLite3)

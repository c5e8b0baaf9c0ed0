rooflined_library(sessions
  SOURCES desk.cc grant.cc loan_file.cc rights.cc session.cc
  PUBLIC rooflined_jobs)

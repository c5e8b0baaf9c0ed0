rooflined_library(metrics
  SOURCES address.cc exposition.cc job_series.cc metrics_server.cc page.cc session_series.cc
  PUBLIC rooflined_sessions
  PRIVATE prometheus-cpp::core civetweb::civetweb)

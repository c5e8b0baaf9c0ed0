rooflined_library(metrics
  SOURCES address.cc exposition.cc job_series.cc metrics_server.cc page.cc
  PUBLIC rooflined_jobs
  PRIVATE prometheus-cpp::core civetweb::civetweb)

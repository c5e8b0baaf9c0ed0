rooflined_library(metrics
  SOURCES address.cc exposition.cc metrics_server.cc
  PUBLIC rooflined_sampling
  PRIVATE prometheus-cpp::core civetweb::civetweb)

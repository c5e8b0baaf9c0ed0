cmake_minimum_required(VERSION 3.25)
project(rooflined VERSION 0.1.0 LANGUAGES CXX)

option(ROOFLINED_TESTS "Build the tests" OFF)
option(ROOFLINED_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

find_package(Threads REQUIRED)
find_package(Protobuf REQUIRED)
foreach(package absl gRPC prometheus-cpp civetweb spdlog CLI11 tomlplusplus)
  find_package(${package} CONFIG REQUIRED)
endforeach()

include(cmake/Targets.cmake)

# A library may use only those that come before it.
add_subdirectory(proto)
add_subdirectory(daemon/host)
add_subdirectory(daemon/machine)
add_subdirectory(daemon/events)
add_subdirectory(daemon/counters)
add_subdirectory(daemon/sampling)
add_subdirectory(daemon/metrics)
add_subdirectory(daemon/rpc)
add_subdirectory(daemon/app)
add_subdirectory(daemon/sim)
add_subdirectory(clients/rooflinectl)

if(ROOFLINED_TESTS)
  add_subdirectory(tests)
endif()

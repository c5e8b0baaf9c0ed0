rooflined_library(config
  SOURCES config.cc toml_reader.cc values.cc
  PUBLIC rooflined_metrics
  PRIVATE tomlplusplus::tomlplusplus)

rooflined_library(app
  SOURCES command_line.cc daemon.cc instance_lock.cc service.cc systemd.cc
  PUBLIC rooflined_config
  PRIVATE rooflined_rpc CLI11::CLI11 PkgConfig::libsystemd)

add_executable(rooflined main.cc)
target_link_libraries(rooflined PRIVATE rooflined_app)

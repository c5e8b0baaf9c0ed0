# Compiler settings for the code that we wrote. Generated code does without them.
add_library(rooflined_settings INTERFACE)
target_include_directories(rooflined_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(rooflined_settings INTERFACE
  _GLIBCXX_ASSERTIONS ROOFLINED_VERSION="${PROJECT_VERSION}")
target_compile_options(rooflined_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
  -Wno-missing-field-initializers -fstack-protector-strong
  $<$<BOOL:${ROOFLINED_WERROR}>:-Werror>)

# rooflined_precompile(TARGET [HEADER...]) adds those that nearly every file includes.
function(rooflined_precompile target)
  if(ROOFLINED_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE
      <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
      <absl/strings/str_join.h> <absl/strings/str_split.h> <absl/time/time.h> <algorithm>
      <condition_variable> <functional> <google/protobuf/map_field.h>
      <google/protobuf/timestamp.pb.h> <map> <set> <thread> ${ARGN})
  endif()
endfunction()

# rooflined_library(NAME SOURCES ... PUBLIC ... PRIVATE ...) makes the folder's library,
# rooflined_NAME. CMake would accept a cycle of static libraries, so this refuses any link to, or
# include from, a folder that the top CMakeLists.txt has not reached yet.
function(rooflined_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(rooflined_${name} STATIC ${arg_SOURCES})
  target_link_libraries(rooflined_${name}
    PUBLIC rooflined_settings ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  list(LENGTH arg_SOURCES sources)
  if(sources GREATER 4)
    rooflined_precompile(rooflined_${name})
  endif()

  set(used ${arg_PUBLIC} ${arg_PRIVATE})
  list(FILTER used INCLUDE REGEX "^rooflined_")
  file(GLOB_RECURSE files *.h *.cc)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"daemon/")
    list(TRANSFORM includes REPLACE "^#include \"daemon/([a-z]+)/.*" "rooflined_\\1")
    list(APPEND used ${includes})
  endforeach()
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  list(REMOVE_ITEM used rooflined_${folder})
  foreach(library IN LISTS used)
    if(NOT TARGET ${library})
      message(FATAL_ERROR "rooflined_${name} uses ${library}, which comes after it")
    endif()
  endforeach()
endfunction()

# Compiler settings for the code that we wrote. Generated code does without them.
add_library(rooflined_settings INTERFACE)
target_include_directories(rooflined_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(rooflined_settings INTERFACE
  _GLIBCXX_ASSERTIONS ROOFLINED_VERSION="${PROJECT_VERSION}")
target_compile_options(rooflined_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
  -Wno-missing-field-initializers -fstack-protector-strong
  $<$<BOOL:${ROOFLINED_WERROR}>:-Werror>)

# With CMAKE_UNITY_BUILD, each folder's sources are compiled as one. Most of a compiler's or a
# linter's time goes into the libraries' headers, which it then reads once.
function(rooflined_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# rooflined_library(NAME SOURCES ... PUBLIC ... PRIVATE ...) makes the folder's library,
# rooflined_NAME. CMake would accept a cycle of static libraries, so this refuses any link to, or
# include from, a folder that the top CMakeLists.txt has not reached yet.
function(rooflined_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(rooflined_${name} STATIC ${arg_SOURCES})
  target_link_libraries(rooflined_${name}
    PUBLIC rooflined_settings ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  rooflined_group_by_folder(rooflined_${name})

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

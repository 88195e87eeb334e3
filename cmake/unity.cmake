# With CMAKE_UNITY_BUILD, compiles the sources of each directory as one file, which parses the large
# headers once. Highway includes a *_simd.cpp once for each target, so those stay alone.
function(suitei_group_by_directory target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(base ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "_simd\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${base}")
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(RELATIVE_PATH directory BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${directory}" group)
    set_source_files_properties("${source}" TARGET_DIRECTORY ${target}
                                PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Parsing the standard headers is a third of the time of a unit. A build file by file goes without
# this, so that it shows any missing include.
function(suitei_precompile_headers target)
  if(NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <cmath>
    <condition_variable> <deque> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional>
    <ranges> <set> <span> <string> <string_view> <thread> <variant> <vector> <fmt/core.h>)
endfunction()

# GCC takes a source that a unity file includes for a header. And collecting its garbage less often
# saves a tenth of its time, for about 100 MB.
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-subobject-linkage --param=ggc-min-heapsize=400000)
endif()

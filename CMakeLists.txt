cmake_minimum_required(VERSION 3.25)
set(CMAKE_USER_MAKE_RULES_OVERRIDE_CXX "${CMAKE_CURRENT_LIST_DIR}/cmake/release_flags.cmake")
project(suitei VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Linear regression and linear-chain CRFs by ML, MAP or full Bayes")

option(SUITEI_TESTS "Build the tests" OFF)
option(SUITEI_PYTHON "Build the Python module" OFF)
option(SUITEI_FETCH "Download the libraries that the system lacks" OFF)
option(SUITEI_FUZZ "Build the fuzzers, with Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

# Double-double arithmetic is exact only if the compiler fuses nothing by itself.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra)
# Clang takes libstdc++ 12's own stable_sort for a use of a deprecated function.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/")
if(SUITEI_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  set_source_files_properties(src/io/text/text_reader.cpp PROPERTIES
                              COMPILE_DEFINITIONS FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()
add_library(suitei STATIC ${library_sources})
add_library(suitei::suitei ALIAS suitei)
target_compile_features(suitei PUBLIC cxx_std_20)
target_include_directories(suitei PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(suitei PRIVATE $<BUILD_INTERFACE:suitei_internals> ${suitei_libraries})
suitei_group_by_directory(suitei)
suitei_precompile_headers(suitei)
# Unoptimised, each SIMD operation is a call, and tests would take hours.
file(GLOB_RECURSE kernel_sources src/*_simd.cpp)
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS -O1
                              SKIP_PRECOMPILE_HEADERS ON)
endif()
set_source_files_properties(src/base/version.cpp PROPERTIES
                            COMPILE_DEFINITIONS SUITEI_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cpp$")
# The Python module holds the commands too; see src/cli/common/package.h.
add_library(suitei_commands OBJECT ${cli_sources})
target_link_libraries(suitei_commands PUBLIC suitei suitei_internals PRIVATE CLI11::CLI11)
suitei_group_by_directory(suitei_commands)
suitei_precompile_headers(suitei_commands)
add_executable(suitei_cli src/cli/main.cpp)
set_target_properties(suitei_cli PROPERTIES OUTPUT_NAME suitei)
target_link_libraries(suitei_cli PRIVATE suitei_commands)

if(SUITEI_PYTHON)
  add_subdirectory(python)
  suitei_group_by_directory(_core)
endif()

if(SUITEI_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(SUITEI_FUZZ OR SUITEI_TESTS)
  add_subdirectory(fuzz)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  include(cmake/shell.cmake)
endif()

# An installed library needs the libraries that it links to be installed too.
if(NOT SKBUILD AND NOT missing_targets)
  include(cmake/install.cmake)
endif()

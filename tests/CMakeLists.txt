# The *_test.cpp files below each top directory become one program, test_DIRECTORY.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC suitei suitei_internals GTest::gmock GTest::gtest_main
                                          rapidcheck)
set_source_files_properties(support/files.cpp PROPERTIES
                            COMPILE_DEFINITIONS SUITEI_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

include(GoogleTest)
add_custom_target(core_tests)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "/.*" "" directory ${source})
  list(APPEND directories ${directory})
  list(APPEND ${directory}_sources ${source})
endforeach()
list(REMOVE_DUPLICATES directories)
foreach(directory IN LISTS directories)
  add_executable(test_${directory} ${${directory}_sources})
  add_dependencies(core_tests test_${directory})
  target_link_libraries(test_${directory} PRIVATE test_support)
  # Tests spend their time in the library; optimising them only slows the build.
  target_compile_options(test_${directory} PRIVATE -O0)
  suitei_group_by_directory(test_${directory})
  gtest_discover_tests(test_${directory} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
endforeach()
target_link_libraries(test_fuzz PRIVATE fuzz_targets)

# test_front_ends.py compares its results with those of the command line and of Python.
add_executable(cpp_front_end front_ends/cpp_front_end.cpp)
target_link_libraries(cpp_front_end PRIVATE suitei suitei_internals)
target_compile_options(cpp_front_end PRIVATE -O0)

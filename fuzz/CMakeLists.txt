# The tests replay what the fuzzers have found, so the targets are built for both.
add_library(fuzz_targets STATIC crf_targets.cpp mecab_targets.cpp regression_targets.cpp
                                segment_targets.cpp targets.cpp text_targets.cpp)
target_include_directories(fuzz_targets PUBLIC .)
target_link_libraries(fuzz_targets PUBLIC suitei PRIVATE suitei_internals)
target_compile_definitions(fuzz_targets PRIVATE SUITEI_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(fuzz_targets PRIVATE -O0)

if(SUITEI_FUZZ)
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=getrlimit)
endif()

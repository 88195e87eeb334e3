# A project outside suitei's own build; see scripts/check-packages.
cmake_minimum_required(VERSION 3.25)
project(uses_suitei LANGUAGES CXX)

find_package(suitei 0.1 REQUIRED)

# Including them all shows that no installed header needs one that is not installed.
get_target_property(include_directory suitei::suitei INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB_RECURSE headers "${include_directory}/suitei/*.h")
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
file(WRITE "${PROJECT_BINARY_DIR}/headers.cpp" ${headers})

add_executable(main_jobs main_jobs.cpp "${PROJECT_BINARY_DIR}/headers.cpp")
target_link_libraries(main_jobs PRIVATE suitei::suitei)

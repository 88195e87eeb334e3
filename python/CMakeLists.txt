find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is missing. Install it with\n"
                      "  ${Python_EXECUTABLE} -m pip install nanobind")
endif()

file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN suitei
                    ${binding_sources})
target_include_directories(_core PRIVATE bindings)
target_link_libraries(_core PRIVATE suitei_commands)

if(SKBUILD)
  set(stub_directory "${CMAKE_CURRENT_BINARY_DIR}/stubs/_core")
  install(DIRECTORY "${stub_directory}" DESTINATION suitei COMPONENT python)
  install(TARGETS _core LIBRARY DESTINATION suitei COMPONENT python)
  install(TARGETS suitei_cli RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
else()
  # Beside the sources, so that PYTHONPATH=python is all that development needs.
  set_target_properties(_core PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/suitei")
  set(stub_directory "${CMAKE_CURRENT_SOURCE_DIR}/suitei/_core")
  # What pip would install beside the program. SUITEI_PYTHON may name another interpreter.
  file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/suitei-python" CONTENT "#!/bin/sh
export PYTHONPATH='${CMAKE_CURRENT_SOURCE_DIR}'
exec \"\${SUITEI_PYTHON:-${Python_EXECUTABLE}}\" -m suitei \"$@\"
" FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET _core POST_BUILD
                     COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/stubs.py"
                             $<TARGET_FILE:_core> "${stub_directory}")
endif()

# Finds every dependency, or stops with the command that installs the missing ones.
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
set(missing_packages "")
if(NOT PKG_CONFIG_FOUND)
  list(APPEND missing_packages pkg-config)
endif()

macro(suitei_find debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

macro(suitei_find_module debian_package name module)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

suitei_find(libboost1.81-dev Boost 1.81)
suitei_find(libcli11-dev CLI11)
suitei_find(libeigen3-dev Eigen3)
suitei_find(libfmt-dev fmt)
suitei_find(nlohmann-json3-dev nlohmann_json)
suitei_find(zlib1g-dev ZLIB)
suitei_find_module(libhwy-dev suitei_hwy libhwy)
suitei_find_module(libre2-dev suitei_re2 re2)
suitei_find_module(libutf8proc-dev suitei_utf8proc libutf8proc)
suitei_find_module(libxxhash-dev suitei_xxhash libxxhash)
if(SUITEI_TESTS)
  suitei_find("libgtest-dev libgmock-dev" GTest CONFIG)
  suitei_find(librapidcheck-dev rapidcheck)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Missing dependencies. On Debian 12, install them with\n"
                      "  sudo apt-get install ${missing_packages}")
endif()

# What a program that links the installed library needs too; see suitei-config.cmake.
set(suitei_libraries
    fmt::fmt Threads::Threads ZLIB::ZLIB PkgConfig::suitei_hwy PkgConfig::suitei_re2
    PkgConfig::suitei_utf8proc PkgConfig::suitei_xxhash)

# What code that includes headers from src/ needs.
add_library(suitei_internals INTERFACE)
target_include_directories(suitei_internals INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_compile_definitions(suitei_internals INTERFACE HWY_DISABLED_TARGETS=HWY_SSSE3)
target_link_libraries(suitei_internals INTERFACE
                      Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json ${suitei_libraries})

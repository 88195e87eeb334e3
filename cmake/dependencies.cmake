# Finds every library. Those that are missing are fetched if SUITEI_FETCH is on, as it is under pip.
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(PkgConfig QUIET)
set(missing_targets "")
set(missing_packages "")

macro(suitei_note target debian_package)
  if(NOT TARGET ${target})
    list(APPEND missing_targets ${target})
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

macro(suitei_find target debian_package)
  find_package(${ARGN} QUIET)
  suitei_note(${target} ${debian_package})
endmacro()

macro(suitei_find_module name debian_package module)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(suitei_${name} QUIET IMPORTED_TARGET "${module}")
  endif()
  suitei_note(PkgConfig::suitei_${name} ${debian_package})
endmacro()

suitei_find(Boost::headers libboost1.81-dev Boost 1.81 CONFIG)
suitei_find(CLI11::CLI11 libcli11-dev CLI11)
suitei_find(Eigen3::Eigen libeigen3-dev Eigen3)
suitei_find(FastFloat::fast_float libfast-float-dev FastFloat)
suitei_find(fmt::fmt libfmt-dev fmt 9)
suitei_find(nlohmann_json::nlohmann_json nlohmann-json3-dev nlohmann_json 3.11)
suitei_find(ZLIB::ZLIB zlib1g-dev ZLIB)
suitei_find_module(hwy libhwy-dev libhwy>=1.0.3)
suitei_find_module(re2 libre2-dev re2)
suitei_find_module(utf8proc libutf8proc-dev libutf8proc)
suitei_find_module(xxhash libxxhash-dev libxxhash>=0.8)
if(SUITEI_TESTS)
  suitei_find(GTest::gmock libgmock-dev GTest CONFIG)
  suitei_find(rapidcheck librapidcheck-dev rapidcheck)
endif()

if(missing_targets)
  list(JOIN missing_packages " " missing_packages)
  set(install_hint "On Debian 12, run\n  sudo apt-get install pkg-config ${missing_packages}")
  if(NOT SUITEI_FETCH)
    message(FATAL_ERROR "Missing libraries. Configure with -DSUITEI_FETCH=ON, or install them. "
                        "${install_hint}")
  endif()
  include(cmake/fetch.cmake)
endif()

# What a program that links the installed library needs too; see suitei-config.cmake.
set(suitei_libraries
    fmt::fmt Iconv::Iconv Threads::Threads ZLIB::ZLIB PkgConfig::suitei_hwy PkgConfig::suitei_re2
    PkgConfig::suitei_utf8proc PkgConfig::suitei_xxhash)

# What code that includes headers from src/ needs.
add_library(suitei_internals INTERFACE)
target_include_directories(suitei_internals INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The kernels keep tiles in arrays of vectors, which SVE forbids. They use NEON.
  set(unused_targets "(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
else()
  set(unused_targets HWY_SSSE3)
endif()
target_compile_definitions(suitei_internals INTERFACE "HWY_DISABLED_TARGETS=${unused_targets}")
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Keeps fmt::format in <fmt/core.h>, which in older releases is much the quicker to compile.
  target_compile_definitions(suitei_internals INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
target_link_libraries(suitei_internals INTERFACE Boost::headers Eigen3::Eigen FastFloat::fast_float
                      nlohmann_json::nlohmann_json ${suitei_libraries})

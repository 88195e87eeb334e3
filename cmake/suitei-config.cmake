# The library is static, so a program that links it links these too.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(Iconv)
find_dependency(PkgConfig)
find_dependency(Threads)
find_dependency(ZLIB)
pkg_check_modules(suitei_hwy QUIET IMPORTED_TARGET libhwy)
pkg_check_modules(suitei_re2 QUIET IMPORTED_TARGET re2)
pkg_check_modules(suitei_utf8proc QUIET IMPORTED_TARGET libutf8proc)
pkg_check_modules(suitei_xxhash QUIET IMPORTED_TARGET libxxhash)

if(suitei_hwy_FOUND AND suitei_re2_FOUND AND suitei_utf8proc_FOUND AND suitei_xxhash_FOUND)
  include("${CMAKE_CURRENT_LIST_DIR}/suitei-targets.cmake")
else()
  set(suitei_FOUND FALSE)
  set(suitei_NOT_FOUND_MESSAGE "Missing dependencies. On Debian 12, install them with\n\
  sudo apt-get install libhwy-dev libre2-dev libutf8proc-dev libxxhash-dev")
endif()

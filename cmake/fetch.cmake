# Pinned sources of the libraries that the system lacks. Each is downloaded from its makers, or else
# from the Debian mirror that apt uses, checked against its SHA-256, and linked statically.
enable_language(C)
set(SUITEI_DOWNLOADS "${PROJECT_BINARY_DIR}/downloads" CACHE PATH
    "Where the libraries' archives are kept; fill it beforehand to build offline")

file(GLOB apt_lists /etc/apt/sources.list /etc/apt/sources.list.d/*)
set(debian_mirrors "")
foreach(list IN LISTS apt_lists)
  file(STRINGS "${list}" lines REGEX "^(deb |URIs:)")
  foreach(line IN LISTS lines)
    if(line MATCHES "(https?://[^ ]+/debian)/?( |$)")
      list(APPEND debian_mirrors "${CMAKE_MATCH_1}")
    endif()
  endforeach()
endforeach()
list(REMOVE_DUPLICATES debian_mirrors)

# Sets `result` to the archive, if it is here already or `url` gives it.
function(suitei_download result name url sha256)
  cmake_path(GET url FILENAME file)
  set(archive "${SUITEI_DOWNLOADS}/${name}-${file}")
  if(NOT EXISTS "${archive}")
    file(DOWNLOAD "${url}" "${archive}.part" STATUS status INACTIVITY_TIMEOUT 30 TLS_VERIFY ON)
    if(NOT status MATCHES "^0;")
      message(STATUS "Cannot download ${url}: ${status}")
      file(REMOVE "${archive}.part")
      return()
    endif()
    file(RENAME "${archive}.part" "${archive}")
  endif()
  file(SHA256 "${archive}" found)
  if(NOT found STREQUAL sha256)
    file(REMOVE "${archive}")
    message(FATAL_ERROR "${url} has the SHA-256 ${found}, not ${sha256}")
  endif()
  set(${result} "${archive}" PARENT_SCOPE)
endfunction()

function(suitei_download_from_debian result name path sha256)
  foreach(mirror IN LISTS debian_mirrors)
    suitei_download(found ${name} "${mirror}/pool/main/${path}" ${sha256})
    if(found)
      set(${result} "${found}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "Cannot download ${path}. ${install_hint}")
endfunction()

# Debian's archive leaves out RE2's generated tables, so they are made by RE2's own scripts.
function(suitei_complete_re2 folder)
  if(EXISTS "${folder}/re2/unicode_groups.cc")
    return()
  endif()
  suitei_download_from_debian(package unicode u/unicode-data/unicode-data_15.0.0-1_all.deb
                              5efef23bbb1c6a133ecbdd63a2cfa07159ccacf5466a49e2426101c5ecd691fc)
  file(ARCHIVE_EXTRACT INPUT "${package}" DESTINATION "${folder}")
  file(ARCHIVE_EXTRACT INPUT "${folder}/data.tar.xz" DESTINATION "${folder}")
  file(READ "${folder}/re2/unicode.py" script)
  string(REPLACE "from six.moves import urllib" "" script "${script}")
  string(REPLACE "https://www.unicode.org/Public/14.0.0/ucd" "../usr/share/unicode" script "${script}")
  file(WRITE "${folder}/re2/unicode.py" "${script}")
  set(in_folder WORKING_DIRECTORY "${folder}/re2" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND perl make_perl_groups.pl OUTPUT_FILE perl_groups.cc ${in_folder})
  foreach(table IN ITEMS unicode_casefold unicode_groups)
    execute_process(COMMAND python3 -X utf8 make_${table}.py OUTPUT_FILE ${table}.cc ${in_folder})
  endforeach()
endfunction()

# Defines `target` from the archive. DEBIAN is a path in the pool, with a hash if it was repacked.
# THEN names a function to call with the unpacked folder.
function(suitei_fetch target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ONLY;THEN" "INCLUDE;FROM;DEBIAN;SOURCES;DEFINE")
  string(MAKE_C_IDENTIFIER "${target}" name)
  list(GET arg_FROM 1 sha256)
  set(folder "${PROJECT_BINARY_DIR}/libraries/${name}")
  if(NOT EXISTS "${folder}/${sha256}")
    message(STATUS "Fetching ${target}")
    suitei_download(archive ${name} ${arg_FROM})
    list(POP_FRONT arg_DEBIAN path)
    if(NOT arg_DEBIAN)
      set(arg_DEBIAN ${sha256})
    endif()
    if(NOT archive)
      suitei_download_from_debian(archive ${name} ${path} ${arg_DEBIAN})
    endif()
    file(REMOVE_RECURSE "${folder}" "${folder}.part")
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${folder}.part" PATTERNS ${arg_ONLY})
    file(GLOB top LIST_DIRECTORIES ON "${folder}.part/*")
    file(RENAME "${top}" "${folder}")
    file(REMOVE_RECURSE "${folder}.part")
    if(arg_THEN)
      cmake_language(CALL ${arg_THEN} "${folder}")
    endif()
    file(TOUCH "${folder}/${sha256}")
  endif()

  list(TRANSFORM arg_SOURCES PREPEND "${folder}/")
  if(arg_SOURCES)
    file(GLOB sources ${arg_SOURCES})
    add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
    set_target_properties(${name} PROPERTIES UNITY_BUILD OFF C_VISIBILITY_PRESET hidden)
    target_compile_options(${name} PRIVATE -w)
    set(scope PUBLIC)
  else()
    add_library(${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  list(TRANSFORM arg_INCLUDE PREPEND "${folder}/")
  target_include_directories(${name} SYSTEM ${scope} "${folder}" ${arg_INCLUDE})
  target_compile_definitions(${name} ${scope} ${arg_DEFINE})
  add_library(${target} ALIAS ${name})
endfunction()

macro(suitei_fetch_if_missing target)
  if(${target} IN_LIST missing_targets)
    suitei_fetch(${target} ${ARGN})
  endif()
endmacro()

# Debian's archive keeps each of Boost's modules apart.
set(boost_modules assert config container_hash core describe math move mp11 predef preprocessor
                  static_assert throw_exception tuple type_traits unordered)
list(TRANSFORM boost_modules REPLACE ".+" "libs/\\0/include")
suitei_fetch_if_missing(Boost::headers ONLY "*/boost/*" INCLUDE ${boost_modules}
  DEFINE BOOST_MATH_STANDALONE
  FROM https://archives.boost.io/release/1.81.0/source/boost_1_81_0.tar.bz2
       71feeed900fbccca04a3b4f2f84a7c217186f28a940ed8b7ed4725986baf99fa
  DEBIAN b/boost1.81/boost1.81_1.81.0.orig.tar.xz
         449afecf5ef98edc0a46826cde6af98d1fb95c2e92962fa8c9e3eb1e8a2928ec)
suitei_fetch_if_missing(CLI11::CLI11 INCLUDE include
  FROM https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz
       26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb
  DEBIAN c/cli11/cli11_2.1.2+ds.orig.tar.xz
         8143d20b688e98ccce8e24562d3b68e5f47c12e896c42c7ca8553dbde5bed55d)
suitei_fetch_if_missing(Eigen3::Eigen DEFINE EIGEN_MPL2_ONLY
  FROM https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.bz2
       b4c198460eba6f28d34894e3a5710998818515104d6e74e5cc331ce31e46e626
  DEBIAN e/eigen3/eigen3_3.4.0.orig.tar.bz2)
suitei_fetch_if_missing(FastFloat::fast_float INCLUDE include ONLY "*/include/*"
  FROM https://github.com/fastfloat/fast_float/archive/refs/tags/v3.9.0.tar.gz
       a10443e13748291709b422b2da49fc6753a1a43bf24205d4600595dfe3d811bb
  DEBIAN f/fast-float/fast-float_3.9.0.orig.tar.gz)
suitei_fetch_if_missing(fmt::fmt INCLUDE include SOURCES src/format.cc
  FROM https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz
       5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2
  DEBIAN f/fmtlib/fmtlib_9.1.0+ds1.orig.tar.gz
         84ce1c2d0be3a9863935137969dcec6970125caac032f82474640bfc81463583)
suitei_fetch_if_missing(nlohmann_json::nlohmann_json INCLUDE include ONLY "*/include/*"
  FROM https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz
       d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273
  DEBIAN n/nlohmann-json3/nlohmann-json3_3.11.2.orig.tar.gz)
suitei_fetch_if_missing(ZLIB::ZLIB SOURCES *.c DEFINE Z_HAVE_UNISTD_H
  FROM https://github.com/madler/zlib/releases/download/v1.2.13/zlib-1.2.13.tar.gz
       b3a24de97a8fdbc835b9833169501030b8977031bcb54b3b3ac13740f846ab30
  DEBIAN z/zlib/zlib_1.2.13.dfsg.orig.tar.bz2
         71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1)
suitei_fetch_if_missing(PkgConfig::suitei_hwy DEFINE HWY_STATIC_DEFINE
  SOURCES hwy/aligned_allocator.cc hwy/per_target.cc hwy/targets.cc
  FROM https://github.com/google/highway/archive/refs/tags/1.0.3.tar.gz
       566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e
  DEBIAN h/highway/highway_1.0.3.orig.tar.gz)
suitei_fetch_if_missing(PkgConfig::suitei_re2 SOURCES re2/*.cc util/rune.cc util/strutil.cc
  THEN suitei_complete_re2
  FROM https://github.com/google/re2/archive/refs/tags/2022-06-01.tar.gz
       f89c61410a072e5cbcf8c27e3a778da7d6fd2f2b5b1445cd4f4508bee946ab0f
  DEBIAN r/re2/re2_20220601+dfsg.orig.tar.xz
         3bc61251da3b0b97be40a8a127818c517c62516e4eda11fc901d29496663df54)
suitei_fetch_if_missing(PkgConfig::suitei_utf8proc SOURCES utf8proc.c DEFINE UTF8PROC_STATIC
  FROM https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.8.0.tar.gz
       a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc
  DEBIAN u/utf8proc/utf8proc_2.8.0.orig.tar.gz)
suitei_fetch_if_missing(PkgConfig::suitei_xxhash
  FROM https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz
       3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c
  DEBIAN x/xxhash/xxhash_0.8.1.orig.tar.gz)

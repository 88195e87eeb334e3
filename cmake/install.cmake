# `cmake --install` and `cpack`: the program, the library, its headers and find_package(suitei).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_directory "${CMAKE_INSTALL_LIBDIR}/cmake/suitei")
install(TARGETS suitei_cli)
install(TARGETS suitei EXPORT suitei-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/suitei TYPE INCLUDE)
install(EXPORT suitei-targets NAMESPACE suitei:: DESTINATION "${config_directory}")
write_basic_package_version_file(suitei-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/suitei-config.cmake "${PROJECT_BINARY_DIR}/suitei-config-version.cmake"
        DESTINATION "${config_directory}")
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The suitei authors")
  set(CPACK_PACKAGE_DESCRIPTION "The suitei command, and the C++ library with its CMake package.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
      "libfmt-dev, libhwy-dev, libre2-dev, libutf8proc-dev, libxxhash-dev, pkg-config, zlib1g-dev")
  include(CPack)
endif()

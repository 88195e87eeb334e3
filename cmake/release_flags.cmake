# The default flags of a release. -O3 only builds more slowly, once GCC vectorises at -O2 as Clang does.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(CMAKE_CXX_FLAGS_RELEASE_INIT "-O2 -fvect-cost-model=dynamic -DNDEBUG")
elseif(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  set(CMAKE_CXX_FLAGS_RELEASE_INIT "-O2 -DNDEBUG")
endif()

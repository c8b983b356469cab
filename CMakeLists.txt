cmake_minimum_required(VERSION 3.18)
project(senone VERSION 0.1.0 DESCRIPTION "A fast GMM-HMM speech recognizer" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(SENONE_TESTS "Build the tests and benchmarks" ON)
option(SENONE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

senone_layer(base USES PkgConfig::ICU PkgConfig::ZLIB PkgConfig::XXHASH Threads::Threads m)
senone_layer(frontend ABOVE base USES PkgConfig::SNDFILE PkgConfig::SOXR PkgConfig::KISSFFT)
senone_layer(lm ABOVE base)
senone_layer(lexicon ABOVE lm)
senone_layer(corpus ABOVE frontend USES PkgConfig::JANSSON PkgConfig::EXPAT ${CSV_LIBRARY})
senone_layer(acoustic ABOVE frontend lexicon USES PkgConfig::JANSSON)
senone_layer(scoring ABOVE corpus)
senone_layer(decoder ABOVE acoustic corpus)
senone_layer(training ABOVE decoder scoring USES PkgConfig::OPENBLAS)
senone_layer(api ABOVE training USES ${CMAKE_DL_LIBS})
senone_library(senone_static STATIC)

# The build tree holds the model where an installed one does.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/senone)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models/english.senone
     ${PROJECT_BINARY_DIR}/share/senone/english.senone SYMBOLIC)

add_subdirectory(src/cli)
if(SENONE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

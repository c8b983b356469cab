# A standalone C11 project that links an installed Senone or, with -DSENONE_GIT=URL, fetches and
# builds it (which requires GCC 16). Senone's own build includes this directory too.
cmake_minimum_required(VERSION 4.4)
project(senone_examples LANGUAGES C)

if(SENONE_GIT)
  set(SENONE_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
  include(FetchContent)
  FetchContent_Declare(senone GIT_REPOSITORY ${SENONE_GIT} GIT_TAG ${SENONE_GIT_TAG})
  FetchContent_MakeAvailable(senone)
elseif(NOT TARGET senone::senone)
  find_package(senone 0.2 REQUIRED)
endif()

add_executable(transcribe transcribe.c)
target_link_libraries(transcribe PRIVATE senone::senone)

add_executable(transcribe_static transcribe.c)
target_link_libraries(transcribe_static PRIVATE senone::static)

set_target_properties(transcribe transcribe_static PROPERTIES
                      C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)

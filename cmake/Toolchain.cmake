# Rejects an unsupported compiler at configure time, before it fails on the first C23 construct.
set(min_version_GNU 16)
set(min_version_Clang 22)
set(min_version ${min_version_${CMAKE_C_COMPILER_ID}})
if(NOT min_version OR CMAKE_C_COMPILER_VERSION VERSION_LESS min_version)
  message(FATAL_ERROR
    "Senone is written in C23 and requires GCC ${min_version_GNU} or later (or Clang "
    "${min_version_Clang} or later), but ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_ID} "
    "${CMAKE_C_COMPILER_VERSION}. Set CC to a supported compiler and configure an empty build "
    "directory.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

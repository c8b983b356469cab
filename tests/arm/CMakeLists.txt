# A standalone project, configured with toolchain.cmake, that compiles every SIMD kernel for Arm and
# runs the kernels' tests there. It links no arm64 library but libc: cmocka_runtime.c replaces
# libcmocka, and the linker discards the functions that call other libraries.
cmake_minimum_required(VERSION 4.4)
project(senone_arm_tests LANGUAGES C)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/Toolchain.cmake)

include_directories(${root}/include ${root}/src ${root}/tests)
add_compile_definitions(_GNU_SOURCE SN_SIMD_LEVEL_NAME=baseline
                        TEST_SOURCE_DIR="${root}" TEST_PROGRAM="")
add_compile_options(-O2 -fno-math-errno -ffunction-sections -fdata-sections)
# Writing a container links the compressors, which no test here calls.
add_link_options(LINKER:--gc-sections LINKER:--unresolved-symbols=ignore-in-object-files)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${root}/src/*.simd.c)
set_source_files_properties(${kernels} PROPERTIES
                            COMPILE_OPTIONS "-ffp-contract=fast;-Wall;-Wextra;-Werror")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/base/*.c ${root}/src/trellis/*.c
     ${root}/src/acoustic/*.c ${root}/src/training/gmm/links_fit.c ${root}/tests/support/*.c)
set_source_files_properties(${root}/src/base/container.c PROPERTIES
                            COMPILE_DEFINITIONS XXH_INLINE_ALL)
add_library(senone_arm STATIC ${kernels} ${sources} cmocka_runtime.c)
target_link_libraries(senone_arm PUBLIC m)

enable_testing()
foreach(test acoustic/test_kernels acoustic/test_links acoustic/test_network trellis/test_trellis)
  cmake_path(GET test FILENAME name)
  add_executable(${name} ${root}/tests/${test}.c)
  target_link_libraries(${name} PRIVATE senone_arm)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_library(senone_options INTERFACE)
target_include_directories(senone_options INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(senone_options INTERFACE _GNU_SOURCE SENONE_VERSION="${PROJECT_VERSION}"
  $<$<BOOL:${SENONE_EMULATE_AVX512}>:SN_EMULATE_AVX512>)
target_compile_options(senone_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
  -Wmissing-prototypes -Wvla -Wformat=2 -Wundef -fno-math-errno
  $<$<BOOL:${SENONE_WERROR}>:-Werror>
  $<$<CONFIG:>:-O3>) # for a parent project that sets no build type

set(SENONE_SIMD_LEVELS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND SENONE_SIMD_LEVELS avx2 avx512)
elseif(SENONE_EMULATE_AVX512)
  message(FATAL_ERROR "SENONE_EMULATE_AVX512 requires an x86-64 target, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(SENONE_FLAGS_avx2 -mavx2 -mfma)
if(SENONE_EMULATE_AVX512)
  set(SENONE_FLAGS_avx512 -DSN_EMULATED_VECTOR_BYTES=64)
else()
  set(SENONE_FLAGS_avx512 -mavx2 -mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()

# In a decode-only build, removes the API's and the CLI's train*.c and adapt*.c from `list_name`.
function(senone_remove_training_sources list_name)
  if(SENONE_DECODE_ONLY)
    list(FILTER ${list_name} EXCLUDE REGEX "/src/(api|cli/commands)/(train|adapt)[^/]*$")
  endif()
  return(PROPAGATE ${list_name})
endfunction()

# Adds src/`name` as the object library senone_`name`. Its include directory holds only a symbolic
# link to that directory, so it can include only from the layers in DEPENDS and their dependencies.
# USES lists external libraries. Each *.simd.c is compiled once per SIMD level. A module.c is
# omitted: it is the source of a loadable module.
function(senone_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "" "DEPENDS;USES")
  set(source_directory ${PROJECT_SOURCE_DIR}/src/${name})
  set(include_directory ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_directory})
  file(CREATE_LINK ${source_directory} ${include_directory}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source_directory}/*.c)
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
       ${source_directory}/*.simd.c)
  list(FILTER sources EXCLUDE REGEX "(\\.simd|/module)\\.c$")
  senone_remove_training_sources(sources)
  foreach(kernel ${kernels})
    string(REGEX REPLACE "\\.simd\\.c$" "" stem ${kernel})
    foreach(level ${SENONE_SIMD_LEVELS})
      set(unit ${PROJECT_BINARY_DIR}/simd/${stem}_${level}.c)
      file(CONFIGURE OUTPUT ${unit} CONTENT
        "#define SN_SIMD_LEVEL_NAME ${level}\n#include \"${kernel}\" // NOLINT(bugprone-suspicious-include)\n")
      set_source_files_properties(${unit} PROPERTIES
        COMPILE_OPTIONS "${SENONE_FLAGS_${level}};-ffp-contract=fast;-Wno-psabi")
      list(APPEND sources ${unit})
    endforeach()
  endforeach()

  set_property(GLOBAL APPEND PROPERTY SENONE_USES ${LAYER_USES})
  set_property(GLOBAL APPEND PROPERTY SENONE_OBJECTS $<TARGET_OBJECTS:senone_${name}>)
  list(TRANSFORM LAYER_DEPENDS PREPEND senone_)
  list(TRANSFORM LAYER_USES PREPEND senone_uses_)
  add_library(senone_${name} OBJECT ${sources})
  target_include_directories(senone_${name} PUBLIC ${include_directory})
  target_link_libraries(senone_${name} PUBLIC senone_options ${LAYER_DEPENDS} ${LAYER_USES})
endfunction()

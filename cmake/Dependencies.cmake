# Each dependency NAME is the target senone_uses_NAME. Its linker flags are also in NAME_LDFLAGS,
# which the installed library exports to its consumers.
find_package(PkgConfig REQUIRED)

function(senone_add_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "PKG_CONFIG;LINK")
  add_library(senone_uses_${name} INTERFACE)
  if(ARG_PKG_CONFIG)
    pkg_check_modules(SENONE_${name} REQUIRED IMPORTED_TARGET ${ARG_PKG_CONFIG})
    target_link_libraries(senone_uses_${name} INTERFACE PkgConfig::SENONE_${name})
  endif()
  target_link_libraries(senone_uses_${name} INTERFACE ${ARG_LINK})
  set(${name}_LDFLAGS ${SENONE_${name}_LDFLAGS} ${ARG_LINK} PARENT_SCOPE)
endfunction()

senone_add_dependency(SYSTEM LINK -pthread -lm -ldl)
senone_add_dependency(ICU PKG_CONFIG icu-uc icu-i18n)
senone_add_dependency(ZLIB PKG_CONFIG zlib)
senone_add_dependency(LZMA PKG_CONFIG liblzma)
senone_add_dependency(XXHASH PKG_CONFIG libxxhash)
senone_add_dependency(SNDFILE PKG_CONFIG sndfile)
senone_add_dependency(SOXR PKG_CONFIG soxr)
senone_add_dependency(KISSFFT PKG_CONFIG kissfft-float)
senone_add_dependency(JANSSON PKG_CONFIG jansson)
senone_add_dependency(EXPAT PKG_CONFIG expat)
find_library(SENONE_CSV_LIBRARY csv REQUIRED)
senone_add_dependency(CSV LINK ${SENONE_CSV_LIBRARY})

# xxHash's run-time CPU dispatch is optional: only some x86 builds have the header and its symbols.
include(CheckSymbolExists)
block()
  set(CMAKE_REQUIRED_INCLUDES ${SENONE_XXHASH_INCLUDE_DIRS})
  set(CMAKE_REQUIRED_LIBRARIES ${XXHASH_LDFLAGS})
  check_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h SN_HAVE_XXH_DISPATCH)
endblock()
if(SN_HAVE_XXH_DISPATCH)
  target_compile_definitions(senone_uses_XXHASH INTERFACE SN_HAVE_XXH_DISPATCH)
endif()

if(NOT SENONE_DECODE_ONLY)
  # Not linked, but loaded when training needs it. The serial build is named by its path: Debian's
  # default is the threaded one, whose workers can hang under a tight address-space limit.
  set(serial_directory /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-serial)
  if(EXISTS ${CMAKE_SYSROOT}${serial_directory}/pkgconfig/openblas.pc)
    pkg_check_modules(SENONE_BLAS REQUIRED ${CMAKE_SYSROOT}${serial_directory}/pkgconfig/openblas.pc)
    set(openblas_file ${serial_directory}/libopenblas.so.0)
    set(threaded_openblas_file /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-pthread/libopenblas.so.0)
  else()
    message(WARNING "Debian's libopenblas-serial-dev is not installed, so the default OpenBLAS is used. "
                    "If that is a threaded build, train with OPENBLAS_NUM_THREADS=1.")
    pkg_check_modules(SENONE_BLAS REQUIRED openblas)
    set(openblas_file libopenblas.so.0)
    set(threaded_openblas_file libopenblas.so.0)
  endif()
  add_library(senone_uses_OPENBLAS INTERFACE)
  target_include_directories(senone_uses_OPENBLAS SYSTEM INTERFACE ${SENONE_BLAS_INCLUDE_DIRS})
  set_source_files_properties(src/training/eigen.c PROPERTIES
                              COMPILE_DEFINITIONS SN_OPENBLAS_FILE="${openblas_file}")
  # A network's products run on several threads at once, which the serial build does not allow.
  set_source_files_properties(src/training/neural/sgemm.c PROPERTIES
                              COMPILE_DEFINITIONS SN_THREADED_OPENBLAS_FILE="${threaded_openblas_file}")
endif()

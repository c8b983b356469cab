# FFmpeg is linked by a module, which the library loads by name when an input needs it. Every
# consumer therefore has the module's directory in its run-time search path.
include(GNUInstallDirs)
pkg_check_modules(SENONE_FFMPEG REQUIRED IMPORTED_TARGET libavformat libavcodec libavutil libswresample)

set(module_directory ${PROJECT_BINARY_DIR}/modules)
add_library(senone_ffmpeg MODULE src/audio/ffmpeg/module.c)
target_include_directories(senone_ffmpeg PRIVATE src)
target_link_libraries(senone_ffmpeg PRIVATE senone_options PkgConfig::SENONE_FFMPEG m)
set_target_properties(senone_ffmpeg PROPERTIES PREFIX "" OUTPUT_NAME senone-ffmpeg
                      LIBRARY_OUTPUT_DIRECTORY ${module_directory})
foreach(library senone_shared senone_static senone_internal)
  add_dependencies(${library} senone_ffmpeg)
endforeach()

# One relative path list serves the build tree and an installation. CMake's own rewriting would pad
# the build tree's list with an empty entry, which means the working directory.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE library_directory)
set_target_properties(senone senone_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_property(TARGET senone APPEND PROPERTY INSTALL_RPATH
             "$ORIGIN/modules" "$ORIGIN/${library_directory}/senone")
set_property(TARGET senone_shared APPEND PROPERTY INSTALL_RPATH "$ORIGIN/modules" "$ORIGIN/senone")

# Other programs that link an archive; senone-config.cmake and senone.pc do this once installed.
set(is_other_program $<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,senone>>)
foreach(library senone_static senone_internal)
  target_link_options(${library} INTERFACE
                      $<BUILD_INTERFACE:$<${is_other_program}:LINKER:-rpath,${module_directory}>>)
endforeach()

# A sanitizer's runtime intercepts dlopen, which then ignores DT_RUNPATH but not a program's DT_RPATH.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  target_link_options(senone_options INTERFACE LINKER:--disable-new-dtags)
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME senone)
install(TARGETS senone)
install(TARGETS senone_shared senone_static EXPORT senone-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS senone_ffmpeg DESTINATION ${CMAKE_INSTALL_LIBDIR}/senone)
install(DIRECTORY ../include/ TYPE INCLUDE)
set(model_directory share/senone) # the path that src/api/bundled.c searches
install(DIRECTORY ../models/ DESTINATION ${model_directory})
install(DIRECTORY ../docs/ TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(FILES completion.bash RENAME senone
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

if(NOT CMAKE_CROSSCOMPILING)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/man-page.sh)
  add_custom_command(OUTPUT senone.1 DEPENDS senone ${script} VERBATIM
                     COMMAND bash ${script} $<TARGET_FILE:senone> senone.1)
  add_custom_target(senone_man_page ALL DEPENDS senone.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/senone.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# The pkg-config and CMake package files use relative paths, so the prefix is relocatable.
set(pc_directory ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${pc_directory} OUTPUT_VARIABLE pc_prefix)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pc_directory}
           OUTPUT_VARIABLE pc_include)
list(JOIN SENONE_LDFLAGS " " pc_private)
configure_file(senone.pc.in senone.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/senone.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(cmake_directory ${CMAKE_INSTALL_LIBDIR}/cmake/senone)
set(module_directory ${CMAKE_INSTALL_LIBDIR}/senone)
configure_package_config_file(senone-config.cmake.in senone-config.cmake
                              INSTALL_DESTINATION ${cmake_directory}
                              PATH_VARS model_directory module_directory)
write_basic_package_version_file(senone-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT senone-targets NAMESPACE senone:: DESTINATION ${cmake_directory})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/senone-config.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/senone-config-version.cmake DESTINATION ${cmake_directory})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The Senone project")
  set(CPACK_DEBIAN_SENONE_DESCRIPTION "Trains, transcribes, aligns and scores on a plain CPU.
Contains the program, the C library with its headers, and an English model.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION sound)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  if(NOT SENONE_DECODE_ONLY)
    set(CPACK_DEBIAN_SENONE_PACKAGE_DEPENDS "libopenblas0-serial, libopenblas0-pthread")
  endif()
  # The MPI module is a separate package, so that the main one does not depend on Open MPI.
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_SENONE_PACKAGE_NAME senone)
  set(CPACK_DEBIAN_SENONE_PACKAGE_SUGGESTS senone-mpi)
  set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "senone (= ${PROJECT_VERSION})")
  set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets senone distribute training and transcription under mpirun.")
  include(CPack)
endif()

# commands/NAME.c defines `const cli_command cli_NAME`.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
file(GLOB shared CONFIGURE_DEPENDS *.c)
set(entries "")
foreach(command ${commands})
  get_filename_component(name ${command} NAME_WE)
  string(APPEND entries "CLI_COMMAND(${name})\n")
endforeach()
file(CONFIGURE OUTPUT commands.inc CONTENT "${entries}")

add_executable(senone ${shared} ${commands})
target_include_directories(senone PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(senone PRIVATE senone_static senone_options)
set_target_properties(senone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

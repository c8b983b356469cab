# libsenone, built from every layer: senone::senone (shared) and senone::static.
get_property(objects GLOBAL PROPERTY SENONE_OBJECTS)
get_property(uses GLOBAL PROPERTY SENONE_USES)
list(REMOVE_DUPLICATES uses)
set(SENONE_LDFLAGS "")
foreach(name ${uses})
  list(APPEND SENONE_LDFLAGS ${${name}_LDFLAGS})
endforeach()
list(REMOVE_DUPLICATES SENONE_LDFLAGS)

add_library(senone_shared SHARED ${objects})
target_link_libraries(senone_shared PRIVATE ${SENONE_LDFLAGS})
# Until 1.0, a minor version may change the size of an options struct.
set_target_properties(senone_shared PROPERTIES EXPORT_NAME senone VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# An archive cannot hide the symbols that its members share, so the objects are partially linked
# into one and its hidden symbols are made local. objcopy cannot edit LTO bytecode, so under -flto
# the partial link runs the optimizer and emits machine code.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(partial_link_flags -flto=auto -flinker-output=nolto-rel)
else()
  string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
  separate_arguments(partial_link_flags NATIVE_COMMAND
    "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}} ${CMAKE_EXE_LINKER_FLAGS}")
  list(FILTER partial_link_flags INCLUDE REGEX "^(-flto|-fuse-ld=|-O[0-3sz]|--target=)")
  if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    list(APPEND partial_link_flags ${CMAKE_C_COMPILE_OPTIONS_IPO})
  endif()
  if(CMAKE_C_COMPILER_TARGET)
    list(APPEND partial_link_flags --target=${CMAKE_C_COMPILER_TARGET})
  endif()
endif()
set(merged_object ${PROJECT_BINARY_DIR}/senone.o)
add_custom_command(OUTPUT ${merged_object} DEPENDS senone_api ${objects} COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1} -r -nostdlib ${partial_link_flags}
          -o ${merged_object} ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged_object})
add_library(senone_static STATIC ${merged_object})
target_link_libraries(senone_static PRIVATE ${SENONE_LDFLAGS})
set_target_properties(senone_static PROPERTIES EXPORT_NAME static)

foreach(library senone_shared senone_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME senone LINKER_LANGUAGE C)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(senone::senone ALIAS senone_shared)
add_library(senone::static ALIAS senone_static)

# For tests, benchmarks and fuzzers: every header and every function.
add_library(senone_internal STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(senone_internal INTERFACE senone_api)
set_target_properties(senone_internal PROPERTIES LINKER_LANGUAGE C)

# The build tree has the model at the same relative path as an installation.
set(senone_MODEL ${PROJECT_SOURCE_DIR}/models/english.senone CACHE INTERNAL "The bundled model")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/senone)
file(CREATE_LINK ${senone_MODEL} ${PROJECT_BINARY_DIR}/share/senone/english.senone SYMBOLIC)

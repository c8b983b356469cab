pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(senone_test_support STATIC ${support})
target_include_directories(senone_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(senone_test_support PUBLIC
  TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TEST_PROGRAM="$<TARGET_FILE:senone>")
target_link_libraries(senone_test_support PUBLIC senone_internal PkgConfig::CMOCKA)

# DIRECTORY/test_NAME.c is the program test_DIRECTORY_NAME.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${tests})
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "test_\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE senone_test_support)
  add_dependencies(${name} senone)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
add_dependencies(test_api_embedding transcribe transcribe_static)

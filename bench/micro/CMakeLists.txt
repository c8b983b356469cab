# bench_NAME.c is the program bench_NAME.
file(GLOB sources CONFIGURE_DEPENDS bench_*.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE senone_internal)
endforeach()
target_include_directories(bench_kernels PRIVATE ${PROJECT_SOURCE_DIR}/tests)

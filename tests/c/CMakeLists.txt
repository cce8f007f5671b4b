# pytest runs these programs (tests/host), and so does ctest.
find_library(CMOCKA cmocka REQUIRED)
find_path(CMOCKA_HEADERS cmocka.h REQUIRED)

add_library(test_support STATIC calls.c recorder.c shadow.c)
target_link_libraries(test_support PUBLIC wick_static ${CMOCKA})
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_HEADERS})
# cmocka 2 deprecates assertions whose successors cmocka 1 lacks.
target_compile_options(test_support PUBLIC -Wno-deprecated-declarations)

foreach(name core calls caches supplied cpu sparse replay)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# This one runs under tests/metal/run.
add_executable(test_metal test_metal.c)
target_link_libraries(test_metal PRIVATE test_support)

# This one is given a model.
add_executable(test_program test_program.c)
target_link_libraries(test_program PRIVATE test_support)

# These two are given a driver and a file of calls.
add_executable(test_threads test_threads.c)
target_link_libraries(test_threads PRIVATE test_support)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  add_executable(test_faults test_faults.c faults.c)
  target_link_libraries(test_faults PRIVATE test_support)
  foreach(name malloc calloc realloc posix_memalign open_memstream pthread_setspecific)
    target_link_options(test_faults PRIVATE LINKER:--wrap=${name})
  endforeach()
endif()

# This one is given an AOTInductor package, and has the shared libraries.
if(TARGET wick_aoti)
  add_executable(test_aoti test_aoti.c)
  target_link_libraries(test_aoti PRIVATE wick::aoti ${CMOCKA})
  target_include_directories(test_aoti SYSTEM PRIVATE ${CMOCKA_HEADERS})
  target_compile_options(test_aoti PRIVATE -Wno-deprecated-declarations)
endif()

add_executable(dump_kernels dump_kernels.c)
target_link_libraries(dump_kernels PRIVATE wick_workloads test_support)

add_executable(tokenize tokenize.c)
target_link_libraries(tokenize PRIVATE wick_text)

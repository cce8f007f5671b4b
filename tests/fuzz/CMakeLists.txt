# Each NAME.c or NAME.cpp here is a libFuzzer target, which scripts/fuzz.py builds and runs.
# NAME.cmake, if there is one, gives the target fuzz_NAME what else it needs.
cmake_minimum_required(VERSION 3.20)
project(wick_fuzz LANGUAGES C CXX)

add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined
                    -fno-sanitize=float-cast-overflow -fno-sanitize-recover=all)
add_subdirectory(../.. wick EXCLUDE_FROM_ALL)

# The inner loops decide nothing by a file, and would take most of the build's time.
foreach(set baseline avx2 avx512)
  if(TARGET wick_${set})
    target_compile_options(wick_${set} PRIVATE -O0 -g0 -fno-sanitize=all)
  endif()
endforeach()

file(GLOB command_parts CONFIGURE_DEPENDS ../../cli/*.c)
list(FILTER command_parts EXCLUDE REGEX "/main\\.c$")
add_library(command_parts STATIC ${command_parts})
target_include_directories(command_parts PUBLIC ../../cli)
target_link_libraries(command_parts PUBLIC wick_workloads wick_text wick_package)

file(GLOB target_sources CONFIGURE_DEPENDS *.c *.cpp)
foreach(source IN LISTS target_sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE command_parts)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
  include(${CMAKE_CURRENT_SOURCE_DIR}/${name}.cmake OPTIONAL)
endforeach()

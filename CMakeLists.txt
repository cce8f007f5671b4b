cmake_minimum_required(VERSION 3.20)
set(CMAKE_OSX_DEPLOYMENT_TARGET 14.0 CACHE STRING "The oldest macOS or iOS to run on")
project(wick VERSION 0.1.0 DESCRIPTION "PyTorch's operators on any GPU, from C" LANGUAGES C)

option(WICK_DEVELOP "Build the tests and the examples, with warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
endif()
find_package(Threads REQUIRED)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    -Wno-missing-field-initializers $<$<BOOL:${WICK_DEVELOP}>:-Werror>)

# Generated code: the typed API and the list of rows, and the kernels' text.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB op_sources CONFIGURE_DEPENDS src/ops/*.c)
file(GLOB kernel_files CONFIGURE_DEPENDS src/*/kernels/*.h src/drivers/*/kernels/*.h
     src/drivers/*/*_prelude.h)
add_custom_command(
  OUTPUT ${generated}/wick/ops.h ${generated}/op_rows.h
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUT=${generated}
          -P ${PROJECT_SOURCE_DIR}/cmake/op_table.cmake
  DEPENDS ${op_sources} src/ops/row.h src/prim/formulas.def cmake/op_table.cmake
  VERBATIM)
add_custom_command(
  OUTPUT ${generated}/kernel_texts.h ${generated}/kernel_texts.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DOUT=${generated}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${kernel_files} cmake/embed.cmake
  VERBATIM)

add_library(wick_internals INTERFACE)
target_include_directories(wick_internals INTERFACE include src ${generated})
target_compile_definitions(wick_internals INTERFACE _GNU_SOURCE WK_VERSION="${PROJECT_VERSION}")

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c src/drivers/*/*.c src/program/*/*.c)
add_library(wick_objects OBJECT ${sources} ${generated}/kernel_texts.c ${generated}/wick/ops.h)
target_link_libraries(wick_objects PUBLIC wick_internals)
set(objects $<TARGET_OBJECTS:wick_objects>)

# The cpu backend's inner loops, once for each instruction set.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512vl -mavx512bw -mavx512dq -mprefer-vector-width=512)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    include(CheckLibraryExists)
    check_library_exists(mvec _ZGVdN8v_erff "" has_libmvec)
  endif()
endif()
function(add_loops target set)
  add_library(${target} OBJECT ${ARGN})
  target_link_libraries(${target} PRIVATE wick_internals)
  target_compile_definitions(${target} PRIVATE WK_ISA=${set}
                             $<$<BOOL:${has_libmvec}>:WK_HAS_LIBMVEC>)
  target_compile_options(${target} PRIVATE ${${set}_flags} -fopenmp-simd -ffp-contract=fast
                         -fno-math-errno -fno-trapping-math $<$<C_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
endfunction()
file(GLOB loop_sources CONFIGURE_DEPENDS src/cpu/simd/*.c)
foreach(set IN LISTS instruction_sets)
  add_loops(wick_${set} ${set} ${loop_sources})
  list(APPEND objects $<TARGET_OBJECTS:wick_${set}>)
endforeach()

set(system_libraries ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS} m)
if(has_libmvec)
  list(APPEND system_libraries mvec)
endif()
target_link_libraries(wick_internals INTERFACE ${system_libraries})

add_library(wick SHARED ${objects})
add_library(wick::wick ALIAS wick)
target_include_directories(wick PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${generated}>")
target_link_libraries(wick PRIVATE wick_internals)

# The command and the C tests hold the library's code, so they run from anywhere.
add_library(wick_static STATIC ${objects})
add_library(wick::static ALIAS wick_static)
set_target_properties(wick_static PROPERTIES OUTPUT_NAME wick EXPORT_NAME static)
target_link_libraries(wick_static PUBLIC $<BUILD_INTERFACE:wick_internals> ${system_libraries})

file(GLOB workload_sources CONFIGURE_DEPENDS cli/workloads/*.c)
add_library(wick_workloads STATIC ${workload_sources})
target_include_directories(wick_workloads PUBLIC cli/workloads)
target_link_libraries(wick_workloads PUBLIC wick_static)
file(GLOB text_sources CONFIGURE_DEPENDS cli/text/*.c)
add_library(wick_text STATIC ${text_sources})
target_include_directories(wick_text PUBLIC cli/text)
target_link_libraries(wick_text PUBLIC wick_static)
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(wick_command ${command_sources})
set_target_properties(wick_command PROPERTIES OUTPUT_NAME wick)
target_link_libraries(wick_command PRIVATE wick_workloads wick_text wick_package)

add_subdirectory(bindings/aoti)
if(TARGET wick_shim)
  target_link_libraries(wick_command PRIVATE wick_shim)
  set_target_properties(wick_command PROPERTIES ENABLE_EXPORTS ON LINKER_LANGUAGE CXX)
endif()

# ExecuTorch has no stable ABI, so its backend is compiled into the program that links this.
add_library(wick_executorch INTERFACE)
add_library(wick::executorch ALIAS wick_executorch)
set_target_properties(wick_executorch PROPERTIES EXPORT_NAME executorch)
target_sources(wick_executorch INTERFACE
               $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/bindings/executorch/backend.cpp>)
target_link_libraries(wick_executorch INTERFACE wick executorch::runtime)

include(cmake/install.cmake)

if(WICK_DEVELOP)
  foreach(name attention embed)
    add_executable(example_${name} examples/${name}.c)
    target_link_libraries(example_${name} PRIVATE wick::wick)
  endforeach()
  if(TARGET wick_aoti)
    add_executable(example_aoti examples/aoti.c)
    target_link_libraries(example_aoti PRIVATE wick::aoti)
  endif()
  enable_testing()
  add_subdirectory(tests/c)
endif()

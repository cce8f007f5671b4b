# libwick_aoti, and the same code for the wick command. Reading a package needs no C++.
add_library(wick_package OBJECT package.c)
target_include_directories(wick_package PUBLIC .)
target_link_libraries(wick_package PUBLIC wick_internals)
if(NOT CMAKE_CXX_COMPILER)
  message(STATUS "No C++ compiler, so no AOTInductor shim")
  return()
endif()

file(GLOB shim_sources CONFIGURE_DEPENDS *.c *.cpp)
list(FILTER shim_sources EXCLUDE REGEX "/(package|sleef)\\.c$")
add_library(wick_shim OBJECT ${shim_sources})
add_dependencies(wick_shim wick_objects)
target_link_libraries(wick_shim PUBLIC wick_internals)
target_compile_definitions(wick_shim INTERFACE WK_HAS_SHIM)
target_compile_options(wick_shim PRIVATE -fexceptions) # they pass through a failed check
target_sources(wick_shim INTERFACE $<TARGET_OBJECTS:wick_shim>)
foreach(set IN LISTS instruction_sets)
  add_loops(wick_sleef_${set} ${set} sleef.c)
  target_sources(wick_shim INTERFACE $<TARGET_OBJECTS:wick_sleef_${set}>)
endforeach()

add_library(wick_aoti SHARED)
add_library(wick::aoti ALIAS wick_aoti)
target_link_libraries(wick_aoti PUBLIC wick PRIVATE wick_shim wick_package)
set_target_properties(wick_aoti PROPERTIES EXPORT_NAME aoti LINKER_LANGUAGE CXX
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Or its calls of its own functions could reach libtorch's.
target_link_options(wick_aoti PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic-functions>)

# Gives fuzz_${name} what is in this folder. Its coverage would only distract the fuzzer.
if(NOT TARGET graph_parts)
  file(GLOB graph_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
  add_library(graph_parts OBJECT ${graph_sources})
  target_link_libraries(graph_parts PUBLIC wick_static)
  target_compile_options(graph_parts PRIVATE -fno-sanitize=fuzzer-no-link,address,undefined)
  target_link_options(graph_parts INTERFACE LINKER:--wrap=wk_tensor_item)
endif()
target_link_libraries(fuzz_${name} PRIVATE graph_parts)

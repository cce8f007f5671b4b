include(graphs/graphs.cmake)

# The real backend, against the ExecuTorch of the project's environment.
file(GLOB executorch ${PROJECT_SOURCE_DIR}/../../.venv/lib/*/site-packages/executorch)
target_sources(fuzz_payload PRIVATE ../../bindings/executorch/backend.cpp)
target_include_directories(fuzz_payload SYSTEM PRIVATE ${executorch}/include
                           ${executorch}/include/executorch/runtime/core/portable_type/c10)
target_compile_definitions(fuzz_payload PRIVATE C10_USING_CUSTOM_GENERATED_MACROS
                           ET_EVENT_TRACER_ENABLED)
target_compile_features(fuzz_payload PRIVATE cxx_std_17)
target_compile_options(fuzz_payload PRIVATE -fno-sanitize=vptr)
target_link_directories(fuzz_payload PRIVATE ${executorch}/lib)
target_link_libraries(fuzz_payload PRIVATE executorch)

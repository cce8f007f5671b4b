cmake_minimum_required(VERSION 3.28)
project(run_pte LANGUAGES CXX)

find_package(executorch REQUIRED)
find_package(wick REQUIRED)

add_executable(run_pte main.cpp)
# The kernels are for the ops that stay with ExecuTorch.
target_link_libraries(run_pte PRIVATE wick::executorch executorch::kernels_optimized)

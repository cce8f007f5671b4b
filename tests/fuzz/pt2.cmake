include(graphs/graphs.cmake)

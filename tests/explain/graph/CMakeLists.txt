# For bench/path.py.
add_executable(edge_times ${PROJECT_SOURCE_DIR}/bench/edge_times.c)
target_link_libraries(edge_times PRIVATE cutline_modules)

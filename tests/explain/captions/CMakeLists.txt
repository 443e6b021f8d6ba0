# For bench/explain.py.
add_executable(caption_times ${PROJECT_SOURCE_DIR}/bench/caption_times.c)
target_link_libraries(caption_times PRIVATE cutline_modules)

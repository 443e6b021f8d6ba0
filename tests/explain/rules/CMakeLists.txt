if(TARGET cutline_cuda_headers)
  target_link_libraries(explain_rules_occupancy PRIVATE cutline_cuda_headers)
endif()

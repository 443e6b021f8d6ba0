if(TARGET cutline_cuda_headers)
  target_link_libraries(counters_occupancy PRIVATE cutline_cuda_headers)
endif()

# The collector's stand-ins with counters added. LD_LIBRARY_PATH puts them in the place of the plain ones.
if(NOT TARGET cutline_counters OR NOT CUTLINE_CUPTI_LIBRARY)
  return()
endif()
set(plain ${PROJECT_SOURCE_DIR}/tests/collect/standin)
add_library(counting_cupti SHARED standin/profiler.c ${plain}/cupti_callbacks.c ${plain}/cupti_activity.c)
add_library(counting_driver SHARED standin/driver.c ${plain}/driver.c)
set_target_properties(counting_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
set_target_properties(counting_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_compile_definitions(counting_cupti PRIVATE REAL_CUPTI="${CUTLINE_CUPTI_LIBRARY}")
target_include_directories(counting_cupti PRIVATE ${plain} ${PROJECT_BINARY_DIR}/tests/collect
                                                  ${PROJECT_SOURCE_DIR}/src/collect/common/shim)
foreach(target counting_cupti counting_driver)
  target_link_libraries(${target} PRIVATE cutline_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

if(CUTLINE_SANITIZE)
  add_library(shallow_dlopen MODULE standin/shallow_dlopen.c)
  target_link_libraries(shallow_dlopen PRIVATE cutline_cuda_headers ${CMAKE_DL_LIBS})
endif()

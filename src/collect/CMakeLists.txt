# The recorder builds anywhere. The library that it injects needs the CUDA Toolkit's headers, and no
# CUDA library: CUPTI is opened at run time.
set(CUTLINE_CUDA_ROOT "" CACHE STRING "The CUDA Toolkit, if it is not found unaided; NONE to do without")
if(NOT CUTLINE_CUDA_ROOT STREQUAL "NONE")
  find_program(CUTLINE_NVCC nvcc HINTS ${CUTLINE_CUDA_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
               PATH_SUFFIXES bin)
  set(roots ${CUTLINE_CUDA_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  if(CUTLINE_NVCC)
    get_filename_component(nvcc_root ${CUTLINE_NVCC}/../.. ABSOLUTE)
    list(APPEND roots ${nvcc_root})
  endif()
  set(places HINTS ${roots} PATHS /usr/local/cuda /opt/cuda)
  set(folders PATH_SUFFIXES include extras/CUPTI/include targets/x86_64-linux/include targets/sbsa-linux/include)
  find_path(CUTLINE_CUDA_INCLUDE cuda_runtime_api.h ${places} ${folders})
  find_path(CUTLINE_CUPTI_INCLUDE cupti_activity.h ${places} ${folders})
  find_path(CUTLINE_NVTX_INCLUDE nvtx3/nvToolsExt.h ${places} ${folders})
  find_library(CUTLINE_CUPTI_LIBRARY cupti ${places} PATH_SUFFIXES lib64 extras/CUPTI/lib64 lib)
  if(CUTLINE_CUDA_INCLUDE AND CUTLINE_CUPTI_INCLUDE AND CUTLINE_NVTX_INCLUDE)
    file(STRINGS ${CUTLINE_CUDA_INCLUDE}/cuda.h has_headers REGEX "define CUDA_VERSION 1[2-9][0-9][0-9][0-9]")
  endif()
endif()

cutline_module(collect cutline_db cutline_stacks)

if(NOT has_headers)
  message(STATUS "No CUDA Toolkit 12 or later with CUPTI was found: cutline will read traces but not record.")
  set_source_files_properties(activity.c PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()

add_library(cutline_cuda_headers INTERFACE)
target_include_directories(cutline_cuda_headers SYSTEM INTERFACE ${CUTLINE_CUPTI_INCLUDE} ${CUTLINE_CUDA_INCLUDE}
                                                                 ${CUTLINE_NVTX_INCLUDE})
target_compile_definitions(cutline_cuda_headers INTERFACE CUTLINE_HAS_CUPTI)
if(CUTLINE_CUPTI_LIBRARY)
  get_filename_component(cupti_folder ${CUTLINE_CUPTI_LIBRARY} DIRECTORY)
  target_compile_definitions(cutline_cuda_headers INTERFACE CUTLINE_CUPTI_FOLDER="${cupti_folder}")
endif()
target_link_libraries(cutline_collect PRIVATE cutline_cuda_headers ${CMAKE_DL_LIBS})

# cutline_injection(NAME) builds the injected library; the tests build more of them, with sanitizers.
function(cutline_injection name)
  set(here ${PROJECT_SOURCE_DIR}/src/collect)
  file(GLOB sources CONFIGURE_DEPENDS ${here}/inject/*.c)
  add_library(${name} MODULE ${sources} ${here}/activity.c ${here}/cupti_search.c ${here}/peers.c
                             ${here}/../base/api.c)
  target_link_libraries(${name} PRIVATE cutline_stacks_guest cutline_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -fvisibility=hidden)
  target_link_options(${name} PRIVATE -Wl,--version-script=${here}/inject/exports.map,-z,nodelete,-z,now)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME cutline-inject)
  cutline_warnings(${name})
endfunction()

# It never has the sanitizers: the programs that it is loaded into lack their run-time libraries.
cutline_injection(cutline_inject)
set_target_properties(cutline_inject PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(cutline_collect cutline_inject)

# guest/ runs inside the traced program, record/ runs in the recorder, and common/ is what both agree on.
#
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

if(has_headers)
  add_library(cutline_cuda_headers INTERFACE)
  target_include_directories(cutline_cuda_headers SYSTEM INTERFACE ${CUTLINE_CUPTI_INCLUDE} ${CUTLINE_CUDA_INCLUDE}
                                                                   ${CUTLINE_NVTX_INCLUDE})
  target_compile_definitions(cutline_cuda_headers INTERFACE CUTLINE_HAS_CUPTI)
  if(CUTLINE_CUPTI_LIBRARY)
    get_filename_component(cupti_folder ${CUTLINE_CUPTI_LIBRARY} DIRECTORY)
    target_compile_definitions(cutline_cuda_headers INTERFACE CUTLINE_CUPTI_FOLDER="${cupti_folder}")
  endif()
  # Counters need the headers of CUPTI 12.6 Update 2 or later.
  if(EXISTS ${CUTLINE_CUPTI_INCLUDE}/cupti_range_profiler.h)
    set(has_counters ON)
  endif()
else()
  message(STATUS "No CUDA Toolkit 12 or later with CUPTI was found: cutline will read traces but not record.")
endif()

add_subdirectory(guest)
add_subdirectory(record)

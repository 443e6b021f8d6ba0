# In each folder here, test_*.c is a cmocka program and test_*.py a unittest module that runs the built
# cutline. The folder's other C files are linked into its test programs. A folder that needs more than
# that has a CMakeLists.txt.
find_library(CMOCKA cmocka)
find_package(Python3 COMPONENTS Interpreter)
if(NOT CMOCKA OR NOT Python3_FOUND)
  message(STATUS "The tests need cmocka and Python 3 and will not be built; scripts/test installs both.")
  return()
endif()

set(test_environment CUTLINE=$<TARGET_FILE:cutline> CUTLINE_BUILD=${PROJECT_BINARY_DIR}
                     PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support PYTHONDONTWRITEBYTECODE=1)

if(CUTLINE_SANITIZE)
  # A sanitized cutline takes ten times as long to start. These start it hundreds of times to check texts and files,
  # through code that the others cover.
  set(left_out docs_docs install_install learn_lessons)
  list(APPEND test_environment ASAN_OPTIONS=malloc_context_size=4:quarantine_size_mb=64)
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC CUTLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC cutline_modules ${CMOCKA})

function(add_test_folder folder)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/test_*.c)
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  set(libraries test_support)
  if(programs AND helpers)
    add_library(test_${folder}_helpers STATIC ${helpers})
    target_link_libraries(test_${folder}_helpers PUBLIC test_support)
    set(libraries test_${folder}_helpers)
  endif()
  foreach(file ${programs} ${scripts})
    get_filename_component(stem ${file} NAME_WE)
    string(REGEX REPLACE "^test" "${folder}" name ${stem})
    if(name IN_LIST left_out)
      continue()
    elseif(file MATCHES "\\.c$")
      add_executable(${name} ${file})
      target_compile_options(${name} PRIVATE -O0) # the tests' own code takes longer to optimise than to run
      target_link_libraries(${name} PRIVATE ${libraries})
      add_test(NAME ${name} COMMAND ${name})
    else()
      add_test(NAME ${name} COMMAND Python3::Interpreter ${file})
    endif()
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" SKIP_RETURN_CODE 77 TIMEOUT 300)
  endforeach()
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder ${folders})
  if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    add_test_folder(${folder})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endif()
endforeach()

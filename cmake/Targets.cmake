# The product's warnings. Tests are linted but not held to these.
function(cutline_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                                           $<$<BOOL:${CUTLINE_WERROR}>:-Werror>)
endfunction()

# Links to this to be built with the sanitizers when CUTLINE_SANITIZE is on.
add_library(cutline_sanitizers INTERFACE)
if(CUTLINE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(cutline_sanitizers INTERFACE ${sanitizers} -Og -g1 -fno-omit-frame-pointer)
  # Without -no-pie, each start relocates the sanitizers' tables.
  target_link_options(cutline_sanitizers INTERFACE ${sanitizers}
                      $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()

# Every module, for tests and benchmarks.
add_library(cutline_modules INTERFACE)

# cutline_module(NAME DEPENDENCY...) builds the C files in and below the current folder as cutline_NAME. It
# leaves out the code that runs in the traced program, and any folder with a CMakeLists.txt of its own.
function(cutline_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
  list(FILTER sources EXCLUDE REGEX "^(main\\.c$|guest/|inject/)")
  file(GLOB_RECURSE lists RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
  list(REMOVE_ITEM lists CMakeLists.txt)
  foreach(file ${lists})
    get_filename_component(folder ${file} DIRECTORY)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  add_library(cutline_${name} STATIC ${sources})
  target_link_libraries(cutline_${name} PUBLIC cutline_sanitizers ${ARGN})
  target_link_libraries(cutline_modules INTERFACE cutline_${name})
  cutline_warnings(cutline_${name})
endfunction()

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

# cutline_module(NAME DEPENDENCY...) builds the C files of the current folder as cutline_NAME, and those of
# the folders below it that `parts` lists.
function(cutline_module name)
  list(TRANSFORM parts APPEND /*.c)
  file(GLOB sources CONFIGURE_DEPENDS *.c ${parts})
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(cutline_${name} STATIC ${sources})
  target_link_libraries(cutline_${name} PUBLIC cutline_sanitizers ${ARGN})
  target_link_libraries(cutline_modules INTERFACE cutline_${name})
  cutline_warnings(cutline_${name})
endfunction()

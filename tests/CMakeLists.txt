find_path(INGOT_CMOCKA_INCLUDE_DIR cmocka.h REQUIRED DOC "cmocka's header (Debian: libcmocka-dev)")
find_library(INGOT_CMOCKA_LIBRARY cmocka REQUIRED DOC "cmocka's library (Debian: libcmocka-dev)")

include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${INGOT_XXHASH_INCLUDE_DIR} ${INGOT_UTHASH_INCLUDE_DIR}
                           ${INGOT_CMOCKA_INCLUDE_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# ingot_add_test(name COMMAND word... [ENVIRONMENT name=value...])
# Status 77 means that something is absent, and shows as skipped. Compiled kernels stay in the
# binary directory.
function(ingot_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  list(APPEND test_ENVIRONMENT INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
                                          ENVIRONMENT "${test_ENVIRONMENT}")
endfunction()

# The suites link the static library, so that they can reach what is not exported.
file(GLOB suites CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS suites)
  cmake_path(GET source STEM suite)
  add_executable(${suite} ${source})
  target_link_libraries(${suite} PRIVATE ingot_static ${INGOT_CMOCKA_LIBRARY})
  ingot_add_test(${suite} COMMAND ${suite})
endforeach()

cmake_minimum_required(VERSION 3.21)
project(ingot VERSION 0.1.0 DESCRIPTION "Lazy, fused, exact integer tensors" LANGUAGES C)

option(INGOT_BUILD_TESTS "Build the tests, conformance and bench" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_WERROR "Treat the compiler's warnings as errors" OFF)
set(INGOT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

include(cmake/flags.cmake)
include(cmake/library.cmake)

if(PROJECT_IS_TOP_LEVEL)
  enable_testing()
endif()
if(INGOT_BUILD_TESTS)
  add_subdirectory(tests)
endif()

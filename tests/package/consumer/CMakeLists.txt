# A user's project. test_package.sh copies it out of the checkout, with the sources that it names.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(ingot GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(ingot)
  if(TARGET conformance OR TARGET first_graph OR DEFINED INGOT_CMOCKA_INCLUDE_DIR)
    message(FATAL_ERROR "as a subproject, Ingot configured its tests or examples")
  endif()
else()
  find_package(ingot QUIET COMPONENTS cuda)
  if(ingot_FOUND OR NOT ingot_NOT_FOUND_MESSAGE MATCHES "no component .cuda.")
    message(FATAL_ERROR "find_package did not refuse an unknown component by name")
  endif()
  find_package(ingot 0.1 REQUIRED COMPONENTS shared static OPTIONAL_COMPONENTS cuda)
  if(NOT ingot_static_FOUND OR ingot_cuda_FOUND)
    message(FATAL_ERROR "find_package misreports its components")
  endif()
  find_package(ingot 0.1 REQUIRED)
endif()

# The examples are a project too, and take whichever Ingot is here.
add_subdirectory(examples EXCLUDE_FROM_ALL)

add_executable(static header.c)
target_link_libraries(static PRIVATE ingot::static)

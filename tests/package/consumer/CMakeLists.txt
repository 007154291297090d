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
  find_package(ingot 0.1 REQUIRED)
endif()

file(GLOB sources demo/*.c)
add_executable(demo ${sources})
target_include_directories(demo PRIVATE $ENV{STB})
target_compile_definitions(demo PRIVATE _GNU_SOURCE)
target_link_libraries(demo PRIVATE ingot::ingot m)

add_executable(static header.c)
target_link_libraries(static PRIVATE ingot::static)

# Runs a program, which must succeed and print what the regular expression matches.
function(add_output_test name program expected)
  ingot_add_test(${name} COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}>
                 "-DEXPECTED=^${expected}$" -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_output.cmake)
endfunction()

# The README's program is built from the README's text, and must print what its comment says.
set(readme ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${readme})
file(READ ${readme} text)
if(NOT text MATCHES "```c\n([^`]*// prints: ([^\n]*)\n[^`]*)```")
  message(FATAL_ERROR "README.md has no C program with a `// prints:` comment")
endif()
file(CONFIGURE OUTPUT readme.c CONTENT "@CMAKE_MATCH_1@" @ONLY)
add_executable(readme ${CMAKE_CURRENT_BINARY_DIR}/readme.c)
target_link_libraries(readme PRIVATE ingot::ingot)
add_output_test(readme readme "${CMAKE_MATCH_2}\n")

if(INGOT_BUILD_EXAMPLES)
  add_output_test(example_first_graph first_graph
    "kernels run before the read: 0\nkernels run after the read: 1\nrow totals: 723 948\n")
  add_output_test(example_devices devices "([a-z0-9:]+ +503992805  [^\n]*\n)+")
  add_output_test(example_classifier classifier
    "f32 accuracy: 9[5-9][.][0-9]%\nint8 accuracy: 9[5-9][.][0-9]%\n")
  add_output_test(example_deferred_reads deferred_reads
    "batch 0: 40212\nbatch 1: 38188\nbatch 2: 32968\nbatch 3: 41488\n")
endif()

if(TARGET demo)
  add_executable(test_demo test_demo.c)
  target_link_libraries(test_demo PRIVATE stb ${INGOT_CMOCKA_LIBRARY})
  target_include_directories(test_demo PRIVATE ${PROJECT_SOURCE_DIR}/include)
  ingot_add_test(test_demo COMMAND test_demo $<TARGET_FILE:demo>)
endif()

# Runs a program, which must succeed and print what the regular expression matches.
function(add_output_test name program expected)
  ingot_add_test(${name} COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}>
                 "-DEXPECTED=^${expected}$" -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_output.cmake)
endfunction()

include(manual.cmake)

if(INGOT_BUILD_EXAMPLES)
  add_output_test(example_first_graph first_graph
    "kernels run before the read: 0\nkernels run after the read: 1\nrow totals: 723 948\n")
  add_output_test(example_classifier classifier
    "f32 accuracy: 9[5-9][.][0-9]%\nint8 accuracy: 9[5-9][.][0-9]%\n")

  # These compare their results with plain loops, and fail if they differ.
  foreach(example devices deferred_reads frames int8_layer hamming)
    ingot_add_test(example_${example} COMMAND ${example})
  endforeach()

  foreach(example reading_dot life)
    ingot_add_test(example_${example} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_${example}.sh
                                              $<TARGET_FILE:${example}>)
  endforeach()

  add_executable(test_group_by test_group_by.c)
  target_link_libraries(test_group_by PRIVATE ingot::ingot ${INGOT_CMOCKA_LIBRARY})
  ingot_add_test(example_group_by COMMAND test_group_by $<TARGET_FILE:group_by>)
endif()

foreach(example llm resnet)
  if(python AND TARGET ${example})
    set(command COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${example}.py)
    set(program INGOT_EXAMPLE=$<TARGET_FILE:${example}>)
    ingot_add_test(example_${example} ${command} ENVIRONMENT ${program} INGOT_DEVICE=cpu)
    foreach(device opencl cuda)
      ingot_add_test(example_${example}_${device} ${command} OnAnyDevice
                     ENVIRONMENT ${program} INGOT_DEVICE=${device})
    endforeach()
  endif()
endforeach()

if(TARGET halo_stencil)
  # Open MPI stays on this machine, in shared memory, with more ranks than cores and even as root.
  set(local_mpi OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1
      OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_osc=sm
      OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
      OMPI_MCA_mpi_yield_when_idle=1 HWLOC_COMPONENTS=-gl,-opencl
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  foreach(example sharded_group_by halo_stencil)
    foreach(ranks 2 4)
      ingot_add_test(example_${example}_${ranks} ENVIRONMENT ${local_mpi} COMMAND ${CMAKE_COMMAND}
        "-DPROGRAM=${MPIEXEC_EXECUTABLE}$<SEMICOLON>-n$<SEMICOLON>${ranks}$<SEMICOLON>$<TARGET_FILE:${example}>"
        "-DEXPECTED=^${ranks} ranks: equal to one process\n$"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_output.cmake)
      set_tests_properties(example_${example}_${ranks} PROPERTIES RESOURCE_LOCK mpi)
    endforeach()
  endforeach()
endif()

if(TARGET demo)
  add_executable(test_demo test_demo.c)
  target_link_libraries(test_demo PRIVATE stb ${INGOT_CMOCKA_LIBRARY})
  target_include_directories(test_demo PRIVATE ${PROJECT_SOURCE_DIR}/include)
  ingot_add_test(test_demo COMMAND test_demo $<TARGET_FILE:demo>)
endif()

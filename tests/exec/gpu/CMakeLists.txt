# The conformance runner with a "cuda" that needs no GPU. Being linked first, it keeps the library's
# own out.
add_executable(conformance_nvrtc ../../conformance/main.c nvrtc_executor.c)
target_link_libraries(conformance_nvrtc PRIVATE test_support ingot_static)
ingot_add_test(conformance_nvrtc COMMAND conformance_nvrtc --device cuda --jobs 1 --every 40
               ${cases} ENVIRONMENT INGOT_JIT=off)

foreach(suite borders convolutions executor in_place kernels keys matmul sorts stencils)
  add_executable(test_gpu_${suite} test_${suite}.c)
  target_link_libraries(test_gpu_${suite} PRIVATE test_support ingot ${INGOT_CMOCKA_LIBRARY})
  foreach(device opencl cuda)
    ingot_add_test(${device}_${suite} COMMAND test_gpu_${suite} ${device}
                   ENVIRONMENT POCL_SIGFPE_HANDLER=0)
  endforeach()
endforeach()

foreach(device opencl cuda)
  ingot_add_test(${device}_faults COMMAND test_faults ${device} 5 ENVIRONMENT POCL_SIGFPE_HANDLER=0)
endforeach()

# The large cases of these suites reach source that the sample does not.
foreach(suite borders kernels sorts)
  add_executable(test_gpu_${suite}_nvrtc test_${suite}.c nvrtc_executor.c)
  target_link_libraries(test_gpu_${suite}_nvrtc PRIVATE test_support ingot_static
                                                        ${INGOT_CMOCKA_LIBRARY})
  ingot_add_test(nvrtc_${suite} COMMAND test_gpu_${suite}_nvrtc cuda ENVIRONMENT INGOT_JIT=off)
endforeach()

foreach(suite borders borders_nvrtc in_place kernels kernels_nvrtc keys stencils)
  target_sources(test_gpu_${suite} PRIVATE trials.c)
endforeach()

foreach(source ../cpu/test_long_sums.c ../../graph/test_products.c)
  string(REGEX REPLACE ".*test_(.*)[.]c" "\\1" suite ${source})
  add_executable(test_${suite}_nvrtc ${source} nvrtc_executor.c)
  target_link_libraries(test_${suite}_nvrtc PRIVATE test_support ingot_static
                                                    ${INGOT_CMOCKA_LIBRARY})
  ingot_add_test(nvrtc_${suite} COMMAND test_${suite}_nvrtc
                 ENVIRONMENT INGOT_DEVICE=cuda INGOT_JIT=off)
endforeach()

# Tensor cores take other instructions on Hopper than before and after it.
foreach(architecture 80 90)
  set(target test_gpu_matmul_sm${architecture})
  add_executable(${target} test_matmul.c nvrtc_executor.c)
  target_compile_definitions(${target} PRIVATE ARCHITECTURE=${architecture})
  target_link_libraries(${target} PRIVATE test_support ingot_static ${INGOT_CMOCKA_LIBRARY})
  ingot_add_test(nvrtc_matmul_sm${architecture} COMMAND ${target} cuda ENVIRONMENT INGOT_JIT=off)
endforeach()

add_executable(test_gpu_scarcity test_scarcity.c)
target_link_libraries(test_gpu_scarcity PRIVATE test_support ingot_static ${INGOT_CMOCKA_LIBRARY})
target_link_options(test_gpu_scarcity PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
ingot_add_test(opencl_scarcity COMMAND test_gpu_scarcity)

add_subdirectory(drivers)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(api cuda opencl)
  add_library(mock_${api} MODULE mock_${api}.c mock_rest.c)
  target_include_directories(mock_${api} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endforeach()
add_library(mock_old_cuda MODULE mock_cuda.c)
set(mocks mock_cuda mock_opencl mock_old_cuda)
function(add_mock_nvrtc version oldest newest)
  add_library(mock_nvrtc_${version} MODULE mock_nvrtc.c)
  target_compile_definitions(mock_nvrtc_${version} PRIVATE VERSION=${version} OLDEST=${oldest}
                                                           NEWEST=${newest})
  set(mocks ${mocks} mock_nvrtc_${version} PARENT_SCOPE)
endfunction()
add_mock_nvrtc(1107 60 86)
add_mock_nvrtc(1108 60 90)
add_mock_nvrtc(1203 60 90)
add_mock_nvrtc(1209 60 120)
add_mock_nvrtc(1300 75 120)

foreach(suite loading releases)
  add_executable(test_gpu_${suite} test_${suite}.c installed.c)
  target_compile_definitions(test_gpu_${suite} PRIVATE MOCKS="${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(test_gpu_${suite} PRIVATE test_support ingot_static)
  target_link_options(test_gpu_${suite} PRIVATE LINKER:--wrap=dlopen)
  add_dependencies(test_gpu_${suite} ${mocks})
endforeach()
ingot_add_test(gpu_loading COMMAND test_gpu_loading)

add_executable(test_gpu_launches test_launches.c)
target_link_libraries(test_gpu_launches PRIVATE test_support ingot_static ${INGOT_CMOCKA_LIBRARY})
ingot_add_test(gpu_launches COMMAND test_gpu_launches)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/exec/gpu/*.inc)
list(FILTER sources EXCLUDE REGEX "prelude[.]inc$")
list(TRANSFORM sources REPLACE ".*/(.*)[.]inc" "X(\\1)")
list(JOIN sources " " sources)
file(CONFIGURE OUTPUT sources.h CONTENT "#define SOURCES(X) ${sources}\n")
target_include_directories(test_gpu_releases PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_options(test_gpu_releases PRIVATE LINKER:--wrap=ig_include)

# ./dev installs these: the oldest and newest that the docs name, and the first to have wgmma.
set(nvrtc ${PROJECT_SOURCE_DIR}/.tools/nvrtc)
set(one_thread ENVIRONMENT INGOT_THREADS=1)
ingot_add_test(nvrtc_oldest COMMAND test_gpu_releases
               ${nvrtc}-11.7.99/nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2 60 86 ${one_thread})
ingot_add_test(nvrtc_first_wgmma COMMAND test_gpu_releases --only matmuls
               ${nvrtc}-12.0.76/nvidia/cuda_nvrtc/lib/libnvrtc.so.12 90 ${one_thread})
ingot_add_test(nvrtc_newest COMMAND test_gpu_releases --reach-all
               ${nvrtc}-13.5.79/nvidia/cu13/lib/libnvrtc.so.13 75 90 120 ${one_thread})

# Python cannot load a sanitized library.
set(INGOT_PYTHON python3 CACHE STRING "A Python with NumPy, and perhaps PyTorch and CuPy")
find_program(python ${INGOT_PYTHON} NO_CACHE)
if(python AND NOT INGOT_SANITIZE)
  set(library INGOT_LIBRARY=$<TARGET_FILE:ingot>)
  foreach(suite npy print)
    ingot_add_test(exchange_${suite} COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py
                   ENVIRONMENT ${library})
  endforeach()
  foreach(peer NumPy Torch TorchCuda CuPy)
    ingot_add_test(exchange_dlpack_${peer} COMMAND ${python} -B
                   ${CMAKE_CURRENT_SOURCE_DIR}/test_dlpack.py ${peer} ENVIRONMENT ${library})
  endforeach()
endif()

# The fuzzer needs clang and an instrumented library. Otherwise this target is for lint.
if(INGOT_LIBFUZZER)
  add_executable(fuzz_npy fuzz_npy.c)
  target_link_options(fuzz_npy PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz_npy OBJECT EXCLUDE_FROM_ALL fuzz_npy.c)
endif()
target_link_libraries(fuzz_npy PRIVATE ingot_static)

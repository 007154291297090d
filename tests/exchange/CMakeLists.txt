# Python cannot load a sanitized library.
if(python AND NOT INGOT_SANITIZE)
  set(library INGOT_LIBRARY=$<TARGET_FILE:ingot>)
  foreach(suite npy archives arrow print)
    ingot_add_test(exchange_${suite} COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py
                   ENVIRONMENT ${library})
  endforeach()
  foreach(peer NumPy Jax Torch TorchCuda CuPy)
    ingot_add_test(exchange_dlpack_${peer} COMMAND ${python} -B
                   ${CMAKE_CURRENT_SOURCE_DIR}/test_dlpack.py ${peer} ENVIRONMENT ${library})
  endforeach()
endif()

# The fuzzers need clang and an instrumented library. Otherwise these targets are for lint.
foreach(format npy safetensors gguf)
  set(source fuzz_archive.c)
  if(format STREQUAL npy)
    set(source fuzz_npy.c)
  endif()
  if(INGOT_LIBFUZZER)
    add_executable(fuzz_${format} ${source})
    target_link_options(fuzz_${format} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${format} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(fuzz_${format} PRIVATE ingot_static)
endforeach()
target_compile_definitions(fuzz_safetensors PRIVATE FUZZES_GGUF=0)
target_compile_definitions(fuzz_gguf PRIVATE FUZZES_GGUF=1)

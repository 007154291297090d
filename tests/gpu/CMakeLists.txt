# The conformance runner with a "cuda" that needs no GPU. Being linked first, it keeps the library's
# own out.
add_executable(conformance_nvrtc ../conformance/main.c nvrtc_executor.c)
target_link_libraries(conformance_nvrtc PRIVATE test_support ingot_static)
ingot_add_test(conformance_nvrtc COMMAND conformance_nvrtc --device cuda --jobs 1 --every 40
               ${cases} ENVIRONMENT INGOT_JIT=off)

# Sets `result` to the instrumented builds that run a test. ./dev selects tests by these labels.
function(ingot_sample_labels name result)
  set(drivers "opencl|cuda|nvrtc|gpu") # they leak and race in their own code
  set(repeats "^(bench|conformance_runner|contracts|exports|header|package)|conformance_.*_1$|^test_.*_reference$")
  # These count what depends on thresholds, which those builds scale down.
  set(full_size "test_(schedule|regions|declines|gradient_costs)")
  # With vector loops not optimised, these take minutes.
  set(slow "flat_memory|float_mode|thread_locals|test_exhaustive|test_matmul")
  set(threaded "test_(async|capture|concurrency|lifetimes|pool|transfer|workloads)")
  set(labels "")
  if(NOT name MATCHES "${drivers}|${repeats}|${full_size}|${slow}")
    list(APPEND labels coverage)
    if(NOT name STREQUAL "test_long_graphs")
      list(APPEND labels address)
    endif()
  endif()
  if(name MATCHES "^(${threaded}|fuzz_avx512|fuzz_baseline|fuzz_native_avx512)$")
    list(APPEND labels thread)
  endif()
  set(${result} "${labels}" PARENT_SCOPE)
endfunction()

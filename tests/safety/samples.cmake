# Sets `result` to the other builds that run a test. ./dev selects tests by these labels.
function(ingot_sample_labels name result)
  set(drivers "opencl|cuda|nvrtc|gpu") # they leak and race in their own code
  set(repeats "^(bench|conformance_runner|contracts|exports|header|package)|_static$|conformance_.*_1$|^test_.*_reference$")
  # These count what depends on thresholds, which those builds scale down.
  set(full_size "test_(schedule|regions|declines|gradient_costs)")
  # With vector loops not optimised, these take minutes.
  set(slow "flat_memory|float_mode|thread_locals|test_exhaustive|test_matmul")
  set(threaded "test_(async|capture|concurrency|lifetimes|pool|profile|transfer|workloads)")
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
  # What depends on the C library: threads, files, memory, printing and the float mode.
  set(hosted "async|concurrency|failures|files|fork|hosts|long_graphs|native|pool|scopes|settings")
  if(name MATCHES "^(test_(${hosted}|static|thread_locals_.*)|float_mode_(cpu|reference))$" OR
     name MATCHES "^(conformance_(reference|baseline_1|static)|fuzz_(structured_)?native_(avx2|neon))$")
    list(APPEND labels musl)
  endif()
  set(${result} "${labels}" PARENT_SCOPE)
endfunction()

# Sets `result` to the processors on which qemu runs a test of an AArch64 build. An instruction set
# runs on one that has nothing later, so that a stray instruction is a crash.
function(ingot_sample_processors name result)
  set(tier "^(conformance_native|fuzz(_structured)?(_native)?)")
  set(processors "")
  if(NOT CMAKE_CROSSCOMPILING_EMULATOR)
  elseif(name MATCHES "${tier}_neon$|^fuzz_spilling_neon$|^conformance_(neon_3|baseline_1|reference)$")
    set(processors cortex-a53)
  elseif(name MATCHES "^(conformance|fuzz)_native_dotprod$")
    set(processors neoverse-n1)
  elseif(name MATCHES "${tier}_i8mm$|^conformance_i8mm_3$")
    set(processors max)
  elseif(name STREQUAL test_matmul)
    set(processors cortex-a53 max)
  elseif(name MATCHES "^(test_(hosts|movers|neon|pool|sort|static)|float_mode_cpu)$")
    set(processors cortex-a53)
  endif()
  set(${result} "${processors}" PARENT_SCOPE)
endfunction()

# Sets `result` to 1 for a test that is long in some build, and else to 0. ctest starts those first, so
# that no core is idle while the last one ends.
function(ingot_is_long name result)
  set(suites "test_(arm_encodings|failures|layouts|long_graphs|matmul)")
  if(name MATCHES "^(fuzz_|nvrtc_|package_|conformance_|${suites}$)")
    set(${result} 1 PARENT_SCOPE)
  else()
    set(${result} 0 PARENT_SCOPE)
  endif()
endfunction()

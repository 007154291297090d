include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${INGOT_XXHASH_INCLUDE_DIR} ${INGOT_UTHASH_INCLUDE_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(safety/samples.cmake)

# ingot_add_test(name COMMAND word... [ENVIRONMENT name=value...])
# Status 77 means that something is absent, and shows as skipped. The disk cache is off: PoCL has
# its own, and compiles each kernel twice to give Ingot a binary. Under qemu, a test of the sample
# becomes one for each of its processors.
function(ingot_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  list(APPEND test_ENVIRONMENT INGOT_CACHE_DIR=)
  if(INGOT_SANITIZE) # keeps the suites for every device off GPU drivers, which leak
    list(APPEND test_ENVIRONMENT INGOT_DEVICE=cpu)
  endif()
  ingot_sample_labels(${name} labels)
  ingot_sample_processors(${name} processors)
  ingot_is_long(${name} cost)
  set(properties PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 COST ${cost})
  if(processors)
    set(labels aarch64)
  else()
    add_test(NAME ${name} COMMAND ${test_COMMAND})
    set_tests_properties(${name} ${properties} LABELS "${labels}" ENVIRONMENT "${test_ENVIRONMENT}")
  endif()
  foreach(processor IN LISTS processors)
    add_test(NAME ${name}_on_${processor} COMMAND ${test_COMMAND})
    set_tests_properties(${name}_on_${processor} ${properties} LABELS aarch64
                         ENVIRONMENT "${test_ENVIRONMENT};QEMU_CPU=${processor}")
  endforeach()
  list(GET test_COMMAND 0 program)
  string(REGEX MATCHALL "TARGET_FILE:[^>]+" programs "${test_COMMAND};${test_ENVIRONMENT}")
  list(TRANSFORM programs REPLACE "TARGET_FILE:" "")
  if(TARGET ${program})
    list(APPEND programs ${program})
  endif()
  foreach(label IN LISTS labels)
    foreach(program IN LISTS programs)
      add_dependencies(sample_${label} ${program})
    endforeach()
  endforeach()
endfunction()

# The programs that the tests with each label run.
foreach(label aarch64 address coverage musl thread)
  add_custom_target(sample_${label})
endforeach()

file(GLOB fields CONFIGURE_DEPENDS bench/applications/*.c)
list(FILTER fields EXCLUDE REGEX "/(catalog|race)[.]c$")
set_source_files_properties(${fields} PROPERTIES COMPILE_OPTIONS -fwrapv)
# Bound lazily, so that `./dev bench against` can load a library that has no profiles.
set_source_files_properties(bench/serve.c PROPERTIES COMPILE_OPTIONS -fplt)
add_library(test_support STATIC ${fields} bench/applications/catalog.c
            bench/samples.c bench/serve.c bench/workloads.c
            conformance/ops.c conformance/script.c support/folder.c
            conformance/tokens.c support/noise.c support/plans.c support/tool.c support/workers.c
            ../examples/demo/edges.c)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC m -pthread)
set_target_properties(test_support PROPERTIES POSITION_INDEPENDENT_CODE ON)

# A program that links this and the static library verifies every plan after each pass.
add_library(verifying OBJECT support/verifying.c)
target_include_directories(verifying PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_options(verifying INTERFACE LINKER:--wrap=ig_plan_new)

# These use the public API alone.
add_executable(conformance conformance/main.c)
add_executable(bench bench/floats.c bench/main.c bench/timing.c ../examples/classifier/model.c)
add_executable(spellings bench/spellings/arithmetic.c bench/spellings/main.c
               bench/spellings/reductions.c bench/spellings/shapes.c)
add_library(fuzz_programs STATIC fuzz/arguments.c fuzz/compare.c fuzz/draft.c fuzz/generate.c
            fuzz/idioms.c fuzz/images.c fuzz/loops.c fuzz/patterns.c fuzz/pipelines.c fuzz/program.c)
string(COMPARE NOTEQUAL "${INGOT_SANITIZE}" "" sanitized)
target_compile_definitions(fuzz_programs PRIVATE SANITIZED=${sanitized})
target_include_directories(fuzz_programs PRIVATE ${PROJECT_SOURCE_DIR}/include)
add_executable(fuzz fuzz/main.c fuzz/shrink.c)
target_link_libraries(fuzz PRIVATE fuzz_programs verifying test_support ingot_static)
add_library(sweep MODULE bench/sweep/driver.c bench/sweep/services.c)
set_target_properties(sweep PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(tool conformance bench spellings sweep)
  target_link_libraries(${tool} PRIVATE test_support ingot)
endforeach()

foreach(program bert cnn columns filters images llm llm_tuned mobilenet)
  add_executable(program_${program} bench/programs/${program}.c)
  target_link_libraries(program_${program} PRIVATE test_support ingot)
  list(APPEND bench_programs program_${program})
endforeach()
add_custom_target(programs DEPENDS ${bench_programs})

# The applications again, with their loops compiled for speed. They displace test_support's.
if(NOT CMAKE_CROSSCOMPILING)
  add_library(tuned_fields OBJECT EXCLUDE_FROM_ALL ${fields})
  target_compile_options(tuned_fields PRIVATE -O3 -march=native -ffast-math -ffp-contract=fast -fopenmp)
  target_link_libraries(tuned_fields PRIVATE ingot)
  set_target_properties(tuned_fields PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_executable(applications EXCLUDE_FROM_ALL bench/applications/race.c)
  target_compile_options(applications PRIVATE -fopenmp)
  target_link_libraries(applications PRIVATE tuned_fields test_support ingot -fopenmp)
endif()

# time-loops and count_arm.py build these themselves. This target is for lint.
add_library(loops OBJECT EXCLUDE_FROM_ALL bench/counted.c bench/counted_library.c bench/loops.c
            bench/loops_main.c)
target_link_libraries(loops PRIVATE ingot)
target_compile_options(loops PRIVATE -fwrapv -fopenmp)

file(GLOB cases CONFIGURE_DEPENDS cases/*.cases)
list(FILTER cases EXCLUDE REGEX "/huge[.]cases$")
# Burn's results are other people's data, kept outside the project.
set(burn_cases ${PROJECT_SOURCE_DIR}/../shared/conformance/burn.cases)
if(EXISTS ${burn_cases})
  list(APPEND cases ${burn_cases})
endif()

ingot_add_test(conformance_runner COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/conformance/test_runner.sh
                                          $<TARGET_FILE:conformance>)

set(tested_isas ${ingot_isas} ${ingot_matmul_isas})
set(emitted_isas ${tested_isas})
list(REMOVE_ITEM emitted_isas baseline)

set(programs --count 2000)
set(structured_programs --structured --count 500)
set(emitted_programs --count 4000 --most 100000)
set(emitted_structured_programs --structured --count 500)
set(reference_cases ${cases})
if(INGOT_SANITIZE)
  set(reference_cases --every 4 ${cases}) # every fuzzer runs the reference too
  set(programs --count 500 --most 10000)
  set(structured_programs --structured --count 60 --most 10000)
  set(emitted_programs --count 2000 --most 3000)
  set(emitted_structured_programs --structured --count 200 --most 3000)
elseif(CMAKE_CROSSCOMPILING_EMULATOR)
  set(programs --count 300 --most 10000)
  set(structured_programs --structured --count 20 --most 5000)
  set(emitted_programs --count 500 --most 3000)
  set(emitted_structured_programs --structured --count 40 --most 3000)
  set(reference_cases --every 10 ${cases}) # its long double is software, and emulated
endif()

# Instrumented code has larger frames than the promise of a small stack allows for.
set(on_cpu --device cpu --jobs 1)
if(NOT INGOT_SANITIZE AND NOT INGOT_COVERAGE)
  list(APPEND on_cpu --small-stack)
endif()

ingot_add_test(conformance_reference
               COMMAND conformance --device reference --jobs 1 ${reference_cases})
set(first_seed 0)
foreach(isa IN LISTS tested_isas)
  foreach(threads 1 3)
    ingot_add_test(conformance_${isa}_${threads} COMMAND conformance ${on_cpu} ${cases}
                   ENVIRONMENT INGOT_JIT=off INGOT_ISA=${isa} INGOT_THREADS=${threads})
  endforeach()
  set(interpreting ENVIRONMENT INGOT_JIT=off INGOT_ISA=${isa} INGOT_THREADS=3)
  ingot_add_test(fuzz_${isa} COMMAND fuzz ${on_cpu} --seed ${first_seed} ${programs} ${interpreting})
  ingot_add_test(fuzz_structured_${isa}
                 COMMAND fuzz ${on_cpu} --seed ${first_seed} ${structured_programs} ${interpreting})
  math(EXPR first_seed "${first_seed} + 3000")
endforeach()

foreach(isa IN LISTS emitted_isas)
  set(emitting ENVIRONMENT INGOT_JIT=eager INGOT_ISA=${isa} INGOT_THREADS=3)
  ingot_add_test(conformance_native_${isa} COMMAND conformance ${on_cpu} ${cases} ${emitting})
  ingot_add_test(fuzz_native_${isa}
                 COMMAND fuzz ${on_cpu} --seed ${first_seed} ${emitted_programs} ${emitting})
  ingot_add_test(fuzz_structured_native_${isa}
                 COMMAND fuzz ${on_cpu} --seed ${first_seed} ${emitted_structured_programs} ${emitting})
  math(EXPR first_seed "${first_seed} + 4000")
endforeach()

# The GPUs, which compile, run a fixed sample.
foreach(device opencl cuda)
  ingot_add_test(conformance_${device} COMMAND conformance --device ${device} --jobs 1 --every 40
                 ${cases} ENVIRONMENT POCL_SIGFPE_HANDLER=0)
endforeach()

ingot_add_test(bench_runs COMMAND bench --device cpu --sizes 12 --seconds 0.001)
ingot_add_test(bench_runs_captured COMMAND bench --device cpu --sizes 12 --seconds 0.001 --captured)
ingot_add_test(spellings_agree COMMAND spellings --device cpu --height 16 --check)
ingot_add_test(bench_floats_run COMMAND bench --device cpu --floats=256x --seconds 0.001)

add_executable(test_float_mode safety/test_float_mode.c)
target_link_libraries(test_float_mode PRIVATE test_support ingot)
foreach(device cpu reference opencl cuda)
  ingot_add_test(float_mode_${device} COMMAND test_float_mode ${device})
endforeach()

# The rest need cmocka, which a cross build may lack.
find_library(INGOT_CMOCKA_LIBRARY cmocka DOC "cmocka's library (Debian: libcmocka-dev)")
if(NOT INGOT_CMOCKA_LIBRARY AND CMAKE_CROSSCOMPILING)
  return()
endif()
find_library(INGOT_CMOCKA_LIBRARY cmocka REQUIRED)
find_path(INGOT_CMOCKA_INCLUDE_DIR cmocka.h REQUIRED DOC "cmocka's header (Debian: libcmocka-dev)")
include_directories(SYSTEM ${INGOT_CMOCKA_INCLUDE_DIR})

# The suites link the static library, so that they can reach what is not exported.
file(GLOB suites CONFIGURE_DEPENDS graph/test_*.c fuse/test_*.c exec/runtime/test_*.c
     exec/cpu/test_*.c exec/io/test_*.c exec/gpu/test_codegen.c bench/test_*.c)
foreach(source IN LISTS suites)
  cmake_path(GET source STEM suite)
  add_executable(${suite} ${source})
  target_link_libraries(${suite} PRIVATE test_support ingot_static ${INGOT_CMOCKA_LIBRARY})
  if(CMAKE_CROSSCOMPILING_EMULATOR AND suite MATCHES "^test_(matmul|sort)$")
    ingot_add_test(${suite} COMMAND ${suite} 7) # every seventh example
    continue()
  elseif(NOT suite MATCHES "^test_(floats|gradients|gradient_extremes)$")
    ingot_add_test(${suite} COMMAND ${suite})
    continue()
  endif()
  # PoCL takes minutes to compile these suites' kernels, so `./dev prove opencl` runs them there.
  ingot_add_test(${suite} COMMAND ${suite} ENVIRONMENT INGOT_DEVICE=cpu)
  foreach(device reference cuda)
    ingot_add_test(${suite}_${device} COMMAND ${suite} ENVIRONMENT INGOT_DEVICE=${device})
  endforeach()
endforeach()
target_link_libraries(test_read_into PRIVATE verifying)
target_compile_definitions(test_plan_text
                           PRIVATE ARCHITECTURE_PAGE="${PROJECT_SOURCE_DIR}/docs/architecture.md")

if(emitted_isas)
  ingot_add_test(test_exhaustive_native COMMAND test_exhaustive ENVIRONMENT INGOT_JIT=eager)
  ingot_add_test(test_floats_native COMMAND test_floats
                 ENVIRONMENT INGOT_JIT=eager INGOT_DEVICE=cpu)
  add_subdirectory(exec/cpu/emitter)
endif()

add_subdirectory(safety)

# The rest run programs from scripts, which know of no emulator.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

ingot_add_test(bench_serves COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bench/test_serve.sh
                                    $<TARGET_FILE:bench>)

set(INGOT_PYTHON python3 CACHE STRING
    "A Python with NumPy, safetensors and gguf, and perhaps PyTorch and CuPy")
find_program(python ${INGOT_PYTHON} NO_CACHE)

add_subdirectory(examples)
add_subdirectory(exec/gpu)
add_subdirectory(package)
add_subdirectory(exchange)

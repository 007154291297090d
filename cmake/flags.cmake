# How all of Ingot's code is compiled. These settings end with Ingot's directory, so a project that
# includes it keeps its own.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# `$<CONFIG:>` is a build with no type, which CMake would leave unoptimised.
add_compile_options($<$<CONFIG:>:-O2> -Wall -Wextra -ffp-contract=off -fno-plt)
add_compile_definitions($<$<CONFIG:>:NDEBUG> _GNU_SOURCE)
add_link_options(LINKER:--as-needed)

if(INGOT_WERROR)
  add_compile_options(-Werror)
endif()

if(INGOT_SANITIZE)
  add_compile_options(-fsanitize=${INGOT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${INGOT_SANITIZE})
endif()

if(INGOT_MINIATURE)
  add_compile_definitions(IG_SCALE_DOWN=256)
endif()

if(INGOT_COVERAGE)
  add_link_options(-fprofile-instr-generate)
endif()

# Instrumented, the vector loops take over ten times as long to optimise as to compile plainly. And
# ThreadSanitizer does not see the wide accesses of a vectorised loop.
if(INGOT_SANITIZE OR INGOT_COVERAGE)
  set(ingot_vector_flags -O0 -fopenmp-simd)
else()
  set(ingot_vector_flags -O3 -fopenmp-simd)
endif()

# The instruction sets of exec/system/isa.h, narrowest first.
set(ingot_isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  list(APPEND ingot_isas avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(ingot_matmul_isas neon dotprod i8mm) # only matmul is compiled again for these
endif()
set(ingot_baseline_flags "")
set(ingot_avx2_flags -march=x86-64-v3)
set(ingot_avx512_flags -march=x86-64-v4 -mavx512vbmi -mavx512vbmi2 -mavx512vnni -mavx512bitalg
                       -mavx512vpopcntdq -mprefer-vector-width=512)
set(ingot_neon_flags -DIG_NEON)
set(ingot_dotprod_flags -DIG_NEON -DIG_DOTPROD -march=armv8.2-a+dotprod)
set(ingot_i8mm_flags -DIG_NEON -DIG_DOTPROD -DIG_I8MM -march=armv8.2-a+dotprod+i8mm)

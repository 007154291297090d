# The shared library `ingot` and the static `ingot_static`, linked from one set of objects.

find_path(INGOT_XXHASH_INCLUDE_DIR xxhash.h REQUIRED DOC "xxHash's header (Debian: libxxhash-dev)")
find_path(INGOT_UTHASH_INCLUDE_DIR uthash.h REQUIRED DOC "uthash's header (Debian: uthash-dev)")
find_path(INGOT_JSMN_INCLUDE_DIR jsmn.h REQUIRED DOC "jsmn's header (Debian: libjsmn-dev)")

# Sets `result` to a generated source that holds the text of `file` as `ig_embedded_<stem>`.
function(ingot_embed file result)
  cmake_path(GET file STEM stem)
  set(source ${PROJECT_BINARY_DIR}/embedded/${stem}.c)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DNAME=ig_embedded_${stem} -DOUTPUT=${source}
            -P ${script}
    DEPENDS ${file} ${script}
    VERBATIM)
  set(${result} ${source} PARENT_SCOPE)
endfunction()

# Compiles the sources that follow `name` into both libraries.
function(ingot_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
  target_compile_options(${name} PRIVATE -Wconversion -pthread -fno-semantic-interposition)
  target_include_directories(${name} PRIVATE . include)
  target_include_directories(${name} SYSTEM PRIVATE ${INGOT_XXHASH_INCLUDE_DIR}
                                                    ${INGOT_UTHASH_INCLUDE_DIR}
                                                    ${INGOT_JSMN_INCLUDE_DIR})
  target_sources(ingot PRIVATE $<TARGET_OBJECTS:${name}>)
  target_sources(ingot_static PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

add_library(ingot SHARED)
add_library(ingot_static STATIC)
add_library(ingot::ingot ALIAS ingot)
add_library(ingot::static ALIAS ingot_static)
foreach(library ingot ingot_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ingot)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE m -pthread ${CMAKE_DL_LIBS})
endforeach()

# Until 1.0 a minor version may change the ABI.
set_target_properties(ingot PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# The library's calls of its own exported functions are bound directly.
target_link_options(ingot PRIVATE LINKER:-Bsymbolic-functions)
if(NOT INGOT_SANITIZE) # clang leaves a sanitizer's runtime to the executable
  target_link_options(ingot PRIVATE LINKER:--no-undefined)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS graph/*.c fuse/*.c exec/*.c)
file(GLOB_RECURSE vector_sources CONFIGURE_DEPENDS exec/cpu/interpreter/loops/*.c
     exec/cpu/library/*.c)
file(GLOB_RECURSE texts CONFIGURE_DEPENDS exec/*.inc)
list(REMOVE_ITEM sources ${vector_sources})
set(headers graph/core/semantics.h graph/core/transcendentals.h graph/core/scaled.h)
foreach(bits 32 64) # of a device's widest float
  set(definitions ${PROJECT_BINARY_DIR}/embedded/definitions_${bits}.inc)
  add_custom_command(
    OUTPUT ${definitions}
    COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_C_COMPILER} -DFOLDER=${PROJECT_SOURCE_DIR}/graph/core
            -DBITS=${bits} -DOUTPUT=${definitions} -P ${CMAKE_CURRENT_LIST_DIR}/definitions.cmake
    DEPENDS ${headers} ${CMAKE_CURRENT_LIST_DIR}/definitions.cmake
    VERBATIM)
  list(APPEND texts ${definitions})
endforeach()
foreach(text IN LISTS texts)
  ingot_embed(${text} source)
  list(APPEND sources ${source})
endforeach()
ingot_add_objects(ingot_objects ${sources})
include(${CMAKE_CURRENT_LIST_DIR}/inner_names.cmake)
target_compile_options(ingot_objects PRIVATE "SHELL:-include \"${ingot_inner_names}\"")
file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
ingot_add_objects(ingot_api ${api_sources})
# gcc clears and copies small structs with `rep`, which costs planning 4%. Clang's tools, which read
# exported commands, refuse these flags.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND avx2 IN_LIST ingot_isas AND NOT CMAKE_EXPORT_COMPILE_COMMANDS)
  set(strategy vector_loop:256:noalign,libcall:-1:noalign)
  target_compile_options(ingot_objects PRIVATE -mmemset-strategy=${strategy}
                                               -mmemcpy-strategy=${strategy})
endif()
if(INGOT_LIBFUZZER)
  target_compile_options(ingot_objects PRIVATE -fsanitize=fuzzer-no-link)
endif()
if(INGOT_COVERAGE)
  target_compile_options(ingot_objects PRIVATE -fprofile-instr-generate -fcoverage-mapping)
endif()

set(matmul_sources ${vector_sources})
list(FILTER matmul_sources INCLUDE REGEX "/library/matmul/[^/]+$")
list(FILTER matmul_sources EXCLUDE REGEX "/view.c$")
list(GET ingot_isas -1 widest_isa)
foreach(isa IN LISTS ingot_isas ingot_matmul_isas)
  if(isa IN_LIST ingot_isas)
    ingot_add_objects(ingot_${isa} ${vector_sources})
  else()
    ingot_add_objects(ingot_${isa} ${matmul_sources})
  endif()
  target_compile_definitions(ingot_${isa} PRIVATE IG_ISA_SUFFIX=${isa})
  target_compile_options(ingot_${isa} PRIVATE ${ingot_vector_flags} -fno-trapping-math
                                              -fno-math-errno ${ingot_${isa}_flags})
  if(NOT isa MATCHES "^(${widest_isa}|i8mm)$") # so that clang-tidy and editors see few copies
    set_target_properties(ingot_${isa} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()

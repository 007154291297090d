# Outside Ingot's own build, this folder is a project that uses the installed library.
if(NOT PROJECT_NAME STREQUAL ingot)
  cmake_minimum_required(VERSION 3.21)
  project(ingot_examples C)
  if(NOT TARGET ingot::ingot)
    find_package(ingot REQUIRED)
  endif()
  add_compile_definitions(_GNU_SOURCE)
  find_path(INGOT_UTHASH_INCLUDE_DIR uthash.h DOC "uthash's header (Debian: uthash-dev)")
endif()

foreach(example first_graph reading_dot devices deferred_reads life frames group_by join int8_layer
                hamming)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE ingot::ingot)
endforeach()

add_executable(classifier classifier/main.c classifier/model.c)
target_link_libraries(classifier PRIVATE ingot::ingot)

find_path(INGOT_PCRE2_INCLUDE_DIR pcre2.h DOC "PCRE2's header (Debian: libpcre2-dev)")
find_library(INGOT_PCRE2_LIBRARY pcre2-8 DOC "PCRE2's library (Debian: libpcre2-dev)")
if(INGOT_PCRE2_INCLUDE_DIR AND INGOT_PCRE2_LIBRARY AND INGOT_UTHASH_INCLUDE_DIR)
  add_executable(llm llm/formats.c llm/main.c llm/merge.c llm/model.c llm/tokenizer.c llm/weights.c
                 llm/words.c)
  target_include_directories(llm SYSTEM PRIVATE ${INGOT_PCRE2_INCLUDE_DIR}
                                                ${INGOT_UTHASH_INCLUDE_DIR})
  target_link_libraries(llm PRIVATE ingot::ingot m ${INGOT_PCRE2_LIBRARY})
else()
  message(STATUS "PCRE2 or uthash was not found, so the language model is not built")
endif()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  foreach(example sharded_group_by halo_stencil)
    add_executable(${example} mpi/${example}.c)
    target_link_libraries(${example} PRIVATE ingot::ingot MPI::MPI_C)
  endforeach()
else()
  message(STATUS "MPI was not found, so its examples are not built")
endif()

find_path(INGOT_STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb DOC "stb's headers (Debian: libstb-dev)")
find_path(INGOT_EXIF_INCLUDE_DIR libexif/exif-data.h DOC "libexif's headers (Debian: libexif-dev)")
find_library(INGOT_EXIF_LIBRARY exif DOC "libexif's library (Debian: libexif-dev)")
if(INGOT_STB_INCLUDE_DIR AND INGOT_EXIF_INCLUDE_DIR AND INGOT_EXIF_LIBRARY)
  add_library(stb OBJECT demo/stb.c)
  target_include_directories(stb SYSTEM PUBLIC ${INGOT_STB_INCLUDE_DIR})
  target_link_libraries(stb PUBLIC m)

  add_library(photographs STATIC demo/background.c demo/edges.c demo/exif.c demo/files.c)
  target_include_directories(photographs SYSTEM PRIVATE ${INGOT_EXIF_INCLUDE_DIR})
  target_link_libraries(photographs PUBLIC ingot::ingot PRIVATE stb ${INGOT_EXIF_LIBRARY})

  add_executable(demo demo/main.c demo/picture.c)
  target_link_libraries(demo PRIVATE photographs)

  add_executable(resnet resnet/main.c resnet/network.c resnet/prepare.c)
  target_link_libraries(resnet PRIVATE photographs)
else()
  message(STATUS "stb or libexif was not found, so the demo and the ResNet are not built")
endif()

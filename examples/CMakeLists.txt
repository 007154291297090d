foreach(example first_graph devices deferred_reads)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE ingot::ingot)
endforeach()

add_executable(classifier classifier/main.c classifier/model.c)
target_link_libraries(classifier PRIVATE ingot::ingot)

find_path(INGOT_STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb DOC "stb's headers (Debian: libstb-dev)")
if(INGOT_STB_INCLUDE_DIR)
  add_library(stb OBJECT demo/stb.c)
  target_include_directories(stb SYSTEM PUBLIC ${INGOT_STB_INCLUDE_DIR})
  target_link_libraries(stb PUBLIC m)

  add_executable(demo demo/edges.c demo/exif.c demo/files.c demo/main.c demo/picture.c)
  target_link_libraries(demo PRIVATE ingot::ingot stb)
else()
  message(STATUS "stb's headers were not found, so the demo is not built")
endif()

# Writes the file `ingot_notices`, with the licence of each library that is compiled into Ingot's. The
# text comes from the very headers that are compiled, so it is right for their versions.

set(ingot_notices ${PROJECT_BINARY_DIR}/copyright)
set(notices "Ingot's libraries contain code from the headers below, under these terms.
Whoever passes the libraries on, alone or inside a program, should pass this file on too.\n")
foreach(header ${INGOT_XXHASH_INCLUDE_DIR}/xxhash.h ${INGOT_UTHASH_INCLUDE_DIR}/uthash.h
               ${INGOT_UTHASH_INCLUDE_DIR}/utlist.h ${INGOT_JSMN_INCLUDE_DIR}/jsmn.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(FIND "${text}" "*/" end)
  string(SUBSTRING "${text}" 0 ${end} comment)
  if(NOT comment MATCHES "Copyright.*PROVIDED.*AS")
    message(WARNING "${header} does not begin with its licence, so ${ingot_notices} lacks that")
    set(comment "See the licence that came with this header.")
  endif()
  string(REGEX REPLACE "(^/|\n )[*] ?" "\n" comment "${comment}")
  string(STRIP "${comment}" comment)
  cmake_path(GET header FILENAME name)
  string(APPEND notices "\n======== ${name} ========\n\n${comment}\n")
endforeach()
file(CONFIGURE OUTPUT ${ingot_notices} CONTENT "@notices@" @ONLY)

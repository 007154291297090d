# Sets `ingot_version` from the public header, which is its one source.

cmake_path(SET header NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../include/ingot/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(STRINGS ${header} numbers REGEX "^#define IG_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM numbers REPLACE "^.* " "")
list(JOIN numbers . ingot_version)

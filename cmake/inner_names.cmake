# Writes the header `ingot_inner_names`, which gives each public function ig_NAME the symbol
# ig_inner_NAME. The library is compiled with it, but for api/, whose entry.h says why.

file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/ingot/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
set(pragmas "")
foreach(header IN LISTS public_headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\nIG_API [^(]*[(]" declarations "${text}")
  foreach(declaration IN LISTS declarations)
    string(REGEX MATCH "ig_([a-z0-9_]+)[(]" name "${declaration}")
    string(APPEND pragmas "#pragma redefine_extname ig_${CMAKE_MATCH_1} ig_inner_${CMAKE_MATCH_1}\n")
  endforeach()
endforeach()
set(ingot_inner_names ${PROJECT_BINARY_DIR}/inner_names.h)
file(CONFIGURE OUTPUT ${ingot_inner_names} CONTENT "${pragmas}")

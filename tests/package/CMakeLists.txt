set(here ${CMAKE_CURRENT_SOURCE_DIR})
ingot_add_test(exports COMMAND ${here}/test_exports.sh $<TARGET_LINKER_FILE:ingot>
                               $<TARGET_FILE:ingot_static> ${PROJECT_SOURCE_DIR}/include $<CONFIG>)
ingot_add_test(contracts COMMAND ${here}/test_contracts.sh ${PROJECT_SOURCE_DIR}/include)
find_program(layers_python python3 NO_CACHE)
if(layers_python)
  ingot_add_test(layers COMMAND ${layers_python} -B ${here}/test_layers.py ${PROJECT_SOURCE_DIR})
endif()

# The rest build programs as a user does, so without the runtime that a sanitized library needs.
if(INGOT_SANITIZE)
  return()
endif()

function(add_header_test family c_compiler cxx_compiler)
  ingot_add_test(header_${family} COMMAND ${here}/test_header.sh $<TARGET_FILE:ingot>
                 ENVIRONMENT CC=${c_compiler} CXX=${cxx_compiler})
endfunction()
add_header_test(gcc gcc g++)
add_header_test(clang clang clang++)

if(TARGET demo AND INGOT_INSTALL)
  foreach(way install deb fetch)
    ingot_add_test(package_${way} COMMAND ${here}/test_package.sh ${way} ${PROJECT_BINARY_DIR}
                   ENVIRONMENT CC=${CMAKE_C_COMPILER} "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
                               STB=${INGOT_STB_INCLUDE_DIR} XXHASH=${INGOT_XXHASH_INCLUDE_DIR}
                               UTHASH=${INGOT_UTHASH_INCLUDE_DIR} JSMN=${INGOT_JSMN_INCLUDE_DIR})
  endforeach()
  set_tests_properties(package_install package_deb PROPERTIES RESOURCE_LOCK install_manifest)
endif()

# For lint.
add_library(header OBJECT EXCLUDE_FROM_ALL header.c)
target_link_libraries(header PRIVATE ingot)

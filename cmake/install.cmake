# What `cmake --install` and `cpack` deliver. No installed file names the prefix, so it can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/ingot)
set_target_properties(ingot_static PROPERTIES EXPORT_NAME static)
install(TARGETS ingot ingot_static EXPORT ingot INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN *.h)

install(EXPORT ingot NAMESPACE ingot:: FILE ingotTargets.cmake DESTINATION ${package_directory})
write_basic_package_version_file(ingotConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/ingotConfig.cmake ${PROJECT_BINARY_DIR}/ingotConfigVersion.cmake
        DESTINATION ${package_directory})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ingot.pc.in ingot.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Debian gives the notices this name, and keeps it even on systems that drop other documents.
if(NOT PROJECT_IS_TOP_LEVEL)
  install(FILES ${ingot_notices} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/ingot)
else()
  install(FILES ${ingot_notices} TYPE DOC)
  install(CODE "set(root [[${PROJECT_SOURCE_DIR}]])\nset(destination [[${CMAKE_INSTALL_DOCDIR}]])")
  install(SCRIPT cmake/manual.cmake)

  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Ingot project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "A C11 library that fuses tensor ops into a few kernels, and runs them\non a CPU or a GPU.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also has dpkg run ldconfig
  include(CPack)
endif()

# What find_package(ingot) reads. The libraries need only the C library, so there is no more to find.

include("${CMAKE_CURRENT_LIST_DIR}/ingotTargets.cmake")

foreach(_ingot_component IN LISTS ingot_FIND_COMPONENTS)
  if(_ingot_component MATCHES "^(ingot|shared|static)$")
    set(ingot_${_ingot_component}_FOUND TRUE)
  else()
    set(ingot_${_ingot_component}_FOUND FALSE)
    if(ingot_FIND_REQUIRED_${_ingot_component})
      set(ingot_FOUND FALSE)
      set(ingot_NOT_FOUND_MESSAGE "Ingot has no component \"${_ingot_component}\". \
It has shared (the target ingot::ingot) and static (ingot::static).")
    endif()
  endif()
endforeach()
unset(_ingot_component)

# Tests the code in the manual, straight from its text. Each block is named PAGE_SECTION.
#
# - A C block with a `main` is a program, which must succeed and print exactly the text block that
#   follows it. So is a Python block that a text block follows.
# - Any other C block is a fragment, which test_manual.c can include as manual/NAME.inc. On the pages
#   of `tested_whole`, it must.

set(tested_whole capture columns fusion guide images inference limits ops)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/manual)
set(harness ${CMAKE_CURRENT_SOURCE_DIR}/test_manual.c)
file(READ ${harness} harness_text)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages} ${harness})
add_custom_target(manual)

# Leaves the file alone if it has that text, so that nothing is built again.
function(write_block file text)
  file(CONFIGURE OUTPUT ${folder}/${file} CONTENT "@text@" @ONLY)
endfunction()

function(add_manual_program name language code rest)
  if(NOT rest MATCHES "^\n\n```text\n([^`]*)```")
    message(FATAL_ERROR "The manual's program ${name} needs its output after it, in a text block")
  endif()
  write_block(${name}.txt "${CMAKE_MATCH_1}")
  if(language STREQUAL "c")
    write_block(${name}.c "${code}")
    add_executable(manual_${name} ${folder}/${name}.c)
    target_link_libraries(manual_${name} PRIVATE ingot::ingot)
    add_dependencies(manual manual_${name})
    set(program $<TARGET_FILE:manual_${name}>)
  elseif(python AND NOT INGOT_SANITIZE) # Python cannot load a sanitized library
    write_block(${name}.py "${code}")
    set(program ${python}$<SEMICOLON>${folder}/${name}.py)
  else()
    return()
  endif()
  ingot_add_test(manual_${name} ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:ingot>
                 COMMAND ${CMAKE_COMMAND} -DPROGRAM=${program} -DEXACTLY=${folder}/${name}.txt
                         -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_output.cmake)
endfunction()

function(add_manual_page path)
  get_filename_component(page ${path} NAME_WE)
  file(READ ${path} rest)
  set(section top)
  while(rest MATCHES "\n(##+ ([^\n]+)|```(c|python)\n([^`]*)```)(.*)")
    set(language "${CMAKE_MATCH_3}")
    set(code "${CMAKE_MATCH_4}")
    set(rest "${CMAKE_MATCH_5}")
    if(NOT language)
      string(MAKE_C_IDENTIFIER "${CMAKE_MATCH_2}" section)
      continue()
    endif()
    string(TOLOWER ${page}_${section} name)
    if(code MATCHES "int main\\(" OR (language STREQUAL "python" AND rest MATCHES "^\n\n```text"))
      add_manual_program(${name} ${language} "${code}" "${rest}")
    elseif(language STREQUAL "c")
      write_block(${name}.inc "${code}")
      if(page IN_LIST tested_whole AND (name IN_LIST seen OR NOT harness_text MATCHES "/${name}.inc"))
        message(FATAL_ERROR "${path}: ${name} needs a section of its own, and a test in ${harness}")
      endif()
      list(APPEND seen ${name})
    endif()
  endwhile()
endfunction()

foreach(page IN LISTS pages)
  add_manual_page(${page})
endforeach()

add_executable(test_manual ${harness})
target_include_directories(test_manual PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(test_manual PRIVATE ingot::ingot m ${INGOT_CMOCKA_LIBRARY})
add_dependencies(manual test_manual)
ingot_add_test(manual_fragments COMMAND test_manual)

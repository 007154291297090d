# cmake -DPROGRAM=path (-DEXPECTED=regex | -DEXACTLY=file) -P expect_output.cmake
# ctest's own PASS_REGULAR_EXPRESSION would ignore the exit status.

execute_process(COMMAND ${PROGRAM} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(EXACTLY)
  file(READ ${EXACTLY} text)
  if(NOT output STREQUAL text)
    message(FATAL_ERROR "${PROGRAM} printed\n${output}\ninstead of\n${text}")
  endif()
elseif(NOT output MATCHES "${EXPECTED}")
  message(FATAL_ERROR "${PROGRAM} printed\n${output}\nwhich does not match\n${EXPECTED}")
endif()

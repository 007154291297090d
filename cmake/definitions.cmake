# cmake -DCOMPILER=cc -DFOLDER=graph/core -DBITS=64 -DOUTPUT=file -P definitions.cmake
# Writes the functions and types that the CPU shares with GPUs, with their macros expanded and one
# to a line, so that a kernel can be given only those that it uses.

string(COMPARE EQUAL ${BITS} 64 has_f64)
execute_process(
  COMMAND ${COMPILER} -E -P -undef -DIG_PRELUDE -DIG_HAS_F64=${has_f64} -include ${FOLDER}/semantics.h
          -include ${FOLDER}/transcendentals.h -x c ${FOLDER}/scaled.h
  OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "[ \n]+" " " text " ${text}")
string(REGEX REPLACE " (IG_FUNCTION|typedef) " "\n\\1 " text "${text}")
string(STRIP "${text}" text)
file(WRITE "${OUTPUT}" "${text}\n")

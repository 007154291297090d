# cmake -DINPUT=file -DNAME=symbol -DOUTPUT=file.c -P embed.cmake
# Writes a C source that defines NAME as the bytes of INPUT and a NUL.

file(READ "${INPUT}" hex HEX)
string(REPEAT "." 48 one_line)
string(REGEX REPLACE "(${one_line})" "\\1\"\n\"" lines "${hex}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "\\\\x\\1" escaped "${lines}")
file(WRITE "${OUTPUT}" "const char ${NAME}[] =\n\"${escaped}\";\n")

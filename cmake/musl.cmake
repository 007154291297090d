# A toolchain file: builds against musl on Debian, with the wrapper in musl-tools. A system whose own
# C library is musl needs none.

set(CMAKE_C_COMPILER musl-gcc)

# `./dev test musl` puts cmocka here, and the other headers that are not the C library's.
list(APPEND CMAKE_PREFIX_PATH ${CMAKE_CURRENT_LIST_DIR}/../.tools/musl)
set(CMAKE_IGNORE_PATH /usr/include /usr/local/include)

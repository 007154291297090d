#!/usr/bin/env bash
# Each public header compiles alone and without a warning, as C with $CC and as C++ with $CXX.
# So does header.c, which then runs with the shared library $1.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
include=$here/../../include
command -v "$CC" && command -v "$CXX" || exit 77
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

check() {
    local compile=("$@" -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Werror
        -I"$include")
    for header in "$include"/ingot/*.h; do
        "${compile[@]}" -fsyntax-only - <<<"#include <ingot/${header##*/}>"
    done
    "${compile[@]}" "$here/header.c" -x none "$library" -Wl,-rpath,"${library%/*}" -o "$scratch/header"
    "$scratch/header"

    # A tensor is no scalar, even where warnings are off.
    if "${compile[@]}" -w -fsyntax-only -DADDEND=x "$here/header.c" 2>/dev/null; then
        echo "$1 took a tensor for a scalar"
        exit 1
    fi
}

library=$1
check "$CC" -x c -std=c11
check "$CXX" -x c++ -std=c++17
check "$CXX" -x c++ -std=c++11

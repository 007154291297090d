#!/usr/bin/env bash
# The shared library $1 has a versioned soname, exports exactly the functions that the headers under
# $3 declare, and imports nothing that ends the process or starts one. The static library $2 has only
# ig_ names.
set -euo pipefail
symbols() { nm --format=just-symbols --without-symbol-versions "$@" | sort -u; }

readelf --dynamic "$1" | grep -E 'SONAME.*\[libingot\.so\.[0-9]+\.[0-9]+\]'

# This does not look for IG_API, so that a function which lacks it is found.
declared=$(grep -rhoP '^(?!static|template|typedef)\w[^(]*\b\Kig_\w+(?=\()' "$3" | sort -u)
diff <(echo "$declared") <(symbols --dynamic --defined-only "$1")

imported=$(symbols --dynamic --undefined-only "$1")
if grep -xE 'abort|(_|quick_)?exit|_Exit|errx?' <<<"$imported"; then exit 1; fi
if grep -xE '_?_?(v?fork|Fork|clone3?|f?exec[lv].*|(posix|pidfd)_spawn.*|system|popen|daemon|wordexp)' \
    <<<"$imported"; then exit 1; fi
# $4 is the build type: assertions are for debug builds.
if [[ ${4:-} != Debug ]] && grep -x __assert_fail <<<"$imported"; then exit 1; fi

# Names that start with an underscore are the compiler's.
linked=$(symbols --extern-only --defined-only "$2")
if grep -vE '^(ig_|_|$)' <<<"$linked"; then exit 1; fi

#!/usr/bin/env bash
# The shared library $1 exports exactly the functions that the headers under $2 declare, and imports
# nothing that ends the process.
set -euo pipefail
symbols() { nm --dynamic --format=just-symbols --without-symbol-versions "$2" "$1" | sort; }

declared=$(grep -rhoP '^IG_API [^(]*\b\Kig_\w+(?=\()' "$2" | sort -u)
diff <(echo "$declared") <(symbols "$1" --defined-only)

imported=$(symbols "$1" --undefined-only)
if grep -xE 'abort|_?exit' <<<"$imported"; then exit 1; fi

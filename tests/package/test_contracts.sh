#!/usr/bin/env bash
# Every function in the headers under $1 has a contract: a comment above it, or above the group that
# it stands in. A blank line ends a group.
set -euo pipefail
find "$1" -name '*.h' -exec awk '
    FNR == 1 || /^$/ { covered = 0 }
    /^\/\*/ { covered = 1 }
    /^IG_API / { functions++ }
    /^IG_API / && !covered { print FILENAME ":" FNR ": no contract: " $0; failed = 1 }
    END { exit failed || !functions }' {} +

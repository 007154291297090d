#!/usr/bin/env bash
# The example $1 writes pictures that dot renders, with a frame for each kernel that then runs.
set -euo pipefail
command -v dot || exit 77
frames() { "$@" 2>/dev/null | dot -Tsvg | awk '/class="cluster"/ { n++ } END { print n + 0 }'; }

fused=$(frames "$1")
recorded=$(frames "$1" graph)
diff <(echo "$fused kernels ran") <("$1" 2>&1 >/dev/null)
((fused == 2 && recorded == 0))

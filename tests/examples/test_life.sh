#!/usr/bin/env bash
# The example $1 agrees with its plain loop, and its peak of memory is the same in every report.
set -euo pipefail
"$1" | awk '{ print }
    /^generation/ { reports++; if (!seen[$3]++) peaks++ }
    END { exit !(reports > 1 && peaks == 1 && $0 == "equal to the plain loop") }'

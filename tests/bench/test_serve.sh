#!/usr/bin/env bash
# Checks the commands of serve.h, on which `./dev bench against` relies. The argument is build/bench.
set -euo pipefail
bench=$1

# ask COMMANDS OPTION...
ask() { tr ';' '\n' <<<"$1" | "$bench" --device cpu --serve "${@:2}"; }

expect() {
    [[ $1 =~ $2 ]] || { echo "'$1' does not match '$2'" >&2 && exit 1; }
}

sobel=(--only sobel --sizes 12)
expect "$(ask 'calls 3' "${sobel[@]}")" '^[0-9.]+ [0-9.]+ [0-9.]+$'
expect "$(ask 'time 0' "${sobel[@]}")" '^[0-9.]+$'
expect "$(ask 'sleep' "${sobel[@]}" 2>&1 || echo failed)" "no command is named 'sleep'.*failed"

# An integer result has the digest that the peers are compared with; a float result has a sum.
read -r hash sum < <(ask digest "${sobel[@]}")
expect "$("$bench" --device cpu --seconds 0.001 "${sobel[@]}") $sum" "\"digest\": \"$hash\"} 0$"
expect "$(ask digest '--floats=gelu forward 256x')" '^0{16} [1-9]'

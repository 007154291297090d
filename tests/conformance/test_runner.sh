#!/usr/bin/env bash
# Checks that the conformance runner, whose path is $1, fails what it should.
set -euo pipefail
runner=$1
cases=$(mktemp)
trap 'rm -f "$cases"' EXIT

# check STATUS TEXT [OPTION...]: the runner exits with STATUS, and prints TEXT.
check() {
    local output status=0
    output=$("$runner" --device cpu "${@:3}" "$cases" 2>&1) || status=$?
    [[ $status == "$1" && $output == *"$2"* ]] && return
    printf 'wanted status %s and "%s", but got status %s and:\n%s\nfrom:\n' "$1" "$2" $status "$output"
    cat "$cases"
    exit 1
}

# fails TEXT LINE...: a case that ends in these lines fails with TEXT, and its neighbours pass.
fails() {
    printf '%s\n' 'case before' 'case wrong' 'a = data i32 [2] 7 0' "${@:2}" 'case after' >"$cases"
    check 1 "$1"
    check 1 'FAIL wrong'
    check 1 '2 passed, 1 failed'
}

fails 'element 1 is 0, not 1' 'expect a i32 [2] 7 1'
fails 'it is i32 [2]' 'expect a u32 [2] 7 0'
fails 'it is i32 [2]' 'expect a i32 [2,1] 7 0'
fails 'do not fill' 'expect a i32 [2] 7'
fails 'not a value of i32' 'expect a i32 [2] 7 4294967296'
fails 'the digest is' 'digest a i32 [2] 0123456789abcdef'
fails 'element 0 is 7' 'b = cast a f32' 'near 0.01 b f32 [2] 7.1 0'
fails 'the read succeeded' 'fault a'
fails 'div' 'b = div a a' 'expect b i32 [2] 1 0'
fails 'was not refused' 'refuse b = add a 1'
fails "no op named 'frobnicate'" 'refuse b = frobnicate a'
fails "no tensor is named 'c'" 'refuse b = add a c'
fails 'malformed' 'refuse b = reshape a [3'
fails 'too many arguments' 'refuse b = neg a a'
fails 'does not have 2 results' 'b c = neg a'
fails 'not a statement' 'inspect a'
fails "no tensor is named 'a'" 'drop a' 'b = neg a'
fails 'element 0 is 40, not 0' 'loop 3' 'b = add a $+10' 'assign a b' 'end' 'expect a i32 [2] 0 0'
fails 'element 0 is 10, not 0' 'loop 3' 'b = add a $' 'retain a b' 'end' 'expect a i32 [2] 0 0'
fails 'in step 1, at' 'loop 2' 'b = add a $' 'expect b i32 [2] 7 0' 'end'
fails "no tensor is named 'b'" 'loop 2' 'b = neg a' 'end' 'eval b'
fails 'outside the loop' 'loop 2' 'b = neg a' 'assign b a' 'end'
fails 'it is i32 [1]' 'b = max a' 'assign a b'
fails 'do not nest' 'loop 2' 'loop 2'
fails 'positive number' 'loop 0' 'end'
fails 'no loop is open' 'end'
fails 'has no' 'loop 2'

check 0 '1 passed, 0 failed' --only after
check 0 '2 passed, 0 failed' --every 2
check 2 "no case is named 'other'" --only other
check 77 'cuda' --device cuda:99

echo 'a = zeros i32 [1]' >"$cases"
check 1 '0 passed, 1 failed'

# A limit on processor time kills the worker of a case that would take hours.
printf '%s\n' 'case endless' 'a = arange u64 1 1099511627776 1' 'b = powi a a' 'c = sum b u64' \
    'eval c' 'case after' >"$cases"
ulimit -c 0 -t 1
check 1 'FAIL endless' --jobs 1
check 1 '1 passed, 1 failed' --jobs 1

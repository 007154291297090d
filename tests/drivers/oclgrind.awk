# Passes on a program's output, with each of Oclgrind's reports once, as its kind and source lines.
# Fails on any report but a race between a read and a write in global memory. Kernels make those on
# purpose, where the value read is dropped or checked: docs/gpu-internals.md lists them.

function end_report() {
    if (report ~ /^Read-write data race at global memory/) races++
    else if (report != "" && !seen[report]++) { print "FAIL: " report; failed = 1 }
    report = ""
}

# A report is a line after an empty one, and the indented lines that follow it.
/^\t/ {
    if (report == "") { report = pending; pending = ""; sub(/ address .*/, "", report) }
    if (is_source) report = report "\n" $0
    is_source = /At line/
    next
}
{ end_report() }
pending != "" { print pending; pending = "" }
after_gap { pending = $0 }
!after_gap && !/^([0-9]+ warnings? generated[.])?$/ { print; fflush() }
{ after_gap = $0 == "" }
END {
    end_report()
    if (pending != "") print pending
    if (races) print races " reads of global memory raced with a write"
    exit failed
}

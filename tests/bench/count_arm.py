#!/usr/bin/env python3
"""Counts the AArch64 instructions that Ingot and the hand loops execute: see README.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# By INGOT_ISA: the processor that qemu emulates, and what gcc may use.
LEVELS = {
    "neon": ("cortex-a53", "armv8-a"),
    "dotprod": ("neoverse-n1", "armv8.2-a+dotprod"),
    "i8mm": ("max", "armv8.6-a"),
}


def link(build: Path, architecture: str, names: list[str], program: Path) -> None:
    flags = ["-O3", f"-march={architecture}", "-fwrapv", "-fopenmp-simd"]
    sources = [ROOT / "tests/bench" / name for name in names]
    libraries = [build / "tests/libtest_support.a", build / "libingot.a", "-lm"]
    includes = [f"-I{ROOT}", f"-I{ROOT / 'include'}"]
    command = ["aarch64-linux-gnu-gcc", *flags, *includes, *sources, *libraries, "-o", program]
    subprocess.run(command, check=True)


def count_between_marks(log: Iterable[bytes]) -> list[int]:
    """qemu lists a block's instructions before its first run, and names the block at each run."""
    sizes: dict[bytes, int] = {}  # by the line that names a block
    marks: list[int] = []
    total = listed = 0
    for line in log:
        if not line.startswith(b"Trace"):
            listed += line.startswith(b"0x")
            continue
        if listed:
            sizes[line], listed = listed, 0
        total += sizes[line]
        if line.endswith(b" mark\n"):
            marks.append(total)
    return [end - start for start, end in zip(marks[::2], marks[1::2], strict=True)]


def count(program: Path, processor: str, arguments: list[str]) -> tuple[list[str], list[int]]:
    """The names that the program prints, and the counts between its pairs of marks."""
    reader, writer = os.pipe()
    emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", processor]
    logging = ["-d", "in_asm,exec,nochain", "-D", f"/dev/fd/{writer}"]
    command = [*emulator, *logging, str(program), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, pass_fds=[writer]) as qemu:
        os.close(writer)
        with open(reader, "rb") as log:
            counts = count_between_marks(log)
        names = qemu.communicate()[0].split()
    if qemu.returncode or not names:
        sys.exit("the workloads did not run")
    return names, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="by default, all that have a hand loop")
    parser.add_argument("--build", type=Path, default=ROOT / "build-aarch64")
    parser.add_argument("--isa", choices=LEVELS, default="neon")
    parser.add_argument("--size", type=int, choices=range(12, 25, 2), default=18)
    options = parser.parse_args()
    processor, architecture = LEVELS[options.isa]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "counted"
        link(options.build, architecture, ["counted.c", "loops.c"], program)
        names, totals = count(program, processor, [str(options.size), *options.workloads])
    counts = dict(zip(names, zip(totals[::2], totals[1::2], strict=True), strict=True))
    print("| workload | gcc -O3 | Ingot | ratio |\n| --- | ---: | ---: | ---: |")
    for name, (by_hand, ours) in counts.items():
        print(f"| `{name}` | {by_hand:,} | {ours:,} | {ours / by_hand:.2f} |")
    ratios = [ours / by_hand for by_hand, ours in counts.values()]
    print(f"| mean | | | {statistics.mean(ratios):.2f} |")
    print(f"| geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Counts the AArch64 instructions that the CPU's library kernels execute: see README.md."""

import argparse
import tempfile
from pathlib import Path

from count_arm import LEVELS, ROOT, count, link


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only the names that contain it")
    parser.add_argument("--build", type=Path, default=ROOT / "build-aarch64")
    parser.add_argument("--isa", choices=LEVELS, nargs="+", default=["neon"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "counted"
        link(options.build, "armv8-a", ["counted_library.c"], program)
        runs = [count(program, LEVELS[isa][0], [options.text]) for isa in options.isa]
    print("| op |", " | ".join(options.isa), "|\n| --- |" + " ---: |" * len(runs))
    for row, name in enumerate(runs[0][0]):
        print(f"| `{name}` |", " | ".join(f"{counts[row]:,}" for _, counts in runs), "|")


if __name__ == "__main__":
    main()

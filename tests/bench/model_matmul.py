#!/usr/bin/env python3
"""Models the inner loops of matmul on AArch64 with llvm-mca: see README.md."""

import argparse
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PLAIN = ("cortex-a53", "cortex-a55", "neoverse-n1", "neoverse-v1", "neoverse-n2", "neoverse-v2")
# By the kind of product: the processors that run it.
PRODUCTS = {
    "I8": PLAIN[1:3],
    "U8": PLAIN[1:3],
    "MATRIX_I8": PLAIN[3:],
    "MATRIX_U8_I8": PLAIN[3:],
    "I16": PLAIN,
    "F32": PLAIN,
    "F64": PLAIN,
}
MULTIPLY = re.compile(r"\w*(dot|mla)")
ITERATIONS = 100


def inner_loop(listing: str, function: str) -> list[str]:
    """The loop of one basic block that has the most multiplies."""
    body = listing.split(f"<{function}>:\n")[1].split("\n\n")[0]
    lines = re.findall(r"^ *(\w+):\t(.*)$", body, re.MULTILINE)
    loops: list[list[str]] = []
    block: dict[str, str] = {}
    for address, text in lines:
        block[address] = text
        if branch := re.match(r"(b|b\.\w+|[ct]bn?z)\t.*?(\w+) <", text):
            if branch[2] in block:
                first = list(block).index(branch[2])
                loops.append([*list(block.values())[first:-1], "b.ne ."])
            block = {}
    return max(loops, key=lambda loop: len(multiplies_of(loop)))


def multiplies_of(loop: list[str]) -> list[str]:
    return [text for text in loop if MULTIPLY.match(text)]


def cycles_of(loop: list[str], processor: str, mca: str) -> float:
    command = [mca, "-mtriple=aarch64", f"-mcpu={processor}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build-aarch64")
    parser.add_argument("--mca", default="llvm-mca-19", help="older ones lack these models")
    options = parser.parse_args()
    command = ["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn"]
    listing = subprocess.check_output([*command, options.build / "libingot.a"], text=True)
    # The baseline's kernels have the same names.
    objects = listing.split("file format")
    listing = "".join(each for each in objects if re.search(r"(fmla|dot)\t.*\[", each))
    print("| product | instructions | multiplies | processor | cycles | multiplies alone | ratio |")
    print("| --- | ---: | ---: | --- | ---: | ---: | ---: |")
    for product, processors in PRODUCTS.items():
        loop = inner_loop(listing, f"packed_PRODUCT_{product}_6")
        multiplies = multiplies_of(loop)
        for processor in processors:
            cycles = cycles_of(loop, processor, options.mca)
            least = cycles_of(multiplies, processor, options.mca)
            counts = f"{product} | {len(loop)} | {len(multiplies)}"
            print(f"| {counts} | {processor} | {cycles:.1f} | {least:.1f} | {cycles / least:.2f} |")


if __name__ == "__main__":
    main()

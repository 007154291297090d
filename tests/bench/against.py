"""Times this tree's library and another by turns, with the same executables.

A ratio is the other's time over ours, so above 1 we are ahead. Exits 1 if any results differ.
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from programs.catalog import CACHE, CATALOG, Entry, is_natural
from programs.server import Server, describe, say, started

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build"
SUITES = ("workloads", "applications", "floats", *CATALOG)

ROUNDS = 5
SUSPECT = 0.95  # a row under this ratio is timed again, in new processes
RETRIES = 2
FLOAT_TOLERANCE = 1e-4
ROUNDED_TOLERANCE = 0.05  # where activations are rounded to 8 bits, which magnifies any change


@dataclass
class Row:
    suite: str
    name: str
    executable: str
    arguments: list[str | Path]
    repeats: bool = True  # every call gives the same results
    tolerance: float = FLOAT_TOLERANCE
    counts: bool = True  # towards the mean
    is_rewrite: bool = False
    us: list[float] = field(default_factory=lambda: [math.inf, math.inf])  # the other's, ours
    fault: str = ""

    @property
    def ratio(self) -> float:
        return self.us[0] / self.us[1]


def listed(*options: str) -> list[str]:
    command = [BUILD / "bench", "--device", "cpu", "--list", *options]
    return subprocess.check_output(command, text=True).splitlines()


def workload_rows(suite: str, *options: str) -> list[Row]:
    return [
        Row(suite, f"{name}:{size}", "bench", ["--serve", "--only", name, "--sizes", size])
        for name, size in map(str.split, listed(*options))
    ]


def float_rows() -> list[Row]:
    return [
        Row("floats", name, "bench", ["--serve", f"--floats={name}"], "training" not in name)
        for name in listed("--floats")
    ]


def program_row(entry: Entry, name: str) -> Row:
    return Row(
        entry.name,
        name,
        entry.executable(name),
        [entry.data(), name],
        repeats="generate" not in name and not name.endswith(".varying"),
        tolerance=ROUNDED_TOLERANCE if name.endswith(".tuned") else FLOAT_TOLERANCE,
        counts=is_natural(name),
        is_rewrite=entry.is_rewrite(name),
    )


def rows_of(suite: str) -> list[Row]:
    if suite == "workloads":
        return workload_rows(suite)
    if suite == "applications":
        return workload_rows(suite, "--applications", "--sizes", "18,24")
    if suite == "floats":
        return float_rows()
    return [program_row(CATALOG[suite], name) for name in CATALOG[suite].rows]


def choose_rows(arguments: argparse.Namespace) -> list[Row]:
    """A rewrite is chosen by its whole name, or else only with --spellings."""
    return [
        row
        for suite in arguments.suites
        for row in rows_of(suite)
        if any(text in row.name for text in arguments.only)
        and (not row.is_rewrite or arguments.spellings or row.name in arguments.only)
    ]


def build_revision(commit: str) -> Path:
    source = ROOT / ".tools/revisions" / commit
    build = source / "build"
    if not (build / "libingot.so").exists():
        say(f"building {commit[:12]} in {build}")
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        options = ["-DINGOT_BUILD_TESTS=OFF", "-DINGOT_BUILD_EXAMPLES=OFF"]
        configure = ["cmake", "-S", source, "-B", build, *options]
        subprocess.run(configure, check=True, stdout=subprocess.DEVNULL)
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        make = ["cmake", "--build", build, "--parallel", jobs, "--target", "ingot"]
        subprocess.run(make, check=True, stdout=sys.stderr)
    return build / "libingot.so"


def find_library(other: str) -> Path | None:
    for path in (Path(other), Path(other, "libingot.so")):
        if path.is_file():
            return path
    parse = ["git", "-C", ROOT, "rev-parse", "--verify", "--quiet", f"{other}^{{commit}}"]
    commit = subprocess.run(parse, capture_output=True, text=True).stdout.strip()
    return build_revision(commit) if commit else None


def make_side(folder: Path, library: Path, rows: list[Row]) -> Path:
    """Copies, so that a rebuild cannot disturb a run. The library takes this tree's soname."""
    folder.mkdir()
    shutil.copy(library, folder / (BUILD / "libingot.so").readlink())
    for executable in {row.executable for row in rows}:
        shutil.copy(BUILD / executable, folder)
    return folder


def environment_of(side: Path) -> dict[str, str]:
    search = filter(None, [str(side), os.environ.get("LD_LIBRARY_PATH")])
    defaults = {"INGOT_CACHE_DIR": str(CACHE / "kernels")}
    return defaults | dict(os.environ) | {"LD_LIBRARY_PATH": ":".join(search)}


def compare_results(row: Row, servers: list[Server], stage: str) -> None:
    (their_hash, their_sum), (our_hash, our_sum) = (server.words("digest") for server in servers)
    close = math.isclose(float(their_sum), float(our_sum), rel_tol=row.tolerance)
    if their_hash != our_hash or not close:
        row.fault = row.fault or f"the results differ {stage}"


def take_turns(row: Row, servers: list[Server], arguments: argparse.Namespace) -> None:
    compare_results(row, servers, "on the first call")
    for server in servers:
        server.number(f"warm {arguments.warm_up}")
    for number in range(ROUNDS):
        for side in (number % 2, 1 - number % 2):
            us = servers[side].number(f"time {arguments.seconds / ROUNDS}")
            row.us[side] = min(row.us[side], us)
    if row.repeats:
        compare_results(row, servers, "in the steady state")


def time_row(row: Row, sides: list[Path], arguments: argparse.Namespace) -> None:
    """Lowers the row's times, if it can, with a new process for each side."""
    try:
        with ExitStack() as stack:
            servers = [
                stack.enter_context(
                    started([side / row.executable, *row.arguments], environment_of(side))
                )
                for side in sides
            ]
            take_turns(row, servers, arguments)
    except subprocess.CalledProcessError as error:
        row.fault = describe(error)


def print_cells(suite: str, name: str, theirs: str, ours: str, ratio: str) -> None:
    print(f"| {suite:12} | {name:30} | {theirs:>12} | {ours:>12} | {ratio:>6} |", flush=True)


def print_heading(title: str) -> None:
    print(f"\n{title}\n")
    print_cells("suite", "name", "other, us", "ours, us", "ratio")
    print("| --- " * 5 + "|")


def print_row(row: Row) -> None:
    figures = ("-", "-", "FAILED") if row.fault else (f"{x:,.2f}" for x in (*row.us, row.ratio))
    print_cells(row.suite, row.name, *figures)


def slower(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row.fault and row.ratio < SUSPECT]


def time_rows(rows: list[Row], sides: list[Path], arguments: argparse.Namespace) -> None:
    """Suspects wait until the end, by when whatever disturbed them may have passed."""
    print_heading(f"Against {arguments.other}")
    for row in rows:
        time_row(row, sides, arguments)
        print_row(row)
    for _ in range(arguments.retries):
        if suspects := slower(rows):
            print_heading("Timed again")
        for row in suspects:
            time_row(row, sides, arguments)
            print_row(row)


def print_summary(rows: list[Row]) -> None:
    print_heading("Geometric means")
    for suite in dict.fromkeys(row.suite for row in rows):
        if ratios := [r.ratio for r in rows if r.suite == suite and r.counts and not r.fault]:
            print_cells(suite, f"mean of {len(ratios)}", "", "", f"{geometric_mean(ratios):.2f}")
    if worst_first := sorted(slower(rows), key=lambda row: row.ratio):
        print_heading(f"Slower: under {SUSPECT}")
        for row in worst_first:
            print_row(row)
    else:
        print(f"\nNo ratio is under {SUSPECT}.")
    for row in rows:
        if row.fault:
            print(f"FAILED: {row.suite} {row.name}: {row.fault}")


def seconds(text: str) -> float:
    if not 0 <= float(text) <= 3600:
        raise ValueError(text)
    return float(text)


def make_parser() -> argparse.ArgumentParser:
    def items(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(prog="./dev bench against", description=__doc__)
    add = parser.add_argument
    add("other", metavar="REVISION", help="or a build folder, or a libingot.so")
    add("--suites", type=items, default=SUITES, metavar="A,B", help=", ".join(SUITES))
    add("--only", type=items, default=[""], metavar="A,B", help="rows whose names contain a text")
    add("--spellings", action="store_true", help="add the programs' rewrites, outside the means")
    add("--seconds", type=seconds, default=0.15, metavar="S", help="of timing, for a side of a row")
    add("--warm-up", type=seconds, default=1.0, metavar="S", help="the most, after any compiling")
    add("--retries", type=int, default=RETRIES, metavar="N", help="of a row that seems slower")
    return parser


def main() -> int:
    parser = make_parser()
    arguments = parser.parse_args()
    if unknown := [suite for suite in arguments.suites if suite not in SUITES]:
        parser.error(f"no suite {unknown[0]!r}; there are {', '.join(SUITES)}")
    if not (rows := choose_rows(arguments)):
        parser.error(f"no row's name contains {' or '.join(map(repr, arguments.only))}")
    if not (other := find_library(arguments.other)):
        parser.error(f"{arguments.other!r} is no revision, library or folder with a libingot.so")
    for suite in sorted({row.suite for row in rows} & CATALOG.keys()):
        if not CATALOG[suite].has_data():
            race = [sys.executable, "-B", HERE / "programs/race.py"]
            subprocess.run([*race, suite, "--prepare"], check=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="against-", dir=BUILD) as scratch:
        libraries = {"other": other, "ours": BUILD / "libingot.so"}
        sides = [make_side(Path(scratch, name), path, rows) for name, path in libraries.items()]
        time_rows(rows, sides, arguments)
    print_summary(rows)
    return int(any(row.fault for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        say(describe(error))
        sys.exit(1)

"""Times the rows of columns.c on other data: ten times the rows, and keys that hash or sort badly.

Each figure is the time for one row of lineitem, or the peak memory, over that on TPC-H at scale 1.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from catalog import COLUMNS
from common import Array
from server import started

Variant = Callable[[str, Array], Array]
PROGRAM = Path(__file__).parents[3] / "build/program_columns"
TIMES, ROUNDS = 10, 3
KEY_RANGES = {"orderkey": 6_000_000, "custkey": 150_000, "partkey": 200_000, "suppkey": 10_000}


def column(name: str) -> Array:
    return np.load(COLUMNS.data() / f"{name}.npy")


def more_rows(name: str, x: Array) -> Array:
    """Copies of every table, each with keys of its own."""
    if name.endswith("sparse"):
        salts = np.random.default_rng(1).integers(0, 2**63, TIMES)
        copies = np.concatenate([x ^ salt for salt in salts])
        return np.random.default_rng(2).permutation(copies) if name == "l_sparse" else copies
    return np.concatenate([x + k * KEY_RANGES.get(name[2:], 0) for k in range(TIMES)])


def renumbered(key_of: Callable[[Array], Array]) -> Variant:
    """Each sparse key becomes a function of its rank."""
    keys = np.sort(column("o_sparse"))
    return lambda name, x: key_of(np.searchsorted(keys, x)) if name.endswith("sparse") else x


def skewed(name: str, x: Array) -> Array:
    """The k-th commonest value is k times as rare as the first, as in Zipf's law."""
    if name not in ("l_sparse", "l_shipdate", "l_price", "l_suppkey"):
        return x
    return x[(len(x) ** np.random.default_rng(3).random(len(x))).astype(np.int64) - 1]


def variants() -> dict[str, Variant]:
    return {
        "ten times": more_rows,
        "Zipf": skewed,
        "low bits equal": renumbered(lambda rank: rank << 40),
        "high bits equal": renumbered(lambda rank: rank * 37 + (5 << 60)),
        "clustered": renumbered(lambda rank: ((rank % 1000) ** 4 << 20) + rank),
    }


def compare(row: str, folder: Path, times: int) -> str:
    with (
        started([PROGRAM, COLUMNS.data(), row], os.environ) as usual,
        started([PROGRAM, folder, row], os.environ) as varied,
    ):
        for server in (usual, varied):
            server.words("calls 2")
        time = statistics.median(
            varied.number("time 0.1") / usual.number("time 0.1") for _ in range(ROUNDS)
        )
        memory = varied.number("peak") / usual.number("peak")
    return f"{row}: time {time / times:.2f}, memory {memory / times:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="join.find,groupby.inverse,sort.lexsort,distinct")
    rows = parser.parse_args().only.split(",")
    if not COLUMNS.has_data():
        parser.error("there is no data; run ./dev bench programs columns --prepare")
    for title, variant in variants().items():
        with tempfile.TemporaryDirectory() as folder:
            for path in COLUMNS.data().glob("?_*.npy"):
                np.save(Path(folder, path.name), variant(path.stem, column(path.stem)))
            for row in rows:
                times = TIMES if variant is more_rows else 1
                print(f"{title}, {compare(row, Path(folder), times)}", flush=True)


if __name__ == "__main__":
    main()

"""The inputs of columns.c, its expected results from NumPy, and its peers: DuckDB and Polars."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from catalog import base_name
from common import Array, Call, Suite, mismatch

if TYPE_CHECKING:
    from database_peers import Databases

Column = pa.ChunkedArray
Load = Callable[[str], Array]


def whole(column: Column) -> Array:
    """Keys, and days since 1970."""
    return column.cast(pa.int32()).to_numpy()


def hundredths(column: Column) -> Array:
    return np.rint(column.cast(pa.float64()).to_numpy() * 100).astype(np.int32)


def code(column: Column, *values: str) -> Array:
    """Each text's place among the values."""
    return np.int8(compute.index_in(column.cast(pa.string()), pa.array(values)).to_numpy())


def starts_with(column: Column, text: str) -> Array:
    return np.int8(compute.starts_with(column.cast(pa.string()), text).to_numpy())


def sparse(column: Column) -> Array:
    """A hash of 63 bits."""
    x = whole(column).astype(np.uint64)
    for _ in range(2):
        x = (x ^ (x >> 32)) * 0xD6E8FEB86659FD93
    return np.int64((x ^ (x >> 32)) >> 1)


# Each column, from one of TPC-H's own. A table's columns start with its initial.
TABLES: dict[str, dict[str, tuple[str, Callable[[Column], Array]]]] = {
    "lineitem": {
        "l_orderkey": ("l_orderkey", whole),
        "l_partkey": ("l_partkey", whole),
        "l_suppkey": ("l_suppkey", whole),
        "l_quantity": ("l_quantity", lambda x: np.int8(hundredths(x) // 100)),
        "l_price": ("l_extendedprice", hundredths),
        "l_discount": ("l_discount", lambda x: np.int8(hundredths(x))),
        "l_tax": ("l_tax", lambda x: np.int8(hundredths(x))),
        "l_flag": ("l_returnflag", lambda x: code(x, *"ANR")),
        "l_status": ("l_linestatus", lambda x: code(x, *"FO")),
        "l_shipdate": ("l_shipdate", whole),
        "l_sparse": ("l_orderkey", lambda x: np.random.default_rng(1).permutation(sparse(x))),
    },
    "orders": {
        "o_orderkey": ("o_orderkey", whole),
        "o_custkey": ("o_custkey", whole),
        "o_date": ("o_orderdate", whole),
        "o_sparse": ("o_orderkey", sparse),
    },
    "customer": {
        "c_custkey": ("c_custkey", whole),
        "c_building": ("c_mktsegment", lambda x: starts_with(x, "BUILDING")),
    },
    "part": {
        "p_partkey": ("p_partkey", whole),
        "p_promo": ("p_type", lambda x: starts_with(x, "PROMO")),
    },
}

# ---- The answers, from columns widened to i64 ----


def net(load: Load) -> Array:
    return load("l_price") * (100 - load("l_discount"))


def group_sums(keys: Array, *terms: Array) -> list[Array]:
    """The keys in order, the sums of each term, and the counts."""
    order = np.argsort(keys)
    distinct, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    return [distinct, *(np.add.reduceat(term[order], starts) for term in terms), counts]


def q1(load: Load) -> list[Array]:
    keep, charge = load("l_shipdate") <= 10471, net(load) * (100 + load("l_tax"))
    terms = load("l_quantity"), load("l_price"), net(load), charge, load("l_discount")
    group = load("l_flag") * 2 + load("l_status")
    return group_sums(group[keep], *(term[keep] for term in terms))[1:]


def q6(load: Load) -> list[Array]:
    shipped, discount = load("l_shipdate"), load("l_discount")
    keep = (shipped >= 8766) & (shipped < 9131) & (discount >= 5) & (discount <= 7)
    return [(load("l_price") * discount)[keep & (load("l_quantity") < 24)].sum(keepdims=True)]


def q14(load: Load) -> list[Array]:
    keep = (load("l_shipdate") >= 9374) & (load("l_shipdate") < 9404)
    promoted = np.isin(load("l_partkey"), load("p_partkey")[load("p_promo") == 1])
    return [net(load)[rows].sum(keepdims=True) for rows in (keep & promoted, keep)]


def q3(load: Load) -> list[Array]:
    building = np.isin(load("o_custkey"), load("c_custkey")[load("c_building") == 1])
    orders = load("o_orderkey")[building & (load("o_date") < 9204)]
    keep = np.isin(load("l_orderkey"), orders) & (load("l_shipdate") > 9204)
    keys, sums, _ = group_sums(load("l_orderkey")[keep], net(load)[keep])
    best = np.argsort(-sums)[:10]
    return [keys[best], sums[best], load("o_date")[load("o_orderkey").searchsorted(keys[best])]]


def join(load: Load) -> list[Array]:
    keys, counts = np.unique(load("l_sparse"), return_counts=True)
    early = load("o_date") < 9131
    _, lines, orders = np.intersect1d(keys, load("o_sparse")[early], return_indices=True)
    return [(counts[lines] * load("o_custkey")[early][orders]).sum(keepdims=True)]


def filtered(load: Load) -> list[Array]:
    keep = (load("l_shipdate") > 9204) & (load("l_quantity") < 24)
    names = "l_orderkey", "l_partkey", "l_price", "l_discount", "l_sparse"
    return [load(name)[keep] for name in names]


def ordered(load: Load) -> list[Array]:
    rows = np.lexsort((load("l_suppkey"), -load("l_price"), load("l_shipdate")))
    return [load(name)[rows] for name in ("l_shipdate", "l_price", "l_suppkey", "l_orderkey")]


ANSWERS: dict[str, Callable[[Load], list[Array]]] = {
    "sort": ordered,
    "q1": q1,
    "q6": q6,
    "q14": q14,
    "q3": q3,
    "join": join,
    "groupby": lambda load: group_sums(load("l_sparse"), load("l_price")),
    "filter": filtered,
    "distinct": lambda load: [np.array([len(group_sums(load("l_sparse"))[0])])],
}


class Columns(Suite):
    def make(self) -> None:
        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        if not (generator := shutil.which("tpchgen-cli", path=path)):
            sys.exit("race: the queries' data needs tpchgen-cli, from PyPI")
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(self.threads) as threads:
            options = ["-s", "1", "--tables", ",".join(TABLES), "--output-dir", folder]
            subprocess.run([generator, "parquet", *options], check=True, stdout=sys.stderr)

            def save_column(table: str, name: str) -> None:
                source, convert = TABLES[table][name]
                column = parquet.read_table(f"{folder}/{table}.parquet", columns=[source])[0]
                self.save(name, convert(column))

            names = [(table, name) for table, columns in TABLES.items() for name in columns]
            list(threads.map(lambda pair: save_column(*pair), names))
            list(threads.map(self.expected, ANSWERS))

    def expected(self, name: str) -> Array:
        """A row for each column of the answer, which is computed once."""
        if not (self.data / f"expected_{name}.npy").exists():
            answer = ANSWERS[name](lambda column: np.int64(self.load(column)))
            self.save(f"expected_{name}", np.stack(answer))
        return self.load(f"expected_{name}")

    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        expected = self.expected(base_name(name))
        if len(results) != len(expected):
            return f"there are {len(results)} columns, not {len(expected)}"
        return next(filter(None, map(mismatch, results, expected)), None)

    @cached_property
    def databases(self) -> Databases:
        from database_peers import Databases

        tables = {table: {name: self.load(name) for name in TABLES[table]} for table in TABLES}
        return Databases(tables, self.threads)

    def peers(self, name: str) -> dict[str, Call]:
        return self.databases.peers(base_name(name), list(self.expected(base_name(name))))

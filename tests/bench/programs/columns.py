"""The inputs of columns.c, its expected results, and its peers: DuckDB and Polars."""

import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from catalog import base_name
from common import Array, Call, Suite, mismatch, trust_peer

# Each column, from TPC-H's own. A table's columns start with its initial.
TABLES = {
    "lineitem": {
        "l_orderkey": "l_orderkey::int",
        "l_partkey": "l_partkey::int",
        "l_suppkey": "l_suppkey::int",
        "l_quantity": "l_quantity::tinyint",
        "l_price": "(l_extendedprice * 100)::int",
        "l_discount": "(l_discount * 100)::tinyint",
        "l_tax": "(l_tax * 100)::tinyint",
        "l_flag": "(strpos('ANR', l_returnflag) - 1)::tinyint",
        "l_status": "(l_linestatus = 'O')::tinyint",
        "l_shipdate": "(l_shipdate - date '1970-01-01')::int",
        "l_sparse": "(hash(l_orderkey) >> 1)::bigint",
    },
    "orders": {
        "o_orderkey": "o_orderkey::int",
        "o_custkey": "o_custkey::int",
        "o_date": "(o_orderdate - date '1970-01-01')::int",
        "o_sparse": "(hash(o_orderkey) >> 1)::bigint",
    },
    "customer": {
        "c_custkey": "c_custkey::int",
        "c_building": "(c_mktsegment = 'BUILDING')::tinyint",
    },
    "part": {"p_partkey": "p_partkey::int", "p_promo": "(p_type like 'PROMO%')::tinyint"},
}

NET = "l_price::bigint * (100 - l_discount)"
SQL = {
    "q1": f"""select sum(l_quantity), sum(l_price), sum({NET}), sum({NET} * (100 + l_tax)),
        sum(l_discount), count(*) from lineitem where l_shipdate <= 10471
        group by l_flag, l_status order by l_flag, l_status""",
    "q6": """select sum(l_price::bigint * l_discount) from lineitem
        where l_shipdate >= 8766 and l_shipdate < 9131
        and l_discount between 5 and 7 and l_quantity < 24""",
    "q14": f"""select sum({NET} * p_promo), sum({NET})
        from lineitem join part on l_partkey = p_partkey
        where l_shipdate >= 9374 and l_shipdate < 9404""",
    "q3": f"""select l_orderkey, sum({NET}) revenue, o_date from customer, orders, lineitem
        where c_building = 1 and c_custkey = o_custkey and l_orderkey = o_orderkey
        and o_date < 9204 and l_shipdate > 9204
        group by l_orderkey, o_date order by revenue desc, o_date limit 10""",
    "join": """select sum(o_custkey) from lineitem join orders on l_sparse = o_sparse
        where o_date < 9131""",
    "groupby": "select l_sparse, sum(l_price)::bigint, count(*) from lineitem group by l_sparse",
    "filter": """select l_orderkey, l_partkey, l_price, l_discount, l_sparse from lineitem
        where l_shipdate > 9204 and l_quantity < 24""",
    "sort": """select l_shipdate, l_price, l_suppkey, l_orderkey from lineitem
        order by l_shipdate, l_price desc, l_suppkey""",
    "distinct": "select count(distinct l_sparse) from lineitem",
}
# Ingot's groups come sorted, and its sort is stable. The peers are timed without either duty.
INGOT_ORDER = {"groupby": " order by 1", "sort": ", rowid"}


def polars_queries(frames: dict[str, pl.DataFrame]) -> dict[str, pl.LazyFrame]:
    lineitem, orders, customer, part = (frames[table].lazy() for table in TABLES)
    shipped, ordered = pl.col("l_shipdate"), pl.col("o_date")
    quantity, discount, price = (
        pl.col("l_quantity"),
        pl.col("l_discount"),
        pl.col("l_price").cast(pl.Int64),
    )
    net = price * (100 - discount)
    q1 = (
        lineitem.filter(shipped <= 10471)
        .group_by("l_flag", "l_status")
        .agg(
            quantity=quantity.sum(),
            price=price.sum(),
            net=net.sum(),
            charge=(net * (100 + pl.col("l_tax"))).sum(),
            discount=discount.sum(),
            count=pl.len(),
        )
        .sort("l_flag", "l_status")
        .drop("l_flag", "l_status")
    )
    q3 = (
        customer.filter(pl.col("c_building") == 1)
        .join(orders.filter(ordered < 9204), left_on="c_custkey", right_on="o_custkey")
        .join(lineitem.filter(shipped > 9204), left_on="o_orderkey", right_on="l_orderkey")
        .group_by("o_orderkey", "o_date")
        .agg(revenue=net.sum())
        .select("o_orderkey", "revenue", "o_date")
        .sort("revenue", "o_date", descending=[True, False])
        .head(10)
    )
    discounted = lineitem.filter(
        shipped >= 8766, shipped < 9131, discount.is_between(5, 7), quantity < 24
    )
    september = lineitem.filter(shipped >= 9374, shipped < 9404).join(
        part, left_on="l_partkey", right_on="p_partkey"
    )
    early = lineitem.join(orders.filter(ordered < 9131), left_on="l_sparse", right_on="o_sparse")
    kept = lineitem.filter(shipped > 9204, quantity < 24)
    keys = ["l_shipdate", "l_price", "l_suppkey"]
    return {
        "q1": q1,
        "q6": discounted.select((price * discount).sum()),
        "q14": september.select(promoted=(net * pl.col("p_promo")).sum(), net=net.sum()),
        "q3": q3,
        "join": early.select(pl.col("o_custkey").cast(pl.Int64).sum()),
        "groupby": lineitem.group_by("l_sparse").agg(price.sum(), pl.len()),
        "filter": kept.select("l_orderkey", "l_partkey", "l_price", "l_discount", "l_sparse"),
        "sort": lineitem.select(*keys, "l_orderkey").sort(keys, descending=[False, True, False]),
        "distinct": lineitem.select(pl.col("l_sparse").n_unique()),
    }


def totals(columns: list[Array]) -> Array:
    """The columns' wrapping sums, which do not depend on the order of the rows."""
    return np.array([column.sum(dtype=np.int64) for column in columns])


class Columns(Suite):
    def connect(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(
            config={"threads": self.threads, "autoinstall_known_extensions": False}
        )

    def make(self) -> None:
        generate = [
            Path(sys.executable).with_name("tpchgen-cli"),
            "parquet",
            "-s",
            "1",
            "--tables",
            ",".join(TABLES),
        ]
        with tempfile.TemporaryDirectory() as folder, self.connect() as database:
            subprocess.run([*generate, "--output-dir", folder], check=True, stdout=sys.stderr)
            for table, columns in TABLES.items():
                selected = ", ".join(
                    f"{expression} as {name}" for name, expression in columns.items()
                )
                arrays = (
                    database.read_parquet(f"{folder}/{table}.parquet").select(selected).fetchnumpy()
                )
                for name, array in arrays.items():
                    self.save(
                        name,
                        np.random.default_rng(1).permutation(array)
                        if name == "l_sparse"
                        else array,
                    )

    @cached_property
    def frames(self) -> dict[str, pl.DataFrame]:
        return {
            table: pl.DataFrame({name: self.load(name) for name in names})
            for table, names in TABLES.items()
        }

    @cached_property
    def database(self) -> duckdb.DuckDBPyConnection:
        """DuckDB gets tables of its own, not scans of Arrow."""
        database = self.connect()
        for table, frame in self.frames.items():
            database.register("source", frame.to_arrow())
            database.execute(f"create table {table} as from source")
        return database

    def expected(self, name: str) -> list[Array]:
        answer = self.database.sql(SQL[name] + INGOT_ORDER.get(name, "")).to_arrow_table()
        return [column.cast("int64").to_numpy() for column in answer.columns]

    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        expected = self.expected(base_name(name))
        if len(results) != len(expected):
            return f"there are {len(results)} columns, not {len(expected)}"
        return next(filter(None, map(mismatch, results, expected)), None)

    def peers(self, name: str) -> dict[str, Call]:
        name = base_name(name)
        query, expected = polars_queries(self.frames)[name], totals(self.expected(name))
        for engine in ("in-memory", "streaming"):
            columns = [column.to_numpy() for column in query.collect(engine=engine)]
            trust_peer("Polars", mismatch(totals(columns), expected))
        return {
            "DuckDB": lambda: self.database.sql(SQL[name]).to_arrow_table(),
            "Polars": lambda: query.collect(engine="in-memory"),
            "Polars, streaming": lambda: query.collect(engine="streaming"),
        }

"""DuckDB and Polars as the peers of columns.c.

Ingot's groups come sorted, and its sort is stable. These peers are timed without either duty.
"""

import duckdb
import numpy as np
import polars as pl

from common import Array, Call, mismatch, trust_peer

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


def polars_queries(frames: dict[str, pl.DataFrame]) -> dict[str, pl.LazyFrame]:
    lineitem, orders, customer, part = (frame.lazy() for frame in frames.values())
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


class Databases:
    def __init__(self, tables: dict[str, dict[str, Array]], threads: int) -> None:
        """DuckDB gets tables of its own, not scans of Arrow."""
        self.frames = {table: pl.DataFrame(columns) for table, columns in tables.items()}
        self.duckdb = duckdb.connect(
            config={"threads": threads, "autoinstall_known_extensions": False}
        )
        for table, frame in self.frames.items():
            self.duckdb.register("source", frame.to_arrow())
            self.duckdb.execute(f"create table {table} as from source")

    def peers(self, name: str, expected: list[Array]) -> dict[str, Call]:
        query = polars_queries(self.frames)[name]
        for engine in ("in-memory", "streaming"):
            columns = [column.to_numpy() for column in query.collect(engine=engine)]
            trust_peer("Polars", mismatch(totals(columns), totals(expected)))
        answer = self.duckdb.sql(SQL[name]).to_arrow_table()
        columns = [column.cast("int64").to_numpy() for column in answer.columns]
        trust_peer("DuckDB", mismatch(totals(columns), totals(expected)))
        return {
            "DuckDB": lambda: self.duckdb.sql(SQL[name]).to_arrow_table(),
            "Polars": lambda: query.collect(engine="in-memory"),
            "Polars, streaming": lambda: query.collect(engine="streaming"),
        }

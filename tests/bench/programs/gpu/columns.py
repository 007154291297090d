"""The queries of columns.c for the GPU's peers.

Like Ingot's, they learn the range of a key from the data, and their results are exact and in order.
"""

import cupy
import numpy as np

from common import Suite
from gpu.libraries import Program, elementwise, traced
from workloads import Array, Peer


class Inputs:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite

    def get(self, xp: Peer, name: str) -> Array:
        return xp.put(self.suite.load(name))


def fault(suite: Suite, row: str, results: list[np.ndarray]) -> str | None:
    """A table of one dtype may come as a matrix, with a row for each column."""
    return suite.fault(row, [column for result in results for column in np.atleast_2d(result)], 0)


def revenue(xp: Peer, price: Array, discount: Array) -> Array:
    return xp.cast(price, "int64") * (100 - xp.cast(discount, "int64"))


def by_key(xp: Peer, keys: Array, values: Array) -> Array:
    table = xp.zeros(values, int(keys.max()) + 1)
    table[keys] = values
    return table


@elementwise
def q1_terms(xp: Peer, *columns: Array) -> tuple[Array, ...]:
    """The group, which is 6 for the rows that fail the filter, and then the terms of the sums."""
    quantity, price, discount, tax, flag, status, shipdate = (xp.cast(c, "int64") for c in columns)
    net = price * (100 - discount)
    group = xp.where(shipdate > 10471, 6, flag * 2 + status)
    return group, quantity, price, net, net * (tax + 100), discount, group * 0 + 1


@traced
def masked_sums(xp: Peer, *columns: Array) -> Array:
    group, *terms = q1_terms(xp, *columns)
    sums = [(term * (group == k)).sum() for term in terms for k in range(6)]
    return xp.lib.stack(sums).reshape(6, 6)


@traced
def scattered_sums(xp: Peer, *columns: Array) -> Array:
    """Each group has many copies, so that the atomics seldom meet."""
    group, *terms = q1_terms(xp, *columns)
    bins = group * 4096 + (xp.arange(len(group)) & 4095)
    sums = xp.lib.stack([xp.group_sum(bins, term, 7 * 4096) for term in terms])
    return sums.reshape(6, 7, 4096)[:, :6].sum(2)


def q1_by(sum_groups: Program) -> Program:
    def q1(
        xp: Peer,
        l_quantity: Array,
        l_price: Array,
        l_discount: Array,
        l_tax: Array,
        l_flag: Array,
        l_status: Array,
        l_shipdate: Array,
    ) -> Array:
        sums = sum_groups(xp, l_quantity, l_price, l_discount, l_tax, l_flag, l_status, l_shipdate)
        return sums[:, sums[5] > 0]

    return q1


@elementwise
def q6_terms(xp: Peer, shipdate: Array, discount: Array, quantity: Array, price: Array) -> Array:
    keep = (shipdate >= 8766) & (shipdate < 9131) & (discount >= 5) & (discount < 8)
    return xp.cast(price, "int64") * discount * (keep & (quantity < 24))


@traced
def q6(xp: Peer, l_shipdate: Array, l_discount: Array, l_quantity: Array, l_price: Array) -> Array:
    return q6_terms(xp, l_shipdate, l_discount, l_quantity, l_price).sum()


@elementwise
def september(xp: Peer, shipdate: Array, price: Array, discount: Array) -> Array:
    return revenue(xp, price, discount) * ((shipdate >= 9374) & (shipdate < 9404))


@traced
def q14_sums(xp: Peer, promoted: Array, partkey: Array, *columns: Array) -> list[Array]:
    net = september(xp, *columns)
    return [(net * xp.take(promoted, partkey)).sum(), net.sum()]


def q14(
    xp: Peer,
    p_partkey: Array,
    p_promo: Array,
    l_partkey: Array,
    l_shipdate: Array,
    l_price: Array,
    l_discount: Array,
) -> list[Array]:
    return q14_sums(xp, by_key(xp, p_partkey, p_promo), l_partkey, l_shipdate, l_price, l_discount)


@traced
def open_orders(xp: Peer, building: Array, custkey: Array, date: Array) -> Array:
    """Each order's number, counted from 1, or 0 if it fails the filter."""
    return (xp.arange(len(date)) + 1) * ((date < 9204) & (xp.take(building, custkey) != 0))


@traced
def open_lines(xp: Peer, orders: Array, orderkey: Array, shipdate: Array) -> tuple[Array, Array]:
    order = xp.take(orders, orderkey)
    return order, (order > 0) & (shipdate > 9204)


@traced
def order_revenues(xp: Peer, rows: Array, order: Array, price: Array, discount: Array) -> Array:
    net = revenue(xp, xp.take(price, rows), xp.take(discount, rows))
    return xp.take(order, rows) - 1, net


def q3(
    xp: Peer,
    c_custkey: Array,
    c_building: Array,
    o_orderkey: Array,
    o_custkey: Array,
    o_date: Array,
    l_orderkey: Array,
    l_shipdate: Array,
    l_price: Array,
    l_discount: Array,
) -> list[Array]:
    numbers = open_orders(xp, by_key(xp, c_custkey, c_building), o_custkey, o_date)
    order, keep = open_lines(xp, by_key(xp, o_orderkey, numbers), l_orderkey, l_shipdate)
    group, net = order_revenues(xp, xp.flatnonzero(keep), order, l_price, l_discount)
    sums = xp.group_sum(group, net, len(o_date))
    best = xp.largest(sums, 10)
    return [xp.take(column, best) for column in (o_orderkey, sums, o_date)]


@traced
def matched_sum(xp: Peer, keys: Array, values: Array, wanted: Array) -> Array:
    at = xp.lib.searchsorted(keys, wanted).clip(None, len(keys) - 1)
    return (xp.take(values, at) * (xp.take(keys, at) == wanted)).sum()


def join(xp: Peer, o_date: Array, o_sparse: Array, o_custkey: Array, l_sparse: Array) -> Array:
    early = xp.flatnonzero(o_date < 9131)
    keys, order = xp.sort_with_indices(xp.take(o_sparse, early))
    return matched_sum(xp, keys, xp.take(o_custkey, xp.take(early, order)), l_sparse)


def groupby(xp: Peer, l_sparse: Array, l_price: Array) -> list[Array]:
    keys, group, counts = xp.lib.unique(l_sparse, return_inverse=True, return_counts=True)
    return [keys, xp.group_sum(group, xp.cast(l_price, "int64"), len(keys)), counts]


@elementwise
def wanted_rows(xp: Peer, shipdate: Array, quantity: Array) -> Array:
    return (shipdate > 9204) & (quantity < 24)


@traced
def take_all(xp: Peer, rows: Array, *columns: Array) -> list[Array]:
    return [xp.take(column, rows) for column in columns]


def filter_rows(
    xp: Peer,
    l_shipdate: Array,
    l_quantity: Array,
    l_orderkey: Array,
    l_partkey: Array,
    l_price: Array,
    l_discount: Array,
    l_sparse: Array,
) -> list[Array]:
    rows = xp.flatnonzero(wanted_rows(xp, l_shipdate, l_quantity))
    return take_all(xp, rows, l_orderkey, l_partkey, l_price, l_discount, l_sparse)


def sort(
    xp: Peer, l_shipdate: Array, l_price: Array, l_suppkey: Array, l_orderkey: Array
) -> list[Array]:
    rows = xp.argsort(l_suppkey)
    for key in (-l_price, l_shipdate):
        rows = xp.take(rows, xp.argsort(xp.take(key, rows)))
    return take_all(xp, rows, l_shipdate, l_price, l_suppkey, l_orderkey)


def sort_lexsort(
    xp: Peer, l_shipdate: Array, l_price: Array, l_suppkey: Array, l_orderkey: Array
) -> list[Array]:
    rows = cupy.lexsort(cupy.stack([l_suppkey, -l_price, l_shipdate]))
    return take_all(xp, rows, l_shipdate, l_price, l_suppkey, l_orderkey)


def distinct(xp: Peer, l_sparse: Array) -> Array:
    return xp.put(np.array([len(xp.lib.unique(l_sparse))]))


PORTABLE = {
    "q1": (q1_by(masked_sums), q1_by(scattered_sums)),
    "q6": (q6,),
    "q14": (q14,),
    "q3": (q3,),
    "join": (join,),
    "groupby": (groupby,),
    "filter": (filter_rows,),
    "sort": (sort,),
    "distinct": (distinct,),
}
TORCH: dict[str, tuple[Program, ...]] = {}
CUPY = {"sort": (sort_lexsort,)}
REPLAYS = ("torch.compile",)

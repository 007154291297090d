"""Sorting and searching."""

from functools import partial

import numpy as np
import torch

from operations import at, define
from points import (
    DTYPES,
    FLOATS,
    INTEGERS,
    ORDERED,
    Array,
    Case,
    Draft,
)


@define("sort argsort sort_with_indices", DTYPES)
def sort(op: str, d: Draft) -> Case:
    dim, descends = d.dim, d.one_of(False, False, True)

    def values(x: Array) -> Array:
        # The stable kind is a radix sort for narrow dtypes, and the default one is vectorised.
        ascending = np.sort(x, dim, kind="stable" if d.bits == 8 else None)
        return np.flip(ascending, dim) if descends else ascending

    def places(x: Array) -> Array:
        return (x if not descends else -x if d.dtype in FLOATS else ~x).argsort(dim, kind="stable")

    def both(x: Array) -> tuple[Array, Array]:
        order = places(x)
        return np.take_along_axis(x, order, dim), order

    theirs = partial(torch.sort, dim=dim, descending=descends, stable=True)
    peers = {
        "sort": (values, lambda x: theirs(x)[0]),
        "argsort": (places, lambda x: theirs(x)[1]),
        "sort_with_indices": (both, theirs),
    }[op]
    x = d.laid_out(values=range(1 << 24) if d.dtype in FLOATS else None)
    return Case(f"{op} {x} {dim} {'desc' if descends else 'asc'}", *peers)


@define("topk argtopk topk_with_indices bottomk argbottomk bottomk_with_indices", ORDERED)
def best(op: str, d: Draft) -> Case:
    """PyTorch's ties go to any index, so only NumPy's indices are compared."""
    dim, largest, k = d.dim, "top" in op, min(d.one_of(1, 5, 20, 300), d.length // 2)
    head, tail = at(dim, slice(k)), at(dim, slice(-k, None))

    def values(x: Array) -> Array:
        if largest:
            return np.flip(np.sort(np.partition(x, -k, dim)[tail], dim), dim)
        return np.sort(np.partition(x, k - 1, dim)[head], dim)

    def places(x: Array) -> Array:
        return (~x if largest else x).argsort(dim, kind="stable")[head]

    def both(x: Array) -> tuple[Array, Array]:
        order = places(x)
        return np.take_along_axis(x, order, dim), order

    statement = f"{op} {d.laid_out()} {dim} {k}"
    theirs = partial(torch.topk, k=k, dim=dim, largest=largest)
    if op.startswith("arg"):
        return Case(statement, places, lambda x: theirs(x)[1], ("torch",))
    if op.endswith("indices"):
        return Case(statement, both, theirs, ("torch",))
    return Case(statement, values, lambda x: theirs(x)[0])


@define("searchsorted", INTEGERS)
def searchsorted(op: str, d: Draft) -> Case:
    side = d.one_of("left", "right")
    table = d.dense((min(d.length, 1_000_003),))
    d.operands[-1].base.sort()
    return Case(
        f"{op} {table} {d.laid_out()} {side}",
        lambda table, x: table.searchsorted(x, side),
        lambda table, x: torch.searchsorted(table, x.contiguous(), side=side),
    )


@define("unique", ORDERED)
def unique(op: str, d: Draft) -> Case:
    def by_sorting(x: Array) -> Array:
        """np.unique hashes, which is many times slower when most values differ."""
        x = np.sort(x, None, kind="stable" if d.bits == 8 else None)
        return x[np.concatenate(([True], x[1:] != x[:-1]))]

    values = None if d.dtype == "bool" else d.one_of(None, range(100))
    return Case(f"{op} {d.laid_out(values=values)}", by_sorting, torch.unique)

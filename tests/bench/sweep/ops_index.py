"""Ops that read or write at places that a tensor names."""

import math

import numpy as np
import torch

from operations import at, define, dense_copy, not_negative
from points import (
    DTYPES,
    INTEGERS,
    ORDERED,
    Array,
    Case,
    Draft,
    replaced,
)


@define("nonzero", ORDERED)
def nonzero(op: str, d: Draft) -> Case:
    return Case(f"{op} {d.laid_out(values=range(2))}", np.argwhere, torch.nonzero)


@define("mask_select", DTYPES)
def mask_select(op: str, d: Draft) -> Case:
    statement = f"{op} {d.laid_out()} {d.dense(d.shape, 'bool')}"
    return Case(statement, lambda x, mask: x.compress(mask.ravel()), torch.masked_select)


@define("bincount", INTEGERS)
def bincount(op: str, d: Draft) -> Case:
    bins = min(d.one_of(7, 100, 5000, 300_000), d.point.count, len(not_negative(d)))
    return Case(
        f"{op} {d.laid_out(values=range(bins))} {bins}",
        lambda x: np.bincount(x.ravel(), minlength=bins),
        lambda x: x.reshape(-1).bincount(minlength=bins),
    )


@define("gather select", DTYPES)
def gathered(op: str, d: Draft) -> Case:
    dim, x = d.dim, d.laid_out()
    statement = f"{op} {x} {dim} {d.indices(d.shape if op == 'gather' else (d.length,), d.length)}"
    if op == "select":
        return Case(statement, lambda x, i: x.take(i, dim), lambda x, i: x.index_select(dim, i))
    return Case(
        statement, lambda x, i: np.take_along_axis(x, i, dim), lambda x, i: x.gather(dim, i)
    )


def coordinates(d: Draft) -> tuple[str, tuple[int, ...]]:
    """Indices into the dims up to the point's axis, and the shape that they gather."""
    leading = d.shape[: d.dim + 1]
    count = math.prod(leading)
    columns = [d.noise((count,), "i64", range(size)) for size in leading]
    return d.add("i64", np.stack(columns, 1)), (count, *d.shape[d.dim + 1 :])


@define("gather_nd", DTYPES)
def gather_nd(op: str, d: Draft) -> Case:
    statement = f"{op} {d.laid_out()} {coordinates(d)[0]}"
    return Case(statement, lambda x, i: x[tuple(i.T)], lambda x, i: x[i.unbind(1)])


def updated(x: Array, places: tuple[object, ...], y: Array, update: str) -> Array:
    x = x.copy()
    if update == "set":
        x[places] = y
    else:
        ufunc = {"add": np.add, "min": np.minimum, "max": np.maximum}[update]
        ufunc.at(x, places[0] if len(places) == 1 else places, y)
    return x


@define("scatter scatter_add", ORDERED)
def scatter(op: str, d: Draft) -> Case:
    dim, grid = d.dim, np.indices(d.along(1), sparse=True)
    update = d.one_of("set", "min", "max") if op == "scatter" else "add"
    start = f"{op} {d.laid_out()} {dim} {d.indices(d.shape, d.length)} {d.dense(d.shape)}"
    theirs = {
        "set": lambda x, i, y: x.scatter(dim, i, y),
        "add": lambda x, i, y: x.scatter_add(dim, i, y),
    }.get(update, lambda x, i, y: x.scatter_reduce(dim, i, y, f"a{update}"))
    return Case(
        f"{start} {update}" if op == "scatter" else start,
        lambda x, i, y: updated(x, replaced(grid, dim, i), y, update),
        theirs,
        ("torch",) if update == "set" else (),
    )


@define("select_add", ORDERED)
def select_add(op: str, d: Draft) -> Case:
    dim = d.dim
    return Case(
        f"{op} {d.laid_out()} {dim} {d.indices((d.length,), d.length)} {d.dense(d.shape)}",
        lambda x, i, y: updated(x, at(dim, i), y, "add"),
        lambda x, i, y: x.index_add(dim, i, y),
    )


@define("scatter_nd", ORDERED)
def scatter_nd(op: str, d: Draft) -> Case:
    x, (indices, shape), update = d.laid_out(), coordinates(d), d.one_of("set", "add")
    return Case(
        f"{op} {x} {indices} {d.dense(shape)} {update}",
        lambda x, i, y: updated(x, tuple(i.T), y, update),
        lambda x, i, y: dense_copy(x).index_put_(i.unbind(1), y, update == "add"),
        ("torch",) if update == "set" else (),
    )

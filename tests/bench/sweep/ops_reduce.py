"""Reductions, scans and matrix products."""

import math

import numpy as np
import torch

from operations import define, not_negative, torch_dtype
from points import (
    INTEGERS,
    ORDERED,
    Array,
    Case,
    Draft,
    listed,
    numpy_dtype,
)


def reductions(*ops: str) -> str:
    return " ".join(f"{op} {op}_dim {op}_dims" for op in ops)


def reduced_dims(name: str, d: Draft) -> tuple[str, str, tuple[int, ...]]:
    """The op without its suffix, its argument in a statement, and the dims that it reduces."""
    op, _, suffix = name.partition("_")
    rank = len(d.shape)
    if suffix == "dims":
        dims = d.one_of((0, 1), (0, 2), (1, 2)) if rank == 3 else (d.dim,)
        return op, listed(dims), dims
    return (op, str(d.dim), (d.dim,)) if suffix else (op, "", tuple(range(rank)))


def result_dtype(d: Draft) -> str:
    return d.one_of("i32" if d.bits < 32 else d.dtype, "i64", d.dtype.replace("bool", "u8"))


@define(reductions("sum", "prod"), ORDERED)
def accumulated(name: str, d: Draft) -> Case:
    (op, where, dims), to = reduced_dims(name, d), result_dtype(d)
    ours, theirs = numpy_dtype(to), torch_dtype(to)
    reduce = (np.add if op == "sum" else np.multiply).reduce

    def product(x: Array) -> Array:
        if len(dims) == x.ndim:
            return x.prod(dtype=theirs)
        for dim in reversed(dims):
            x = x.prod(dim, dtype=theirs)
        return x

    return Case(
        f"{name} {d.laid_out()} {where} {to}",
        lambda x: reduce(x, dims, ours),
        product if op == "prod" else lambda x: x.sum(dims, dtype=theirs),
    )


@define(reductions("mean"), INTEGERS)
def mean(name: str, d: Draft) -> Case:
    _, where, dims = reduced_dims(name, d)
    count = math.prod(d.shape[dim] for dim in dims)
    return Case(
        f"{name} {d.laid_out(values=not_negative(d))} {where}",
        lambda x: (np.add.reduce(x, dims, np.int64) // count).astype(x.dtype),
        lambda x: (x.sum(dims) // count).to(x.dtype),
    )


@define(reductions("max", "min", "any", "all"), ORDERED)
def extreme(name: str, d: Draft) -> Case:
    op, where, dims = reduced_dims(name, d)
    ufunc = {"max": np.maximum, "min": np.minimum, "any": np.logical_or, "all": np.logical_and}[op]
    function = getattr(torch, {"max": "amax", "min": "amin"}.get(op, op))
    # Half of the time no element settles the answer, so that no side can stop early.
    values = d.one_of(None, {"any": range(1), "all": range(1, 2)}.get(op))
    statement = f"{name} {d.laid_out(values=values)} {where}"
    return Case(statement, lambda x: ufunc.reduce(x, dims), lambda x: function(x, dims))


@define("argmax argmin max_dim_with_indices min_dim_with_indices", ORDERED)
def extreme_place(op: str, d: Draft) -> Case:
    dim, kind = d.dim, "max" if "max" in op else "min"
    statement, find = f"{op} {d.laid_out()} {dim}", getattr(np.ndarray, f"arg{kind}")
    function = getattr(torch, op if op.startswith("arg") else kind)

    def with_values(x: Array) -> tuple[Array, Array]:
        places = find(x, dim, keepdims=True)
        return np.take_along_axis(x, places, dim), places

    ours = (lambda x: find(x, dim)) if op.startswith("arg") else with_values
    return Case(statement, ours, lambda x: function(x, dim))


@define("cumsum cumprod cummin cummax", ORDERED)
def scan(op: str, d: Draft) -> Case:
    ufunc = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}[op[3:]]
    dim, function, start = d.dim, getattr(torch, op), f"{op} {d.laid_out()} {d.dim}"
    if op in ("cummin", "cummax"):
        return Case(start, lambda x: ufunc.accumulate(x, dim), lambda x: function(x, dim)[0])
    to = result_dtype(d)
    ours, theirs = numpy_dtype(to), torch_dtype(to)
    return Case(
        f"{start} {to}",
        lambda x: ufunc.accumulate(x, dim, ours),
        lambda x: function(x, dim, dtype=theirs),
    )


@define("matmul matmul_square", INTEGERS)
def matmul(name: str, d: Draft) -> Case:
    """The work is at most 17 products for each of the point's elements."""
    if name == "matmul_square":
        columns = round((16 * d.point.count) ** (1 / 3))
        shape = (columns, columns)
    else:
        shape = d.shape if len(d.shape) > 1 else (1, d.length)
        columns = min(d.one_of(1, 3, 17), 2 * shape[-1], 2 * math.prod(shape[:-1]))
    to = result_dtype(d)
    ours, theirs = numpy_dtype(to), torch_dtype(to)
    has_int_mm = (d.dtype, to, len(shape), d.point.layout) == ("i8", "i32", 2, "contiguous")
    return Case(
        f"matmul {d.laid_out(shape)} {d.dense((shape[-1], columns))} {to}",
        lambda x, y: np.matmul(x, y, dtype=ours, casting="unsafe"),
        torch._int_mm if has_int_mm else lambda x, y: x.to(theirs) @ y.to(theirs),
    )

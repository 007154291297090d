"""Elementwise ops, and those that create tensors."""

from functools import partial

import numpy as np
import torch

from operations import PEERS, define, not_negative, torch_dtype
from points import (
    DTYPES,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    ORDERED,
    Array,
    Case,
    Draft,
    listed,
    numpy_dtype,
)

ARITHMETIC = {
    "add": (np.add, torch.add),
    "sub": (np.subtract, torch.sub),
    "mul": (np.multiply, torch.mul),
    "div": (np.floor_divide, partial(torch.div, rounding_mode="trunc")),
    "floor_div": (np.floor_divide, torch.floor_divide),
    "remainder": (np.remainder, torch.remainder),
    "powi": (np.power, torch.pow),
    "minimum": (np.minimum, torch.clamp_max),
    "maximum": (np.maximum, torch.clamp_min),
    "bitwise_left_shift": (np.left_shift, torch.bitwise_left_shift),
    "bitwise_right_shift": (np.right_shift, torch.bitwise_right_shift),
}
LOGIC = {
    "bitwise_and": (np.bitwise_and, torch.bitwise_and),
    "bitwise_or": (np.bitwise_or, torch.bitwise_or),
    "bitwise_xor": (np.bitwise_xor, torch.bitwise_xor),
    "equal": (np.equal, torch.eq),
    "not_equal": (np.not_equal, torch.ne),
    "greater": (np.greater, torch.gt),
    "greater_equal": (np.greater_equal, torch.ge),
    "lower": (np.less, torch.lt),
    "lower_equal": (np.less_equal, torch.le),
}


def right_operands(op: str, d: Draft) -> range | None:
    if "shift" in op:
        return range(1, d.bits)
    return range(2, 8) if op == "powi" else range(1, 120) if "div" in op or "rem" in op else None


@define(" ".join(ARITHMETIC), INTEGERS)
@define(" ".join(LOGIC), ORDERED)
@define("add sub mul minimum maximum equal greater lower", FLOATS)
def binary(op: str, d: Draft) -> Case:
    ufunc, function = (ARITHMETIC | LOGIC)[op]
    x = d.laid_out(values=not_negative(d) if op == "div" else None)
    y = d.partner(right_operands(op, d))
    return Case(f"{op} {x} {y}", lambda x, y: ufunc(x, y, order="C"), function)


@define(" ".join(f"{op}_scalar" for op in ARITHMETIC | LOGIC), INTEGERS)
def with_scalar(name: str, d: Draft) -> Case:
    op = name.removesuffix("_scalar")
    ufunc, function = (ARITHMETIC | LOGIC)[op]
    x = d.laid_out(values=not_negative(d) if op == "div" else None)
    y = d.one_of(*(right_operands(op, d) or range(2, 120)))
    return Case(f"{op} {x} {y}", lambda x: ufunc(x, y, order="C"), lambda x: function(x, y))


@define("scalar_sub scalar_div", INTEGERS)
def scalar_first(name: str, d: Draft) -> Case:
    op = name.removeprefix("scalar_")
    ufunc, function = ARITHMETIC[op]
    y = d.laid_out(values=right_operands(op, d))
    return Case(f"{op} 113 {y}", lambda y: ufunc(113, y, order="C"), lambda y: function(113, y))


@define("neg abs sign", INTEGERS)
@define("neg abs sign sqrt floor ceil", FLOATS)
@define("bitwise_not", ORDERED)
def unary(op: str, d: Draft) -> Case:
    ufunc = getattr(np, "negative" if op == "neg" else op)
    inexact = ("torch",) if op == "sqrt" else ()
    return Case(f"{op} {d.laid_out()}", lambda x: ufunc(x, order="C"), getattr(torch, op), inexact)


@define("popcount leading_zeros", INTEGERS)
def count_bits(op: str, d: Draft) -> Case:
    def count(x: Array) -> Array:
        counts = np.bitwise_count(x) if op == "popcount" else d.bits - np.frexp(x)[1]
        return counts.astype(x.dtype, order="C", copy=False)

    return Case(f"{op} {d.laid_out(values=not_negative(d))}", count, None)


@define("clamp clamp_min clamp_max", INTEGERS)
def clamp(op: str, d: Draft) -> Case:
    low, high = None if op == "clamp_max" else 9, None if op == "clamp_min" else 101
    bounds = " ".join(str(bound) for bound in (low, high) if bound)
    return Case(
        f"{op} {d.laid_out()} {bounds}",
        lambda x: x.clip(low, high, order="C"),
        lambda x: x.clamp(low, high),
    )


@define("mask_where mask_fill", DTYPES)
def masked(op: str, d: Draft) -> Case:
    start = f"{op} {d.laid_out()} {d.dense(d.shape, 'bool')}"
    if op == "mask_fill":
        one = numpy_dtype(d.dtype).type(1)
        return Case(
            f"{start} 1", lambda x, m: np.where(m, one, x), lambda x, m: x.masked_fill(m, 1)
        )
    return Case(
        f"{start} {d.partner()}",
        lambda x, m, y: np.where(m, y, x),
        lambda x, m, y: torch.where(m, y, x),
    )


@define("cast", DTYPES)
def cast(op: str, d: Draft) -> Case:
    to = d.one_of(*(dtype for dtype in DTYPES if dtype != d.dtype))
    ours, theirs = numpy_dtype(to), torch_dtype(to)
    return Case(
        f"{op} {d.laid_out()} {to}",
        lambda x: x.astype(ours, order="C"),
        lambda x: x.to(theirs, memory_format=torch.contiguous_format),
    )


@define("empty zeros ones full", DTYPES, LAYOUTS[:1])
def filled(op: str, d: Draft) -> Case:
    value, shape, device = int(op in ("ones", "full")), d.shape, d.device
    ours, theirs = numpy_dtype(d.dtype), torch_dtype(d.dtype)
    return Case(
        f"{op} {d.dtype} {listed(shape)} {value if op == 'full' else ''}",
        lambda: np.full(shape, value, ours),
        lambda: torch.full(shape, value, dtype=theirs, device=device),
    )


@define("arange", ("i32", "i64", "u32", "u64"), LAYOUTS[:1])
def arange(op: str, d: Draft) -> Case:
    step, ours, theirs = d.one_of(1, 3), numpy_dtype(d.dtype), torch_dtype(d.dtype)
    end = d.point.count * step
    return Case(
        f"{op} {d.dtype} 0 {end} {step}",
        lambda: np.arange(0, end, step, dtype=ours),
        lambda: torch.arange(0, end, step, dtype=theirs, device=d.device),
    )


@define("random random_uniform random_bernoulli random_normal", INTEGERS, LAYOUTS[:1])
def drawn(op: str, d: Draft) -> Case:
    source, shape, kind = np.random.default_rng(1), d.shape, numpy_dtype(d.dtype)
    low, high, theirs = np.iinfo(kind).min, np.iinfo(kind).max, torch_dtype(d.dtype)
    empty = partial(torch.empty, shape, dtype=theirs, device=d.device)
    arguments, *peers = {
        "random": (
            "",
            lambda: source.integers(low, high, shape, kind, endpoint=True),
            lambda: empty().random_(low, None),
        ),
        "random_uniform": (
            "3 100",
            lambda: source.integers(3, 100, shape, kind),
            lambda: empty().random_(3, 100),
        ),
        "random_bernoulli": (
            "0.3",
            lambda: (source.random(shape, np.float32) < 0.3).astype(kind),
            lambda: empty().bernoulli_(0.3),
        ),
        "random_normal": (
            "60 8",
            lambda: np.rint(source.normal(60, 8, shape)).astype(kind),
            lambda: torch.normal(60.0, 8.0, shape, device=d.device).round_().to(theirs),
        ),
    }[op]
    return Case(f"{op} {d.dtype} {listed(shape)} {arguments} 1", *peers, PEERS)

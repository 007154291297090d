"""Every public op, as Ingot, NumPy and PyTorch each state it.

Where a peer gives some operands another meaning (a negative dividend, a shift past the width), the
data leaves those out, so that the peer runs its own single op.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from points import (
    DTYPES,
    INTEGERS,
    LAYOUTS,
    ORDERED,
    Array,
    Case,
    Draft,
    Function,
    listed,
    numpy_dtype,
    replaced,
)

PEERS = ("numpy", "torch")
Build = Callable[..., Case]


@dataclass(frozen=True)
class Operation:
    build: Callable[[Draft], Case]
    dtypes: tuple[str, ...]
    layouts: tuple[str, ...]


OPERATIONS: dict[str, Operation] = {}


def define(
    names: str, dtypes: tuple[str, ...], layouts: tuple[str, ...] = LAYOUTS
) -> Callable[[Build], Build]:
    """Registers a function of the op's name and a draft, for each of the names."""

    def register(build: Build) -> Build:
        for name in names.split():
            OPERATIONS[name] = Operation(partial(build, name), dtypes, layouts)
        return build

    return register


def torch_dtype(dtype: str) -> torch.dtype:
    return getattr(torch, numpy_dtype(dtype).name)


def not_negative(d: Draft) -> range:
    return range(1 << min(d.bits - 1, 31))


def at(dim: int, index: object) -> tuple[object, ...]:
    return (*[slice(None)] * dim, index)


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
@define("bitwise_not", ORDERED)
def unary(op: str, d: Draft) -> Case:
    ufunc = getattr(np, "negative" if op == "neg" else op)
    return Case(f"{op} {d.laid_out()}", lambda x: ufunc(x, order="C"), getattr(torch, op))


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


@define("reshape unsqueeze permute swap_dims flip roll repeat_dim unfold", DTYPES)
def rearranged(op: str, d: Draft) -> Case:
    dim, last, shift, window = d.dim, len(d.shape) - 1, d.length // 3 + 1, min(3, d.length)
    order, other = (*range(1, last + 1), 0), 0 if dim == last else last
    tiles, step = replaced((1,) * (last + 1), dim, 2), d.one_of(1, 2)
    windows, every = np.lib.stride_tricks.sliding_window_view, at(dim, slice(None, None, step))
    arguments, *peers = {
        "reshape": ("[-1]", lambda x: x.reshape(-1), lambda x: x.reshape(-1)),
        "unsqueeze": ("0", lambda x: x[None], lambda x: x.unsqueeze(0)),
        "permute": (listed(order), lambda x: x.transpose(order), lambda x: x.permute(order)),
        "swap_dims": (f"{dim} {other}", *[lambda x: x.swapaxes(dim, other)] * 2),
        "flip": (f"[{dim}]", lambda x: np.flip(x, dim), lambda x: x.flip(dim)),
        "roll": (f"{dim} {shift}", lambda x: np.roll(x, shift, dim), lambda x: x.roll(shift, dim)),
        "repeat_dim": (f"{dim} 2", lambda x: np.tile(x, tiles), lambda x: x.repeat(tiles)),
        "unfold": (
            f"{dim} {window} {step}",
            lambda x: windows(x, window, dim)[every],
            lambda x: x.unfold(dim, window, step),
        ),
    }[op]
    return Case(f"{op} {d.laid_out()} {arguments}", *peers)


@define("squeeze", DTYPES)
def squeeze(op: str, d: Draft) -> Case:
    return Case(f"{op} {d.laid_out((1, *d.shape))} 0", *[lambda x: x.squeeze(0)] * 2)


@define("expand", DTYPES)
def expand(op: str, d: Draft) -> Case:
    shape = d.shape
    return Case(
        f"{op} {d.laid_out(d.along(1))} {listed(shape)}",
        lambda x: np.broadcast_to(x, shape),
        lambda x: x.expand(shape),
    )


@define("slice slice_dim split slice_assign", DTYPES)
def sliced(op: str, d: Draft) -> Case:
    x, step = d.laid_out(), 1 if op == "split" else d.one_of(1, 2)
    part, ranges = at(d.dim, slice(1, None, step)), listed(["0:end:1"] * d.dim + [f"1:end:{step}"])

    def assign(copy: Array, y: Array) -> Array:
        copy[part] = y
        return copy

    if op == "slice_assign":
        y = d.dense(d.along(len(range(1, d.length, step))))
        return Case(
            f"{op} {x} {ranges} {y}",
            lambda x, y: assign(x.copy(), y),
            lambda x, y: assign(dense_copy(x), y),
        )
    arguments = {
        "slice": ranges,
        "slice_dim": f"{d.dim} 1 {d.length} {step}",
        "split": f"{d.dim} [1,{d.length - 1}] 1",
    }[op]
    return Case(f"{op} {x} {arguments}", *[lambda x: x[part]] * 2)


def dense_copy(x: Array) -> Array:
    return x.clone(memory_format=torch.contiguous_format)


@define("cat stack", DTYPES)
def joined(op: str, d: Draft) -> Case:
    dim = d.dim + (d.one_of(0, 1) if op == "stack" else 0)
    ours, theirs = np.concatenate if op == "cat" else np.stack, getattr(torch, op)
    statement = f"{op} {dim} {d.laid_out()} {d.partner()}"
    return Case(statement, lambda *both: ours(both, dim), lambda *both: theirs(both, dim))


@define("pad pad_edge pad_wrap", DTYPES)
def padded(op: str, d: Draft) -> Case:
    """By concatenation, which is faster in both peers than their own pad."""
    dim, widths = d.dim, listed(replaced((0,) * len(d.shape), d.dim, 1))
    first, last = at(dim, slice(1)), at(dim, slice(-1, None))
    before, after = (last, first) if op == "pad_wrap" else (first, last)
    statement = f"{op} {d.laid_out()} {widths} {widths}"

    def pad(join: Function, zeros_like: Function, x: Array) -> Array:
        ends = [zeros_like(x[first])] * 2 if op == "pad" else [x[before], x[after]]
        return join((ends[0], x, ends[1]), dim)

    return Case(
        f"{statement} 0" if op == "pad" else statement,
        partial(pad, np.concatenate, np.zeros_like),
        partial(pad, torch.cat, torch.zeros_like),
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


@define("sort argsort sort_with_indices", ORDERED)
def sort(op: str, d: Draft) -> Case:
    dim, descends = d.dim, d.one_of(False, False, True)

    def values(x: Array) -> Array:
        # The stable kind is a radix sort for narrow dtypes, and the default one is vectorised.
        ascending = np.sort(x, dim, kind="stable" if d.bits == 8 else None)
        return np.flip(ascending, dim) if descends else ascending

    def places(x: Array) -> Array:
        return (~x if descends else x).argsort(dim, kind="stable")

    def both(x: Array) -> tuple[Array, Array]:
        order = places(x)
        return np.take_along_axis(x, order, dim), order

    theirs = partial(torch.sort, dim=dim, descending=descends, stable=True)
    peers = {
        "sort": (values, lambda x: theirs(x)[0]),
        "argsort": (places, lambda x: theirs(x)[1]),
        "sort_with_indices": (both, theirs),
    }[op]
    return Case(f"{op} {d.laid_out()} {dim} {'desc' if descends else 'asc'}", *peers)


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

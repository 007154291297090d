"""What a point of the sweep is, and the operands that its name stands for."""

import math
import random
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np

Array = Any  # of NumPy or of PyTorch
Function = Callable[..., Any]
Shape = tuple[int, ...]

INTEGERS = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
ORDERED = ("bool", *INTEGERS)
FLOATS = ("f32", "f64")
DTYPES = (*ORDERED, *FLOATS)
LAYOUTS = ("contiguous", "broadcast", "reversed", "strided", "transposed", "misaligned")
# Where the op's axis lies, and how long it is. Ops without an axis take the same shapes.
AXES = (
    "flat",
    *(f"{p}-{n}" for p in ("inner", "outer", "middle") for n in ("short", "even", "long")),
)
# For each class: the bounds of its element counts, and its share of the points.
SIZES = {
    "ten": (9, 15, 0.25),
    "thousand": (700, 1500, 0.29),
    "million": (700_000, 1_500_000, 0.40),
    "huge": (10_000_000, 25_000_000, 0.06),
}


def numpy_dtype(dtype: str) -> np.dtype:
    return np.dtype(bool if dtype == "bool" else f"{dtype[0]}{int(dtype[1:]) // 8}")


def listed(values: Shape | list[Any]) -> str:
    """A list as a .cases file writes it."""
    return f"[{','.join(map(str, values))}]"


def replaced(values: Shape, dim: int, value: int) -> Shape:
    return (*values[:dim], value, *values[dim + 1 :])


@dataclass(frozen=True)
class Point:
    """Its name seeds every other choice, so a name is enough to run it again."""

    op: str
    dtype: str
    layout: str
    axis: str
    count: int

    @classmethod
    def named(cls, name: str) -> Self:
        op, dtype, layout, axis, count = name.split(":")
        if dtype not in DTYPES or layout not in LAYOUTS or axis not in AXES:
            raise ValueError(name)
        return cls(op, dtype, layout, axis, int(count))

    @property
    def name(self) -> str:
        return ":".join(map(str, astuple(self)))

    @property
    def size(self) -> str:
        return next((size for size, (_, high, _) in SIZES.items() if self.count <= high), "huge")


@dataclass(frozen=True)
class Operand:
    """Dense data, and the view of it that the op reads, for each side."""

    name: str
    dtype: str
    base: np.ndarray
    view: str = ""  # an op of a .cases file, with {} for the base
    numpy_view: Function = lambda base: base
    torch_view: Function = lambda base: base
    is_reversed: bool = False  # PyTorch has no such view, so it flips in each call


@dataclass(frozen=True)
class Case:
    """An op on each side. The peers' functions take the operands in the order they were made."""

    statement: str  # an op of a .cases file, or the name of one of services.c's
    numpy: Function | None
    torch: Function | None
    unchecked: tuple[str, ...] = ()  # the peers whose result may rightly differ


def shape_and_dim(point: Point, choices: random.Random) -> tuple[Shape, int]:
    if point.axis == "flat":
        return (point.count,), 0
    place, extent = point.axis.split("-")
    rank = 3 if place == "middle" else 2
    few = choices.choice((2, 3, 3, 5, 7))
    lengths = {
        "short": few,
        "even": round(point.count ** (1 / rank)),
        "long": point.count // few ** (rank - 1),
    }
    length = max(2, lengths[extent])
    other = max(2, round((point.count / length) ** (1 / (rank - 1))))
    dim = 0 if place == "outer" else 1
    return replaced((other,) * rank, dim, length), dim


class Draft:
    """Makes the operands of one point."""

    def __init__(self, point: Point, device: str) -> None:
        self.point, self.dtype, self.device = point, point.dtype, device
        self.choices = random.Random(point.name)
        self.shape, self.dim = shape_and_dim(point, self.choices)
        self.length = self.shape[self.dim]
        self.bits = 8 * numpy_dtype(self.dtype).itemsize
        self.operands: list[Operand] = []

    def one_of(self, *options: Any) -> Any:  # noqa: ANN401
        return self.choices.choice(options)

    def along(self, length: int) -> Shape:
        """The point's shape, with another length for its axis."""
        return replaced(self.shape, self.dim, length)

    def noise(self, shape: Shape, dtype: str, values: range | None) -> np.ndarray:
        """Aligned to a cache line, as Ingot's and PyTorch's own buffers are."""
        kind, count = numpy_dtype(dtype), math.prod(shape)
        if values is None and dtype not in INTEGERS:
            values = range(2 if dtype == "bool" else 100)
        size = count * kind.itemsize // 8 + 1
        room = np.empty(size + 7, np.uint64)
        words = room[-room.ctypes.data % 64 // 8 :][:size]
        words[:] = np.random.PCG64(self.choices.getrandbits(64)).random_raw(size)
        raw = words.view(f"u{kind.itemsize}")[:count]
        data = raw.view(kind)
        if values is not None:
            raw -= raw // len(values) * len(values)
            raw += values.start
            if kind.kind == "f":
                data[:] = raw
        return data.reshape(shape)

    def add(self, dtype: str, base: np.ndarray, *views: Any) -> str:  # noqa: ANN401
        self.operands.append(Operand(f"x{len(self.operands)}", dtype, base, *views))
        return self.operands[-1].name

    def dense(self, shape: Shape, dtype: str = "", values: range | None = None) -> str:
        dtype = dtype or self.dtype
        return self.add(dtype, self.noise(shape, dtype, values))

    def laid_out(self, shape: Shape = (), dtype: str = "", values: range | None = None) -> str:
        """An operand in the point's layout."""
        shape, dtype, layout = shape or self.shape, dtype or self.dtype, self.point.layout
        last = len(shape) - 1
        if layout == "broadcast":
            stored = replaced(shape, self.choices.randrange(len(shape)), 1)
            expand = f"expand {{}} {listed(shape)}"
            views = (expand, lambda x: np.broadcast_to(x, shape), lambda x: x.expand(shape))
        elif layout == "reversed":
            stored = shape
            views = (f"flip {{}} [{last}]", lambda x: x[..., ::-1], lambda x: x, True)
        elif layout == "transposed" and last:
            stored = (shape[last], *shape[1:last], shape[0])
            views = (f"swap_dims {{}} 0 {last}", *[lambda x: x.swapaxes(0, last)] * 2)
        elif layout in ("strided", "misaligned"):
            start, step = (1, 1) if layout == "misaligned" else (0, self.one_of(2, 3))
            stored = replaced(shape, last, start + shape[last] * step)
            cut = f"slice_dim {{}} {last} {start} {stored[last]} {step}"
            views = (cut, *[lambda x: x[..., start::step]] * 2)
        else:
            stored, views = shape, ()
        return self.add(dtype, self.noise(stored, dtype, values), *views)

    def partner(self, values: range | None = None) -> str:
        """A second operand: dense, or half of the time laid out like the first."""
        if self.point.layout == "broadcast" or self.one_of(True, False):
            return self.dense(self.shape, values=values)
        return self.laid_out(values=values)

    def indices(self, shape: Shape, bound: int) -> str:
        """In i64, which is the one dtype that both peers index with at no cost."""
        return self.dense(shape, "i64", range(bound))

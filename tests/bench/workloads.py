"""The benchmark's workloads, each written once against the small interface in peers.py.

`n` is an even power of two. Inputs come from the `noise` rule in ../cases/README.md, so a C
program can make the same bytes and must reach the same digest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt
from typing import Any, TypeAlias

Array: TypeAlias = Any  # an array of whichever library is being timed
Peer: TypeAlias = Any  # one of the classes in peers.py
Input = tuple[str, tuple[int, ...], int]  # dtype, shape, modulus; the seed is its position plus 1


@dataclass(frozen=True)
class Workload:
    family: str  # "fused": a chain that fusion can merge; "single": one heavy op
    inputs: Callable[[int], list[Input]]
    run: Callable[..., Any]
    free_layout: bool  # its last input is of a kind that is stored once, in any order that suits


WORKLOADS: dict[str, Workload] = {}


def workload(
    family: str, inputs: Callable[[int], list[Input]], free_layout: bool = False
) -> Callable[..., Any]:
    def register(run: Callable[..., Any]) -> Callable[..., Any]:
        WORKLOADS[run.__name__] = Workload(family, inputs, run, free_layout)
        return run

    return register


def square(n: int) -> tuple[int, int]:
    return isqrt(n), isqrt(n)


def matrix_side(n: int) -> int:
    sides = {12: 32, 14: 64, 16: 128, 18: 256, 20: 512, 22: 768, 24: 1024, 26: 2048, 28: 4096}
    return sides[n.bit_length() - 1]


@workload("fused", lambda n: [("int32", (n,), 0)] * 2)
def axpy(xp: Peer, a: Array, b: Array) -> Array:
    return a * 3 + b


@workload("fused", lambda n: [("int32", (n,), 0)] * 2)
def hash_pair(xp: Peer, a: Array, b: Array) -> Array:
    """Two rounds of an integer mixer, then a bucket number."""
    h = a
    for key in (b, a):
        h = (h ^ key) * 0x2C1B3C6D
        h = (h ^ (h >> 15)) * 0x297A2D39
        h = h ^ (h >> 13)
    return h & 0xFFFFF


@workload("fused", lambda n: [("int32", square(n), 1 << 16)] + [("int32", (isqrt(n),), 1 << 8)] * 2)
def requantize(xp: Peer, acc: Array, bias: Array, scale: Array) -> Array:
    return xp.cast(xp.clip((((acc + bias) * scale + 32768) >> 16) - 100, -128, 127), "int8")


@workload("fused", lambda n: [("uint8", (*square(n), 3), 0)])
def rgb_to_gray(xp: Peer, rgb: Array) -> Array:
    r, g, b = (xp.cast(rgb[:, :, c], "int32") for c in range(3))
    return xp.cast((r * 77 + g * 150 + b * 29 + 128) >> 8, "uint8")


def shifted(image: Array, row: int, col: int) -> Array:
    rows, cols = image.shape
    return image[row : rows - 2 + row, col : cols - 2 + col]


@workload("fused", lambda n: [("uint8", square(n), 0)])
def sobel(xp: Peer, image: Array) -> Array:
    wide = xp.cast(image, "int16")
    p = [[shifted(wide, r, c) for c in range(3)] for r in range(3)]
    gx = (p[0][2] + p[1][2] * 2 + p[2][2]) - (p[0][0] + p[1][0] * 2 + p[2][0])
    gy = (p[2][0] + p[2][1] * 2 + p[2][2]) - (p[0][0] + p[0][1] * 2 + p[0][2])
    return xp.cast(xp.clip(abs(gx) + abs(gy), 0, 255), "uint8")


@workload("fused", lambda n: [("uint8", square(n), 2)])
def life(xp: Peer, grid: Array) -> Array:
    """Eight generations, each on the interior of the one before."""
    for _ in range(8):
        cells = [shifted(grid, r, c) for r in range(3) for c in range(3)]
        centre = cells.pop(4)
        count = sum(cells[1:], cells[0])
        grid = xp.cast((count == 3) | ((count == 2) & (centre == 1)), "uint8")
    return grid


@workload("fused", lambda n: [("int32", (n,), 1 << 16)])
def civil_date(xp: Peer, days: Array) -> Array:
    """Days since 1970 to yyyymmdd: division by constants."""
    z = days + 719468
    era = z // 146097
    day_of_era = z - era * 146097
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36524 - day_of_era // 146096) // 365
    day_of_year = day_of_era - (year * 365 + year // 4 - year // 100)
    march_month = (day_of_year * 5 + 2) // 153
    day = day_of_year - (march_month * 153 + 2) // 5 + 1
    month = (march_month + 2) % 12 + 1
    return (year + era * 400 + xp.cast(month <= 2, "int32")) * 10000 + month * 100 + day


@workload("fused", lambda n: [("int32", (n // 16,), 1 << 15)] * 2)
def mandelbrot(xp: Peer, cx: Array, cy: Array) -> Array:
    """Sixteen fixed-point steps: a long chain bound by arithmetic."""
    cx, cy = (cx >> 1) - 8192, (cy >> 1) - 8192
    x, y, steps = cx, cy, cx * 0
    for _ in range(16):
        xx, yy = (x * x) >> 12, (y * y) >> 12
        inside = xx + yy <= 16384
        steps = steps + xp.cast(inside, "int32")
        x, y = xp.where(inside, xx - yy + cx, x), xp.where(inside, ((x * y) >> 11) + cy, y)
    return steps


@workload(
    "fused",
    lambda n: [
        ("int32", (n,), 2557),
        ("int8", (n,), 11),
        ("int8", (n,), 50),
        ("int32", (n,), 10**7),
    ],
)
def filter_sum(xp: Peer, date: Array, discount: Array, quantity: Array, price: Array) -> Array:
    """The shape of TPC-H query 6."""
    keep = (date >= 730) & (date < 1095) & (discount >= 5) & (discount <= 7) & (quantity < 24)
    return xp.sum(
        xp.where(keep, xp.cast(price, "int64") * xp.cast(discount, "int64"), 0), None, "int64"
    )


@workload(
    "fused",
    lambda n: [("uint8", (16, 1, 128), 0), ("uint8", (1, n // 1024, 128), 0)],
    free_layout=True,
)
def nearest_l1(xp: Peer, queries: Array, points: Array) -> Array:
    gaps = abs(xp.cast(queries, "int32") - xp.cast(points, "int32"))
    return xp.argmin(xp.sum(gaps, 2, "int32"), 1)


@workload("fused", lambda n: [("int32", square(n), 0)] * 2)
def transpose_add(xp: Peer, a: Array, b: Array) -> Array:
    return a + b.T


@workload("fused", lambda n: [("uint8", (n,), 0), ("uint8", (256,), 0)])
def lookup(xp: Peer, image: Array, table: Array) -> Array:
    return xp.select(table, image) ^ image


@workload("fused", lambda n: [("int16", square(n), 0)] * 2)
def column_dot(xp: Peer, a: Array, b: Array) -> Array:
    return xp.sum(xp.cast(a, "int32") * xp.cast(b, "int32"), 0, "int32")


@workload("fused", lambda n: [("uint8", square(n), 0)])
def integral_image(xp: Peer, image: Array) -> Array:
    return xp.cumsum(xp.cumsum(image, 1, "int32"), 0, "int32")


@workload("single", lambda n: [("int32", (n,), 0)])
def prefix_sum(xp: Peer, a: Array) -> Array:
    return xp.cumsum(a, 0, "int32")


@workload("single", lambda n: [("int32", square(n), 0)])
def row_argmin(xp: Peer, a: Array) -> Array:
    return xp.argmin(a, 1)


@workload("single", lambda n: [("uint8", (n,), 0)])
def histogram(xp: Peer, image: Array) -> Array:
    return xp.count(image, 256)


@workload("single", lambda n: [("int32", (n,), 4096), ("int64", (n,), 10**6)])
def group_sum(xp: Peer, keys: Array, values: Array) -> Array:
    return xp.group_sum(keys, values, 4096)


@workload("single", lambda n: [("int32", (n,), 0)])
def sort(xp: Peer, a: Array) -> Array:
    return xp.sort(a)


@workload("single", lambda n: [("int32", (n,), 0)])
def argsort(xp: Peer, a: Array) -> Array:
    return xp.argsort(a)


@workload("single", lambda n: [("int32", square(n), 0)])
def top16(xp: Peer, a: Array) -> Array:
    return xp.topk(a, 16)


@workload("single", lambda n: [("int8", (matrix_side(n),) * 2, 0)] * 2, free_layout=True)
def matmul_i8(xp: Peer, a: Array, b: Array) -> Array:
    return xp.matmul_i8(a, b)


@workload("single", lambda n: [("int32", (matrix_side(n),) * 2, 0)] * 2, free_layout=True)
def matmul_i32(xp: Peer, a: Array, b: Array) -> Array:
    return a @ b

"""Halide as a peer: the integer arithmetic of images.c, with schedules written by hand."""

import halide as hl
import numpy as np

from common import Array
from images import BASIS
from photographs import Frames

x, y, c, k, strip, line = (hl.Var(name) for name in ("x", "y", "c", "k", "strip", "line"))
U8, U16, I16, I32, F32 = hl.UInt(8), hl.UInt(16), hl.Int(16), hl.Int(32), hl.Float(32)


def func(variables: tuple[hl.Var, ...], value: hl.Expr) -> hl.Func:
    defined = hl.Func()
    defined[variables] = value
    return defined


def in_strips(result: hl.Func, lanes: int) -> hl.Func:
    return result.split(y, strip, line, 32).parallel(strip).vectorize(x, lanes)


def halide_blend(frames: Frames) -> tuple[hl.Func, Array]:
    front, back = hl.Buffer(frames.rgba), hl.Buffer(frames.rgb)
    alpha = hl.cast(U16, front[3, x, y])
    mixed = hl.cast(U16, front[c, x, y]) * alpha + hl.cast(U16, back[c, x, y]) * (255 - alpha)
    result = func((c, x, y), hl.cast(U8, (mixed + 127) // 255))
    in_strips(result.bound(c, 0, 3).unroll(c), 64).output_buffer().dim(1).set_stride(3)
    return result, np.empty_like(frames.rgb)


def halide_motion(frames: Frames) -> tuple[hl.Func, Array]:
    height, width = frames.left.shape
    left = hl.Buffer(frames.left)
    right = func((x, y), hl.BoundaryConditions.repeat_edge(hl.Buffer(frames.right))[x, y])
    block, offset = hl.RDom([(0, 8), (0, 8)]), hl.RDom([(0, 16)])
    at_x, at_y = x * 8 + block.x, y * 8 + block.y
    cost = func((c, k, x, y), hl.cast(U16, 0))
    cost[c, k, x, y] += hl.cast(U16, hl.absd(left[at_x, at_y], right[at_x + c - 8, at_y + k - 8]))
    column = func(
        (c, x, y), hl.minimum(hl.cast(I32, cost[c, offset.x, x, y]) * 256 + offset.x * 16 + c)
    )
    result = func((x, y), hl.cast(U8, hl.minimum(column[offset.x, x, y]) & 255)).parallel(y)
    right.compute_at(result, y).vectorize(x, 64)
    column.compute_at(result, x).vectorize(c, 16)
    cost.compute_at(result, x).vectorize(c, 16)
    cost.update().reorder(c, block.x, block.y, k).vectorize(c, 16).unroll(block.x).unroll(block.y)
    return result, np.empty((height // 8, width // 8), np.uint8)


def halide_dct(frames: Frames) -> tuple[hl.Func, Array]:
    def transform(at: hl.Var, taps: list[hl.Expr]) -> hl.Expr:
        return hl.mux(
            at, [sum(hl.cast(I32, taps[j]) * int(row[j]) for j in range(8)) for row in BASIS]
        )

    height, width = frames.gray.shape
    gray = hl.Buffer(frames.gray)
    pixels = [hl.cast(I16, gray[x, y * 8 + j]) - 128 for j in range(8)]
    down = func((x, k, y), hl.cast(I16, (transform(k, pixels) + 32) >> 6))
    coefficient = (transform(c, [down[x * 8 + j, k, y] for j in range(8)]) + 256) >> 9
    result = func(
        (c, x, k, y), hl.cast(I16, hl.cast(F32, coefficient) / hl.cast(F32, 8 + 4 * (c + k)))
    )
    result.bound(c, 0, 8).bound(k, 0, 8).unroll(c).vectorize(x, 16).parallel(y).output_buffer().dim(
        1
    ).set_stride(8)
    down.compute_at(result, y).reorder(k, x).unroll(k).vectorize(x, 32)
    return result, np.empty((height // 8, 8, width // 8, 8), np.int16)


def halide_harris(frames: Frames) -> tuple[hl.Func, Array]:
    height, width = frames.gray.shape
    rgb, near = hl.Buffer(frames.rgb), (-1, 0, 1)
    red, green, blue = (
        hl.cast(U16, rgb[channel, x, hl.clamp(y, 0, height - 1)]) for channel in range(3)
    )
    inner = func((x, y), hl.cast(I16, (red * 77 + green * 150 + blue * 29) >> 8))
    luma = func((x, y), inner[hl.clamp(hl.likely(x), 0, width - 1), y])
    dx = func((x, y), sum((luma[x + 1, y + j] - luma[x - 1, y + j]) * (2 - abs(j)) for j in near))
    dy = func((x, y), sum((luma[x + j, y + 1] - luma[x + j, y - 1]) * (2 - abs(j)) for j in near))
    pairs = ((dx, dx), (dy, dy), (dx, dy))
    down = [
        func((x, y), sum(hl.cast(I32, a[x, y + j]) * b[x, y + j] for j in near)) for a, b in pairs
    ]
    xx, yy, xy = ((sums[x - 1, y] + sums[x, y] + sums[x + 1, y]) >> 10 for sums in down)
    result = in_strips(func((x, y), xx * yy - xy * xy - (xx + yy) * (xx + yy) // 25), 16)
    for stage in (inner, luma, dx, dy, *down):
        stage.store_at(result, strip).compute_at(result, line).vectorize(x, 32)
    return result, np.empty((height, width), np.int32)


HALIDE = {
    "blend": halide_blend,
    "motion": halide_motion,
    "dct": halide_dct,
    "harris": halide_harris,
}

"""The programs of images.c for the GPU's peers. Their colour images are planar: [3, H, W]."""

from collections.abc import Sequence
from functools import reduce

import cupy
import numpy as np
import torch
from cupyx.scipy import ndimage
from torch.nn import functional

from common import Suite, mismatch
from gpu.libraries import elementwise, traced
from images import BASIS, COS, SIN, rotation
from workloads import Array, Peer

BINOMIAL = (1, 4, 6, 4, 1)


class Inputs:
    """The frames, and the tables that a user would make once."""

    def __init__(self, suite: Suite) -> None:
        self.frames = suite.frames

    def get(self, xp: Peer, name: str) -> Array:
        if name not in self.frames._fields:
            return xp.put(np.ascontiguousarray(getattr(self, name)(), np.float32))
        frame = getattr(self.frames, name)
        return xp.put(frame.transpose(2, 0, 1).copy() if frame.ndim == 3 else frame)

    def taps(self) -> np.ndarray:
        return np.array(BINOMIAL) / 16

    def kernel(self) -> np.ndarray:
        return np.tile(np.outer(self.taps(), self.taps()), (3, 1, 1, 1))

    def basis(self) -> np.ndarray:
        return BASIS

    def steps(self) -> np.ndarray:
        return 8 + 4 * np.add.outer(range(8), range(8))[:, None]

    def affine(self) -> np.ndarray:
        """From a result's plane, row and column to the source's."""
        (xx, xy, x0), (yx, yy, y0) = rotation(*self.frames.gray.shape)
        return np.array([[1, 0, 0, 0], [0, yy, yx, y0], [0, xy, xx, x0]])

    def grid(self) -> np.ndarray:
        height, width = self.frames.gray.shape
        y, x = np.mgrid[:height, :width]
        places = np.dstack([x, y, np.ones_like(x)]) @ rotation(height, width).T
        return places[None] * 2 / (width - 1, height - 1) - 1


def fault(suite: Suite, row: str, results: list[np.ndarray]) -> str | None:
    """A peer that filters in floats may round differently."""
    (got,) = results
    got = got.transpose(1, 2, 0) if got.ndim == 3 else got
    if row in ("gauss5", "pyrdown", "unsharp"):
        return mismatch(got, suite.load(f"expected_{row}"), 1)
    return suite.fault(row, [got], 0)


def round_shift(x: Array, bits: int) -> Array:
    return (x + (1 << (bits - 1))) >> bits


def saturate(xp: Peer, x: Array) -> Array:
    return xp.cast(xp.clip(x, 0, 255), "uint8")


def shifts(x: Array, dim: int, count: int, step: int = 1) -> list[Array]:
    """What each tap of a filter reads, along dimension -2 or -1."""
    size = x.shape[dim] - count + 1
    if dim == -1:
        return [x[..., k : k + size : step] for k in range(count)]
    return [x[..., k : k + size : step, :] for k in range(count)]


def fir(x: Array, dim: int, weights: Sequence[int], step: int = 1) -> Array:
    taps = zip(shifts(x, dim, len(weights), step), weights, strict=True)
    terms = [tap if weight == 1 else tap * weight for tap, weight in taps if weight]
    return sum(terms[1:], terms[0])


def box_sum(x: Array, side: int) -> Array:
    return fir(fir(x, -2, (1,) * side), -1, (1,) * side)


# ---- The integer arithmetic of images.c, for every library ----


@elementwise
def bt601(xp: Peer, luma: Array, u: Array, v: Array) -> tuple[Array, ...]:
    y = xp.clip(xp.cast(luma, "int32") - 16, 0, 255) * 1220542
    u, v = xp.cast(u, "int32") - 128, xp.cast(v, "int32") - 128
    chroma = (v * 1673527, v * -852492 + u * -409993, u * 2116026)
    return tuple(saturate(xp, round_shift(y + c, 20)) for c in chroma)


@traced
def nv12_to_rgb(xp: Peer, nv12: Array) -> Array:
    height, width = nv12.shape[0] * 2 // 3, nv12.shape[1]
    uv = nv12[height:].reshape(height // 2, 1, width // 2, 2)
    planes = bt601(xp, nv12[:height].reshape(height // 2, 2, -1, 2), uv[..., :1], uv[..., 1:])
    return xp.lib.stack(planes).reshape(3, height, width)


@elementwise
def interpolate_bayer(xp: Peer, y: Array, x: Array, *near: Array) -> tuple[Array, ...]:
    p = [xp.cast(pixel, "int16") for pixel in near]
    own, across, down = p[4], round_shift(p[3] + p[5], 1), round_shift(p[1] + p[7], 1)
    cross = round_shift(p[1] + p[3] + p[5] + p[7], 2)
    diagonal = round_shift(p[0] + p[2] + p[6] + p[8], 2)
    odd_y, odd_x = (y & 1) == 1, (x & 1) == 1
    red = xp.where(odd_y, xp.where(odd_x, diagonal, down), xp.where(odd_x, across, own))
    blue = xp.where(odd_y, xp.where(odd_x, own, across), xp.where(odd_x, down, diagonal))
    green = xp.where(odd_y, xp.where(odd_x, cross, own), xp.where(odd_x, own, cross))
    return tuple(xp.cast(plane, "uint8") for plane in (red, green, blue))


def neighbours(padded: Array, side: int) -> list[Array]:
    return [tap for row in shifts(padded, -2, side) for tap in shifts(row, -1, side)]


@traced
def demosaic(xp: Peer, bayer: Array) -> Array:
    y, x = xp.arange(bayer.shape[0])[:, None], xp.arange(bayer.shape[1])
    near = neighbours(xp.pad(bayer, (1, 1, 1, 1), "reflect"), 3)
    return xp.lib.stack(interpolate_bayer(xp, y, x, *near))


def smooth(xp: Peer, rgb: Array, step: int) -> Array:
    padded = xp.cast(xp.pad(rgb, (2, 2, 2, 2), "reflect"), "int32")
    return round_shift(fir(fir(padded, -2, BINOMIAL, step), -1, BINOMIAL, step), 8)


@traced
def gauss5(xp: Peer, rgb: Array) -> Array:
    return xp.cast(smooth(xp, rgb, 1), "uint8")


@traced
def pyrdown(xp: Peer, rgb: Array) -> Array:
    return xp.cast(smooth(xp, rgb, 2), "uint8")


@traced
def unsharp(xp: Peer, rgb: Array) -> Array:
    return saturate(xp, xp.cast(rgb, "int32") * 2 - smooth(xp, rgb, 1))


@traced
def box15(xp: Peer, gray: Array) -> Array:
    sums = box_sum(xp.cast(xp.pad(gray, (7, 7, 7, 7), "reflect"), "int32"), 15)
    return xp.cast((sums + 112) // 225, "uint8")


def comparators(count: int) -> list[tuple[int, int]]:
    """Batcher's odd-even merge sort."""
    pairs = []
    for level in range((count - 1).bit_length()):
        run = 1 << level
        for gap in (run >> k for k in range(level + 1)):
            for start in range(gap % run, count - gap, 2 * gap):
                ends = range(start, min(start + gap, count - gap))
                pairs += [(i, i + gap) for i in ends if i // (2 * run) == (i + gap) // (2 * run)]
    return pairs


NETWORKS = {count: comparators(count) for count in (9, 25)}


@elementwise
def middle(xp: Peer, *taps: Array) -> Array:
    wires = list(taps)
    for low, high in NETWORKS[len(wires)]:
        a, b = wires[low], wires[high]
        wires[low], wires[high] = xp.lib.minimum(a, b), xp.lib.maximum(a, b)
    return wires[len(wires) // 2]


@traced
def median3(xp: Peer, gray: Array) -> Array:
    return middle(xp, *neighbours(xp.pad(gray, (1, 1, 1, 1), "edge"), 3))


@traced
def median5(xp: Peer, gray: Array) -> Array:
    return middle(xp, *neighbours(xp.pad(gray, (2, 2, 2, 2), "edge"), 5))


@elementwise
def greatest(xp: Peer, *taps: Array) -> Array:
    return reduce(xp.lib.maximum, taps)


@traced
def dilate7(xp: Peer, gray: Array) -> Array:
    down = greatest(xp, *shifts(xp.pad(gray, (3, 3, 3, 3), "edge"), -2, 7))
    return greatest(xp, *shifts(down, -1, 7))


@traced
def otsu(xp: Peer, gray: Array) -> Array:
    counts, pixels = xp.cast(xp.count(gray.ravel(), 256), "float64"), gray.shape[0] * gray.shape[1]
    below, mass = counts.cumsum(0), (counts * xp.arange(256)).cumsum(0)
    gap = mass[-1] * below - mass * pixels
    level = (gap * gap / (below * (pixels - below)).clip(1, None)).argmax()
    return xp.cast(gray > level, "uint8") * 255


@elementwise
def over(xp: Peer, front: Array, alpha: Array, back: Array) -> Array:
    front, alpha, back = (xp.cast(x, "int32") for x in (front, alpha, back))
    return xp.cast((front * alpha + back * (255 - alpha) + 127) // 255, "uint8")


@traced
def blend(xp: Peer, rgba: Array, rgb: Array) -> Array:
    return over(xp, rgba[:3], rgba[3:], rgb)


@traced
def warp(xp: Peer, rgb: Array) -> Array:
    height, width = rgb.shape[1:]
    down, across = xp.arange(height)[:, None] - height // 2, xp.arange(width) - width // 2
    x = ((across * COS - down * SIN) >> 8) + width * 128
    y = ((across * SIN + down * COS) >> 8) + height * 128
    total = 0
    for dy, dx in ((0, 0), (0, 1), (1, 0), (1, 1)):
        rows, columns = ((y >> 8) + dy).clip(0, height - 1), ((x >> 8) + dx).clip(0, width - 1)
        weight = (y & 255 if dy else 256 - (y & 255)) * (x & 255 if dx else 256 - (x & 255))
        total = total + rgb[:, rows, columns] * weight
    return xp.cast(round_shift(total, 16), "uint8")


@elementwise
def distance(xp: Peer, a: Array, b: Array) -> Array:
    return xp.lib.abs(xp.cast(a, "int16") - xp.cast(b, "int16"))


def disparity_costs(xp: Peer, left: Array, right: Array) -> Array:
    """[64, H + 8, W + 8], from the greatest disparity down."""
    left = xp.pad(left, (4, 4, 4, 4), "edge")
    shifted = xp.windows(xp.pad(right, (67, 4, 4, 4), "edge"), 1, left.shape[1], 1)
    return distance(xp, left, shifted.swapaxes(0, 1))


@traced
def stereo(xp: Peer, left: Array, right: Array) -> Array:
    costs = box_sum(disparity_costs(xp, left, right), 9)
    ranked = xp.cast(costs, "int32") * 64 + (63 - xp.arange(64))[:, None, None]
    return xp.cast(xp.lib.amin(ranked, 0) & 63, "uint8")


@traced
def motion(xp: Peer, left: Array, right: Array) -> Array:
    height, width = left.shape
    right = xp.pad(right, (8, 7, 8, 7), "edge")
    shifted = xp.windows(xp.windows(right, 0, height, 1), 1, width, 1)
    strips = xp.sum(distance(xp, left, shifted).reshape(256, height // 8, 8, width), 2, "int16")
    return xp.cast(
        xp.argmin(xp.sum(strips.reshape(256, height // 8, -1, 8), 3, "int16"), 0), "uint8"
    )


@elementwise
def quantise(xp: Peer, sums: Array, steps: Array) -> Array:
    return xp.cast(xp.lib.floor((sums + 256) / 512) / steps, "int16")


@traced
def dct(xp: Peer, gray: Array, basis: Array, steps: Array) -> Array:
    """Two large products in f32, which is exact here."""
    height, width = gray.shape
    down = basis @ (xp.cast(gray, "float32") - 128).reshape(-1, 8, width)
    sums = xp.lib.floor((down + 32) / 64).reshape(-1, 8) @ basis.T
    return quantise(xp, sums.reshape(height // 8, 8, -1, 8), steps).reshape(height, width)


@traced
def harris(xp: Peer, rgb: Array) -> Array:
    red, green, blue = (xp.cast(rgb[c], "int32") for c in range(3))
    luma = xp.cast((red * 77 + green * 150 + blue * 29) >> 8, "uint8")
    padded = xp.cast(xp.pad(luma, (2, 2, 2, 2), "edge"), "int32")
    dx = fir(fir(padded, -2, (1, 2, 1)), -1, (-1, 0, 1))
    dy = fir(fir(padded, -2, (-1, 0, 1)), -1, (1, 2, 1))
    xx, yy, xy = (box_sum(product, 3) >> 10 for product in (dx * dx, dy * dy, dx * dy))
    return xx * yy - xy * xy - (xx + yy) * (xx + yy) // 25


# ---- With PyTorch's own image operators ----


def to_bytes(x: Array) -> Array:
    return x.round().to(torch.uint8)


def convolved(rgb: Array, kernel: Array, step: int) -> Array:
    padded = functional.pad(rgb, (2, 2, 2, 2), "reflect").float()
    return functional.conv2d(padded, kernel, stride=step, groups=3)


@traced
def gauss5_conv(xp: Peer, rgb: Array, kernel: Array) -> Array:
    return to_bytes(convolved(rgb, kernel, 1))


@traced
def pyrdown_conv(xp: Peer, rgb: Array, kernel: Array) -> Array:
    return to_bytes(convolved(rgb, kernel, 2))


@traced
def unsharp_conv(xp: Peer, rgb: Array, kernel: Array) -> Array:
    return to_bytes(convolved(rgb, kernel, 1).lerp(rgb.float(), 2).clamp(0, 255))


@traced
def resize_interpolate(xp: Peer, rgb: Array) -> Array:
    size = [side * 2 // 3 for side in rgb.shape[1:]]
    return to_bytes(functional.interpolate(rgb[None].float(), size, mode="bilinear")[0])


@traced
def box15_pool(xp: Peer, gray: Array) -> Array:
    padded = functional.pad(gray[None], (7, 7, 7, 7), "reflect").float()
    return to_bytes(functional.avg_pool2d(functional.avg_pool2d(padded, (15, 1), 1), (1, 15), 1)[0])


@traced
def dilate7_pool(xp: Peer, gray: Array) -> Array:
    down = functional.max_pool2d(gray[None].half(), (7, 1), 1, (3, 0))
    return functional.max_pool2d(down, (1, 7), 1, (0, 3))[0].to(torch.uint8)


@traced
def warp_sample(xp: Peer, rgb: Array, grid: Array) -> Array:
    return to_bytes(functional.grid_sample(rgb[None].float(), grid, "bilinear", "border", True)[0])


@traced
def motion_blocks(xp: Peer, left: Array, right: Array) -> Array:
    """As images.c has it."""
    blocks = left.unfold(0, 8, 8).unfold(1, 8, 8)[:, :, None, None]
    areas = xp.pad(right, (8, 7, 8, 7), "edge").unfold(0, 23, 8).unfold(1, 23, 8)
    costs = distance(xp, blocks, areas.unfold(2, 8, 1).unfold(3, 8, 1)).sum(
        (4, 5), dtype=torch.int32
    )
    return costs.flatten(2).argmin(2).to(torch.uint8)


@traced
def dct_sums(xp: Peer, gray: Array, basis: Array, steps: Array) -> Array:
    """With no matmul, so that torch.compile can fuse it."""
    height, width = gray.shape
    rows = (gray.float() - 128).reshape(-1, 8, width)
    down = sum(rows[:, j, None] * basis[:, j, None] for j in range(8))
    down = ((down + 32) / 64).floor().reshape(height // 8, 8, -1, 8)
    sums = sum(down[..., j, None] * basis[:, j] for j in range(8))
    return quantise(xp, sums, steps).reshape(height, width)


# ---- With cupyx.scipy.ndimage, which computes in floats and can store bytes ----


def blurred(rgb: Array, taps: Array) -> Array:
    down = ndimage.correlate1d(rgb, taps, 1, cupy.float32, "mirror")
    return ndimage.correlate1d(down, taps, 2, cupy.uint8, "mirror")


def gauss5_ndimage(xp: Peer, rgb: Array, taps: Array) -> Array:
    return blurred(rgb, taps)


def pyrdown_ndimage(xp: Peer, rgb: Array, taps: Array) -> Array:
    return blurred(rgb, taps)[:, ::2, ::2].copy()


@elementwise
def sharpened(xp: Peer, rgb: Array, blur: Array) -> Array:
    return saturate(xp, xp.cast(rgb, "int16") * 2 - xp.cast(blur, "int16"))


def unsharp_ndimage(xp: Peer, rgb: Array, taps: Array) -> Array:
    return sharpened(xp, rgb, blurred(rgb, taps))


def resize_ndimage(xp: Peer, rgb: Array) -> Array:
    return ndimage.zoom(rgb, (1, 2 / 3, 2 / 3), order=1, mode="nearest", grid_mode=True)


def box15_ndimage(xp: Peer, gray: Array) -> Array:
    down = ndimage.uniform_filter1d(gray, 15, 0, cupy.float32, "mirror")
    return ndimage.uniform_filter1d(down, 15, 1, cupy.uint8, "mirror")


def median3_ndimage(xp: Peer, gray: Array) -> Array:
    return ndimage.median_filter(gray, 3, mode="nearest")


def median5_ndimage(xp: Peer, gray: Array) -> Array:
    return ndimage.median_filter(gray, 5, mode="nearest")


def dilate7_ndimage(xp: Peer, gray: Array) -> Array:
    return ndimage.maximum_filter(gray, 7, mode="nearest")


def warp_ndimage(xp: Peer, rgb: Array, affine: Array) -> Array:
    return ndimage.affine_transform(rgb, affine, order=1, mode="nearest")


PORTABLE = {
    "nv12": (nv12_to_rgb,),
    "demosaic": (demosaic,),
    "gauss5": (gauss5,),
    "pyrdown": (pyrdown,),
    "box15": (box15,),
    "median3": (median3,),
    "median5": (median5,),
    "dilate7": (dilate7,),
    "otsu": (otsu,),
    "blend": (blend,),
    "warp": (warp,),
    "stereo": (stereo,),
    "motion": (motion,),
    "dct": (dct,),
    "unsharp": (unsharp,),
    "harris": (harris,),
}
TORCH = {
    "gauss5": (gauss5_conv,),
    "pyrdown": (pyrdown_conv,),
    "resize": (resize_interpolate,),
    "box15": (box15_pool,),
    "dilate7": (dilate7_pool,),
    "warp": (warp_sample,),
    "motion": (motion_blocks,),
    "dct": (dct_sums,),
    "unsharp": (unsharp_conv,),
}
CUPY = {
    "gauss5": (gauss5_ndimage,),
    "pyrdown": (pyrdown_ndimage,),
    "resize": (resize_ndimage,),
    "box15": (box15_ndimage,),
    "median3": (median3_ndimage,),
    "median5": (median5_ndimage,),
    "dilate7": (dilate7_ndimage,),
    "warp": (warp_ndimage,),
    "unsharp": (unsharp_ndimage,),
}
REPLAYS = ("torch.compile",)

"""The inputs of images.c, its expected results, and its peers: OpenCV and Halide."""

from collections.abc import Callable
from functools import cached_property

import cv2
import halide as hl
import numpy as np

from catalog import IMAGES, base_name, is_natural
from common import Array, Call, mismatch, trust_peer
from photographs import Frames, Photographs

BASIS = np.array(
    [
        [64, 64, 64, 64, 64, 64, 64, 64],
        [89, 75, 50, 18, -18, -50, -75, -89],
        [83, 36, -36, -83, -83, -36, 36, 83],
        [75, -18, -89, -50, 50, 89, 18, -75],
        [64, -64, -64, 64, 64, -64, -64, 64],
        [50, -89, 18, 75, -75, -18, 89, -50],
        [36, -83, 83, -36, -36, 83, -83, 36],
        [18, -50, 75, -89, 89, -75, 50, -18],
    ],
    np.int32,
)
TOLERANCES = {"resize": 1, "box15": 1, "warp": 2}  # OpenCV rounds these differently


# ---- OpenCV ----


def opencv_calls(frames: Frames) -> dict[str, Callable[[Array | None], Array]]:
    """Each takes the buffer to write to, or None."""
    rgb, rgba, gray, nv12, bayer, left, right = frames
    height, width = gray.shape
    cos, sin = 64540 / 65536, 11380 / 65536
    rotation = np.array(
        [
            [cos, -sin, (width - cos * width + sin * height) / 2],
            [sin, cos, (height - sin * width - cos * height) / 2],
        ]
    )
    bilinear = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    front, alpha = rgba[..., :3].copy(), rgba[..., 3] / np.float32(255)
    rest, blurred, luma = 1 - alpha, np.empty_like(rgb), np.empty_like(gray)
    square, matcher = np.ones((7, 7), np.uint8), cv2.StereoBM_create(64, 9)
    return {
        "nv12": lambda out: cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12, out),
        "demosaic": lambda out: cv2.cvtColor(bayer, cv2.COLOR_BayerRGGB2RGB, out),
        "gauss5": lambda out: cv2.GaussianBlur(rgb, (5, 5), 0, out),
        "pyrdown": lambda out: cv2.pyrDown(rgb, out),
        "resize": lambda out: cv2.resize(rgb, (width * 2 // 3, height * 2 // 3), out),
        "box15": lambda out: cv2.blur(gray, (15, 15), out),
        "median3": lambda out: cv2.medianBlur(gray, 3, out),
        "median5": lambda out: cv2.medianBlur(gray, 5, out),
        "dilate7": lambda out: cv2.dilate(gray, square, out),
        "otsu": lambda out: cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU, out)[1],
        "blend": lambda out: cv2.blendLinear(front, rgb, alpha, rest, out),
        "warp": lambda out: cv2.warpAffine(
            rgb, rotation, (width, height), out, bilinear, cv2.BORDER_REPLICATE
        ),
        "stereo": lambda out: matcher.compute(left, right, out),
        "unsharp": lambda out: cv2.addWeighted(
            rgb, 2, cv2.GaussianBlur(rgb, (5, 5), 0, blurred), -1, 0, out
        ),
        "harris": lambda out: cv2.cornerHarris(
            cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY, luma), 3, 3, 0.04, out
        ),
    }


# ---- Exact answers, where OpenCV has none or computes something else ----


def exact_blend(frames: Frames) -> Array:
    alpha = frames.rgba[..., 3:].astype(np.int32)
    return ((frames.rgba[..., :3] * alpha + frames.rgb * (255 - alpha) + 127) // 255).astype(
        np.uint8
    )


def exact_stereo(frames: Frames) -> Array:
    left, right = np.pad(frames.left, 4, "edge"), np.pad(frames.right, ((4, 4), (67, 4)), "edge")
    differences = (cv2.absdiff(left, right[:, 63 - d :][:, : left.shape[1]]) for d in range(64))
    costs = [
        cv2.boxFilter(plane, cv2.CV_16U, (9, 9), normalize=False)[4:-4, 4:-4]
        for plane in differences
    ]
    return np.argmin(costs, 0).astype(np.uint8)


def exact_motion(frames: Frames) -> Array:
    height, width = frames.left.shape
    right = np.pad(frames.right, 8, "edge")
    differences = (
        cv2.absdiff(frames.left, right[k // 16 :, k % 16 :][:height, :width]) for k in range(256)
    )
    strips = (plane.reshape(height // 8, 8, width).sum(1, np.uint16) for plane in differences)
    return np.argmin([strip.reshape(height // 8, -1, 8).sum(2) for strip in strips], 0).astype(
        np.uint8
    )


def exact_dct(frames: Frames) -> Array:
    height, width = frames.gray.shape
    blocks = frames.gray.reshape(height // 8, 8, -1, 8).swapaxes(1, 2).astype(np.int32) - 128
    coefficients = (((BASIS @ blocks + 32) >> 6) @ BASIS.T + 256) >> 9
    steps = 8 + 4 * np.add.outer(range(8), range(8))
    return np.trunc(coefficients / steps).swapaxes(1, 2).reshape(height, width).astype(np.int16)


def exact_harris(frames: Frames) -> Array:
    def filtered(image: Array, down: list[int], across: list[int]) -> Array:
        image = sum(weight * image[i : image.shape[0] - 2 + i] for i, weight in enumerate(down))
        return sum(weight * image[:, i : image.shape[1] - 2 + i] for i, weight in enumerate(across))

    luma = np.pad((frames.rgb.astype(np.int32) @ np.int32([77, 150, 29])) >> 8, 2, "edge")
    dx, dy = filtered(luma, [1, 2, 1], [-1, 0, 1]), filtered(luma, [-1, 0, 1], [1, 2, 1])
    xx, yy, xy = (
        filtered(product, [1, 1, 1], [1, 1, 1]) >> 10 for product in (dx * dx, dy * dy, dx * dy)
    )
    return xx * yy - xy * xy - (xx + yy) ** 2 // 25


EXACT = {
    "blend": exact_blend,
    "stereo": exact_stereo,
    "motion": exact_motion,
    "dct": exact_dct,
    "harris": exact_harris,
}

# ---- Halide: the integer arithmetic of images.c, with schedules written by hand ----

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


class Images(Photographs):
    def make(self) -> None:
        frames = self.save_frames()
        opencv = opencv_calls(frames)
        for name in filter(is_natural, IMAGES.rows):
            self.save(
                f"expected_{name}", EXACT[name](frames) if name in EXACT else opencv[name](None)
            )

    @cached_property
    def opencv(self) -> dict[str, Callable[[Array | None], Array]]:
        return opencv_calls(self.frames)

    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        name = base_name(name)
        got, expected = results[0], self.load(f"expected_{name}")
        if name == "demosaic":  # OpenCV copies its outermost pixels
            got, expected = got[1:-1, 1:-1], expected[1:-1, 1:-1]
        return mismatch(got, expected, TOLERANCES.get(name, 0))

    def peers(self, name: str) -> dict[str, Call]:
        name = base_name(name)
        peers: dict[str, Call] = {}
        if name in self.opencv:
            call = self.opencv[name]
            reused = call(None)
            peers["OpenCV"] = lambda: call(reused)
        if name in HALIDE:
            result, out = HALIDE[name](self.frames)
            compiled, target = result.compile_to_callable([]), hl.Buffer(out)
            compiled(target)
            expected = self.load(f"expected_{name}")
            trust_peer("Halide", mismatch(out.reshape(expected.shape), expected))
            peers["Halide"] = lambda: compiled(target)
        return peers

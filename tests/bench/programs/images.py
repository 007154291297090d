"""The inputs of images.c, its expected results, and its peers: OpenCV and Halide."""

from collections.abc import Callable
from functools import cached_property

import cv2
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
COS, SIN = 64540, 11380  # of warp's angle, in units of 2^-16


def rotation(height: int, width: int) -> Array:
    """From the x, y and 1 of a pixel of warp to the x and y of its source."""
    cos, sin = COS / 65536, SIN / 65536
    return np.array(
        [
            [cos, -sin, (width - cos * width + sin * height) / 2],
            [sin, cos, (height - sin * width - cos * height) / 2],
        ]
    )


# ---- OpenCV ----


def opencv_calls(frames: Frames) -> dict[str, Callable[[Array | None], Array]]:
    """Each takes the buffer to write to, or None."""
    rgb, rgba, gray, nv12, bayer, left, right = frames
    height, width = gray.shape
    turn = rotation(height, width)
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
            rgb, turn, (width, height), out, bilinear, cv2.BORDER_REPLICATE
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
        from halide_peer import HALIDE, hl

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

"""The inputs of filters.c, and OpenCV as its peer and its reference."""

import itertools
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from catalog import base_name, is_natural
from common import Array, Call, mismatch
from photographs import Frames, Photographs

WEIGHTS = np.float32(
    [
        [-1, -2, -3, -2, 1],
        [-2, 3, 7, 4, -1],
        [-3, 8, 40, 9, -2],
        [-1, 5, 6, 3, -2],
        [2, -1, -2, -1, -1],
    ]
)
TOLERANCES = {"filter5": 1, "hsv": 1, "equalize": 1}  # OpenCV rounds these differently
HUES = 180


def lens_maps(height: int, width: int) -> tuple[Array, Array]:
    """The x and y of the nearest pixels under a radial distortion."""
    camera = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    distortion = np.array([0.2, 0.05, 0, 0])
    x, y = cv2.initUndistortRectifyMap(
        camera, distortion, None, camera, (width, height), cv2.CV_32FC1
    )
    return np.rint(x).astype(np.int16), np.rint(y).astype(np.int16)


def opencv_calls(frames: Frames, places: Array) -> dict[str, Callable[[Array | None], Array]]:
    """Each takes the buffer to write to, or None."""
    rgb, gray = frames.rgb, frames.gray
    height, width = gray.shape
    kernel, square = WEIGHTS / 64, np.ones((5, 5), np.uint8)
    slope, across, down = np.empty_like(gray, np.int16), np.empty_like(gray), np.empty_like(gray)

    def steepness(dx: int, dy: int, out: Array) -> Array:
        return cv2.convertScaleAbs(cv2.Sobel(gray, cv2.CV_16S, dx, dy, slope), out)

    return {
        "rotate90": lambda out: cv2.rotate(rgb, cv2.ROTATE_90_CLOCKWISE, out),
        "filter5": lambda out: cv2.filter2D(rgb, -1, kernel, out),
        "open5": lambda out: cv2.morphologyEx(gray, cv2.MORPH_OPEN, square, out),
        "adaptive31": lambda out: cv2.adaptiveThreshold(
            gray, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 31, 5, out
        ),
        "hsv": lambda out: cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV, out),
        "equalize": lambda out: cv2.equalizeHist(gray, out),
        "pyrup": lambda out: cv2.pyrUp(rgb, out),
        "area2": lambda out: cv2.resize(
            rgb, (width // 2, height // 2), out, interpolation=cv2.INTER_AREA
        ),
        "gradient": lambda out: cv2.add(steepness(1, 0, across), steepness(0, 1, down), out),
        "remap": lambda out: cv2.remap(
            rgb, places, None, cv2.INTER_NEAREST, out, cv2.BORDER_REPLICATE
        ),
    }


def crop_size(name: str, height: int, width: int, index: int) -> tuple[int, int]:
    """The height and width that filters.c takes from a frame at a row's call of that index."""
    h, w, dh, dw = 240, 320, 24, 32
    if base_name(name) == "crop":
        dh, dw = height // 20, width // 20
        h, w = height - dh, width - dw
    if name.endswith(".fixed"):
        return h, w
    heights, widths = 2 * dh + 1, 2 * dw + 1
    at = index * 7919 % (heights * widths)
    return h - dh + at % heights, w - dw + at // heights


class Filters(Photographs):
    def make(self) -> None:
        map_x, map_y = lens_maps(*self.save_frames().gray.shape)
        self.save("map_x", map_x)
        self.save("map_y", map_y)

    @cached_property
    def opencv(self) -> dict[str, Callable[[Array | None], Array]]:
        return opencv_calls(self.frames, np.dstack([self.load("map_x"), self.load("map_y")]))

    def blur_crop(self, name: str, index: int, memory: Array) -> Array:
        h, w = crop_size(name, *self.frames.gray.shape, index)
        out = memory[: h * w * 3].reshape(h, w, 3)
        return cv2.GaussianBlur(self.frames.rgb[:h, :w], (5, 5), 0, out)

    def units(self, name: str) -> float:
        """The share of the frame that the large crops have, on average."""
        if base_name(name) != "crop":
            return 1
        h, w = crop_size("crop.fixed", *self.frames.gray.shape, 0)
        return h * w / self.frames.gray.size

    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        got = results[0]
        if not is_natural(name):
            return mismatch(got, self.blur_crop(name, index, self.frames.rgb.flatten()))
        expected = self.opencv[name](None).astype(np.int16)
        if name == "hsv" and got.shape == expected.shape:  # the last hue is next to the first
            gap = got[..., 0] - expected[..., 0]
            expected[..., 0] += np.sign(gap) * (abs(gap) == HUES - 1) * HUES
        return mismatch(got, expected, TOLERANCES.get(name, 0))

    def peers(self, name: str) -> dict[str, Call]:
        if is_natural(name):
            call = self.opencv[name]
            reused = call(None)
            return {"OpenCV": lambda: call(reused)}
        indices, memory = itertools.count(), self.frames.rgb.flatten()
        self.blur_crop(name, next(indices), memory)
        return {"OpenCV": lambda: self.blur_crop(name, next(indices), memory)}

"""The frames that the image suites work on."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data

from common import Array, Suite


class Frames(NamedTuple):
    rgb: Array
    rgba: Array
    gray: Array
    nv12: Array
    bayer: Array
    left: Array
    right: Array


def make_frames(height: int) -> Frames:
    """Photographs, tiled to 16:9."""
    width = height * 16 // 9

    def tiled(photo: Array) -> Array:
        repeats = (height // photo.shape[0] + 1, width // photo.shape[1] + 1, 1)
        return np.ascontiguousarray(np.tile(photo, repeats)[:height, :width])

    def gray(photo: Array) -> Array:
        return cv2.cvtColor(tiled(photo), cv2.COLOR_RGB2GRAY)

    rgb = tiled(skimage.data.astronaut())
    planar = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    left, right, _ = skimage.data.stereo_motorcycle()
    rows, columns = np.mgrid[:height, :width]
    return Frames(
        rgb=rgb,
        rgba=np.dstack([tiled(skimage.data.coffee()), gray(skimage.data.chelsea())]),
        gray=gray(rgb),
        nv12=np.vstack(
            [planar[:height], planar[height:].reshape(2, -1).T.reshape(height // 2, width)]
        ),
        bayer=rgb[rows, columns, rows % 2 + columns % 2],
        left=gray(left),
        right=gray(right),
    )


class Photographs(Suite):
    def __init__(self, data: Path, threads: int, height: int) -> None:
        super().__init__(data, threads)
        self.height = height
        cv2.setNumThreads(threads)

    def save_frames(self) -> Frames:
        frames = make_frames(self.height)
        for name, frame in frames._asdict().items():
            self.save(name, frame)
        return frames

    @cached_property
    def frames(self) -> Frames:
        return Frames(*map(self.load, Frames._fields))

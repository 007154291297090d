"""The network of cnn.c in PyTorch: f16, channels last, with its batch norms folded in."""

import numpy as np
import torch
from torch.nn import functional

from cnn import Cnn
from common import mismatch
from convnets import Builder, Floats
from gpu.libraries import Program, traced
from workloads import Array, Peer

TOLERANCE = 0.02  # on each logit, as a share of the greatest


class Halves(Builder):
    def conv(
        self, name: str, x: Array, stride: int, most: float | None, skip: Array | None = None
    ) -> Array:
        weights, bias = self.layers[name]
        y = functional.conv2d(x, weights, bias, stride, weights.shape[-1] // 2)
        y = y if skip is None else y + skip
        return y if most is None else y.relu()

    def max_pool(self, x: Array) -> Array:
        return functional.max_pool2d(x, 3, 2, 1)


class Inputs:
    def __init__(self, suite: Cnn) -> None:
        self.suite = suite

    def get(self, xp: Peer, name: str) -> Array:
        def put(array: np.ndarray) -> Array:
            layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
            return xp.put(array.copy()).to(torch.float16, memory_format=layout)

        if name == "image":
            return put(self.suite.load("input_f32"))
        return Halves({key: tuple(map(put, layer)) for key, layer in self.suite.layers.items()})


def fault(suite: Cnn, row: str, results: list[np.ndarray]) -> str | None:
    features = suite.features(Floats(suite.layers), suite.load("input_f32")[0].transpose(1, 2, 0))
    weights, bias = suite.layers["fc"]
    expected = features.mean((0, 1))[None] @ weights.T + bias
    return mismatch(results[0], expected, TOLERANCE * np.abs(expected).max())


@traced
def resnet18(xp: Peer, network: Halves, image: Array) -> Array:
    return functional.linear(Cnn.features(network, image).mean((2, 3)), *network.layers["fc"])


PORTABLE: dict[str, tuple[Program, ...]] = {}
TORCH = {"resnet18": (resnet18,)}
CUPY: dict[str, tuple[Program, ...]] = {}
REPLAYS = ("PyTorch", "torch.compile")

"""PyTorch, torch.compile and CuPy behind one interface, so that a program is written once.

A program is a function of a library and of arrays, whose parameters' names say which arrays.
"""

from collections.abc import Callable
from functools import cache, partial, wraps

import cupy
import torch
from torch.nn import functional

import peers
from workloads import Array, Peer

Program = Callable[..., Array]


def traced(function: Program) -> Program:
    """Marks a function that never waits for the GPU, which torch.compile can take whole."""
    return wraps(function)(lambda xp, *arrays: xp.trace(function, *arrays))


def elementwise(function: Program) -> Program:
    """Marks a function that cupy.fuse can take too."""
    return wraps(function)(lambda xp, *arrays: xp.fuse(function, *arrays))


def is_traced(program: Program) -> bool:
    return hasattr(program, "__wrapped__")


class Torch(peers.Torch):
    def trace(self, function: Program, *arrays: Array) -> Array:
        return function(self, *arrays)

    def fuse(self, function: Program, *arrays: Array) -> Array:
        return self.trace(function, *arrays)

    def arange(self, end: int) -> Array:
        return torch.arange(end, dtype=torch.int32, device=self.device)

    def pad(self, image: Array, sides: tuple[int, int, int, int], mode: str) -> Array:
        """Of the last two axes: left, right, top and bottom. The mode is "edge" or "reflect"."""
        return functional.pad(image[None], sides, "replicate" if mode == "edge" else mode)[0]

    def windows(self, a: Array, dim: int, size: int, step: int) -> Array:
        return a.unfold(dim, size, step)

    def count(self, a: Array, bins: int) -> Array:
        """Unlike bincount, this does not wait to learn the greatest value."""
        return a.float().histc(bins, 0, bins)

    def take(self, a: Array, rows: Array) -> Array:
        return a.index_select(0, rows)

    def flatnonzero(self, mask: Array) -> Array:
        return mask.nonzero()[:, 0]

    def zeros(self, like: Array, count: int) -> Array:
        return like.new_zeros(count)

    def sort_with_indices(self, a: Array) -> tuple[Array, Array]:
        return a.sort()

    def largest(self, a: Array, count: int) -> Array:
        """Their places, from the greatest down."""
        return a.topk(count).indices


class Inductor(Torch):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.eager = Torch(device)
        self.compiled = cache(torch.compile(dynamic=False, fullgraph=True))

    def trace(self, function: Program, *arrays: Array) -> Array:
        return self.compiled(function)(self.eager, *arrays)


class CuPy(peers.CuPy):
    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.fused = cache(
            lambda function: cupy.fuse(kernel_name=function.__name__)(partial(function, self))
        )

    def trace(self, function: Program, *arrays: Array) -> Array:
        return function(self, *arrays)

    def fuse(self, function: Program, *arrays: Array) -> Array:
        return self.fused(function)(*arrays)

    def clip(self, a: Array, low: int, high: int) -> Array:
        return cupy.minimum(cupy.maximum(a, low), high)

    def arange(self, end: int) -> Array:
        return cupy.arange(end, dtype="int32")

    def pad(self, image: Array, sides: tuple[int, int, int, int], mode: str) -> Array:
        return cupy.pad(image, [(0, 0)] * (image.ndim - 2) + [sides[2:], sides[:2]], mode)

    def windows(self, a: Array, dim: int, size: int, step: int) -> Array:
        every = cupy.lib.stride_tricks.sliding_window_view(a, size, dim)
        return every[(slice(None),) * dim + (slice(None, None, step),)]

    def take(self, a: Array, rows: Array) -> Array:
        return a.take(rows)

    def flatnonzero(self, mask: Array) -> Array:
        return cupy.flatnonzero(mask)

    def zeros(self, like: Array, count: int) -> Array:
        return cupy.zeros(count, like.dtype)

    def group_sum(self, keys: Array, values: Array, groups: int) -> Array:
        """Of i64, for which CuPy's atomics are unsigned."""
        return super().group_sum(keys, values.view("uint64"), groups).view("int64")

    def sort_with_indices(self, a: Array) -> tuple[Array, Array]:
        order = a.argsort()
        return a.take(order), order

    def largest(self, a: Array, count: int) -> Array:
        return a.argsort()[: -count - 1 : -1]


@cache
def libraries() -> dict[str, Peer]:
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    return {"PyTorch": Torch("cuda"), "torch.compile": Inductor("cuda"), "CuPy": CuPy("cuda")}


def captured(call: Callable[[], Array]) -> Callable[[], Array]:
    """A call of PyTorch's, which has already run, as a replay of a CUDA graph."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call()

    def replay() -> Array:
        graph.replay()
        return result

    return replay

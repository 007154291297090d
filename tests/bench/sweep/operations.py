"""The table in which ops_*.py and services.py state each op for Ingot, NumPy and PyTorch.

Where a peer gives some operands another meaning (a negative dividend, a shift past the width), the
data leaves those out, so that the peer runs its own single op.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from points import (
    LAYOUTS,
    Array,
    Case,
    Draft,
    numpy_dtype,
)

PEERS = ("numpy", "torch")
Build = Callable[..., Case]


@dataclass(frozen=True)
class Operation:
    build: Callable[[Draft], Case]
    dtypes: tuple[str, ...]
    layouts: tuple[str, ...]


OPERATIONS: dict[str, Operation] = {}


def define(
    names: str, dtypes: tuple[str, ...], layouts: tuple[str, ...] = LAYOUTS
) -> Callable[[Build], Build]:
    """Registers a function of the op's name and a draft, for each of the names. Dtypes add up."""

    def register(build: Build) -> Build:
        for name in names.split():
            earlier = OPERATIONS[name].dtypes if name in OPERATIONS else ()
            OPERATIONS[name] = Operation(partial(build, name), earlier + dtypes, layouts)
        return build

    return register


def torch_dtype(dtype: str) -> torch.dtype:
    return getattr(torch, numpy_dtype(dtype).name)


def not_negative(d: Draft) -> range:
    return range(1 << min(d.bits - 1, 31))


def at(dim: int, index: object) -> tuple[object, ...]:
    return (*[slice(None)] * dim, index)


def dense_copy(x: Array) -> Array:
    return x.clone(memory_format=torch.contiguous_format)

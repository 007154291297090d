"""What race.py asks of a suite, and what the suites share."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np

Array = np.ndarray
Call = Callable[[], object]


class Suite(ABC):
    def __init__(self, data: Path, threads: int, random_weights: bool = False) -> None:
        self.data = data
        self.threads = threads
        self.random_weights = random_weights

    @abstractmethod
    def make(self) -> None:
        """Fills the data folder, which starts empty."""

    @abstractmethod
    def fault(self, name: str, results: list[Array], index: int) -> str | None:
        """What is wrong with a call's results, if anything. The first call's index is 0."""

    @abstractmethod
    def peers(self, name: str) -> dict[str, Call]:
        """The peers' calls for a row, each of which has already run once."""

    def units(self, name: str) -> float:
        """What the time of a call is divided by."""
        return 1

    def fault_in_folder(self, name: str, folder: Path, index: int) -> str | None:
        return self.fault(name, [np.load(path) for path in sorted(folder.glob("*.npy"))], index)

    def load(self, name: str) -> Array:
        return np.load(self.data / f"{name}.npy")

    def save(self, name: str, array: Array) -> None:
        np.save(self.data / f"{name}.npy", np.ascontiguousarray(array))


def mismatch(got: Array, expected: Array, tolerance: float = 0) -> str | None:
    """How two arrays differ, if by more than the tolerance. Integers are compared as integers."""
    if got.shape != expected.shape:
        return f"the shape is {got.shape}, not {expected.shape}"
    error = np.abs(np.subtract(got, expected, dtype=np.result_type(got, expected, np.int64))).max()
    return (
        None
        if 0 <= error <= tolerance
        else f"an element is off by {error:g}, and {tolerance:g} is allowed"
    )


def trust_peer(peer: str, fault: str | None) -> None:
    if fault:
        sys.exit(f"race: the peer {peer} is WRONG: {fault}")


def read_safetensors(path: Path) -> dict[str, Array]:
    """The file's f32 and bf16 tensors, all as f32."""
    content = np.fromfile(path, np.uint8)
    start = 8 + int(content[:8].view("<u8")[0])
    tensors = {}
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if entry.get("dtype") in ("F32", "BF16"):
            raw = content[start:][slice(*entry["data_offsets"])]
            bits = (
                raw.view("<u4")
                if entry["dtype"] == "F32"
                else raw.view("<u2").astype(np.uint32) << 16
            )
            tensors[name] = bits.view(np.float32).reshape(entry["shape"])
    return tensors

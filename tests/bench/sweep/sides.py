"""Times one case in Ingot, NumPy or PyTorch, by the same rule for each."""

import ctypes
import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
import torch

from points import Array, Case, Function, Operand, listed

Run = Callable[[int], float]  # makes so many calls, and returns the seconds that they took
LONG_CALL = 0.2  # seconds; such a call is its own warm-up


class Figure(TypedDict):
    us: NotRequired[float]
    digest: NotRequired[str]
    error: NotRequired[str]


def median_call(run: Run, seconds: float) -> float:
    """Batches are long enough to hide the clock. Slow calls get fewer than 3 samples."""
    samples, batch, spent = [], 1, 0.0
    while spent < seconds or (len(samples) < 3 and spent < 8 * seconds):
        took = run(batch)
        samples.append(took / batch)
        spent += took
        if took < seconds / 50:
            samples, batch = samples[-1:], 4 * batch
    return statistics.median(samples)


def others_are_running() -> bool:
    states = []
    for task in os.listdir("/proc/self/task"):
        try:
            states.append(Path(f"/proc/self/task/{task}/stat").read_text().rpartition(") ")[2][:1])
        except OSError:  # it has ended
            continue
    return states.count("R") > 1


def settle() -> None:
    """Waits until no pool spins."""
    deadline = time.monotonic() + 10
    while others_are_running():
        if time.monotonic() > deadline:
            raise SystemExit("sweep: a thread stays busy, so no timing is sound")
        time.sleep(0.0002)


class IngotError(Exception):
    pass


class Ingot:
    """The functions of driver.h."""

    def __init__(self, library: Path, device: str) -> None:
        self.device, self.c = device, ctypes.CDLL(str(library))
        self.c.sweep_error.restype = ctypes.c_char_p
        self.c.sweep_run.restype = ctypes.c_double
        self.c.sweep_digest.restype = self.c.sweep_compiled.restype = ctypes.c_uint64
        self.c.sweep_result_digest.restype = ctypes.c_uint64

    def check(self) -> None:
        if error := self.c.sweep_error():
            raise IngotError(error.decode())

    @contextmanager
    def opened(self, case: Case, operands: list[Operand]) -> Iterator[None]:
        self.c.sweep_open(self.device.encode())
        try:
            for x in operands:
                name = f"{x.name}_base" if x.view else x.name
                texts = (text.encode() for text in (name, x.dtype, listed(x.base.shape)))
                self.c.sweep_input(*texts, *address_and_size(x.base))
                if x.view:
                    self.c.sweep_step(x.name.encode(), x.view.format(name).encode())
            self.c.sweep_step(b"result", case.statement.encode())
            self.check()
            yield
        finally:
            self.c.sweep_close()

    def run(self, calls: int) -> float:
        seconds = self.c.sweep_run(calls)
        self.check()
        return seconds

    def steady_call(self, seconds: float) -> float:
        """Times rounds until one, after the first, has compiled nothing."""
        for turn in range(8):
            compiled = self.c.sweep_compiled()
            median = median_call(self.run, seconds)
            settle()
            if turn and compiled == self.c.sweep_compiled():
                break
        return median

    def measure(self, case: Case, operands: list[Operand], seconds: float) -> Figure:
        try:
            with self.opened(case, operands):
                first = self.run(1)
                # On a GPU, a long first call is the compiler's time, as it is for the peer.
                is_long = first > 5 * LONG_CALL and self.device == "cpu"
                call = first if is_long else self.steady_call(seconds)
                digest = self.c.sweep_result_digest()
                self.check()
        except IngotError as error:
            return {"error": str(error)}
        return {"us": round(call * 1e6, 3), "digest": f"{digest:016x}"}

    def digest(self, arrays: list[np.ndarray]) -> str:
        digest = 0
        for array in arrays:
            digest = self.c.sweep_digest(*address_and_size(array), ctypes.c_uint64(digest))
        return f"{digest:016x}"


def address_and_size(array: np.ndarray) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
    return ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)


def torch_call(function: Function, operands: list[Operand], device: str) -> Function:
    flips = [x.is_reversed for x in operands]

    def flipping(*inputs: Array) -> Array:
        return function(*[x.flip(-1) if flip else x for x, flip in zip(inputs, flips, strict=True)])

    call = flipping if any(flips) else function

    def waiting(*inputs: Array) -> Array:
        result = call(*inputs)
        parts = result if isinstance(result, tuple) else (result,)
        parts = tuple(part.contiguous() for part in parts)
        torch.cuda.synchronize()
        return parts

    return call if device == "cpu" else waiting


def measure_peer(
    peer: str, case: Case, operands: list[Operand], ingot: Ingot, seconds: float
) -> Figure:
    function = getattr(case, peer)
    if function is None:
        return {"error": "no such op"}
    if peer == "numpy":
        inputs, dense = [x.numpy_view(x.base) for x in operands], np.ascontiguousarray
    else:
        inputs = [x.torch_view(torch.from_numpy(x.base).to(ingot.device)) for x in operands]
        function, dense = torch_call(function, operands, ingot.device), torch.Tensor.contiguous

    def run(calls: int) -> float:
        start = time.perf_counter()
        if is_tuple:
            for _ in repeat(None, calls):
                [dense(part) for part in function(*inputs)]
        else:
            for _ in repeat(None, calls):
                dense(function(*inputs))
        return time.perf_counter() - start

    try:
        start = time.perf_counter()
        result = function(*inputs)
        is_tuple = isinstance(result, tuple)
        parts = [dense(part) for part in (result if is_tuple else (result,))]
        first = time.perf_counter() - start
    except (RuntimeError, TypeError) as error:  # PyTorch lacks most ops on wide unsigned dtypes
        return {"error": str(error).partition("\n")[0][:100]}
    digest = ingot.digest([part if peer == "numpy" else part.cpu().numpy() for part in parts])
    del result, parts
    call = first if first > LONG_CALL and ingot.device == "cpu" else median_call(run, seconds)
    settle()
    return {"us": round(call * 1e6, 3), "digest": digest}

"""What a worker process does: it compiles and checks the peers of some rows, and times them."""

import importlib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

import torch

from common import Call, Suite
from gpu.libraries import Program, captured, is_traced, libraries
from measure import REPLAYED, median_us
from server import say
from workloads import Array, Peer

calls: dict[tuple[str, str], list[Call]] = {}  # by row and peer: one for each spelling


def spellings(module: ModuleType, row: str) -> Iterator[tuple[str, Program]]:
    """Each peer, with each program that it has for the row."""
    for peer in libraries():
        own = module.CUPY if peer == "CuPy" else module.TORCH
        for program in module.PORTABLE.get(row, ()) + own.get(row, ()):
            yield peer, program


def finished(xp: Peer, call: Call) -> None:
    xp.wait(call())


def admit(row: str, peer: str, xp: Peer, call: Call, fault: Callable[[list], str | None]) -> None:
    """Raises an error unless the call's results are right."""
    results = call()
    columns = results if isinstance(results, list) else [results]
    if problem := fault([xp.get(column) for column in columns]):
        raise ValueError(problem)
    calls.setdefault((row, peer), []).append(partial(finished, xp, call))


def prepare(name: str, open_suite: Callable[[], Suite], row: str) -> tuple[list[str], bool]:
    """The row's peers, and whether any spelling failed, which is then left out."""
    module, suite, failed = importlib.import_module(f"gpu.{name}"), open_suite(), False
    fault, inputs = partial(module.fault, suite, row), module.Inputs(suite)
    for peer, program in spellings(module, row):
        xp = libraries()[peer]
        try:
            names = list(inspect.signature(program).parameters)[1:]
            arrays: list[Array] = [inputs.get(xp, name) for name in names]
            call = partial(program, xp, *arrays)
            admit(row, peer, xp, call, fault)
            if is_traced(program) and peer in module.REPLAYS:
                admit(row, peer + REPLAYED, xp, captured(call), fault)
        except Exception as error:  # so that one peer's failure does not cost the other figures
            say(f"the peer {peer} FAILED on {program.__name__}: {error!r:.500}")
            failed = True
    return [peer for known, peer in calls if known == row], failed


def time_us(row: str, peer: str, seconds: float) -> float:
    """The time of the peer's fastest spelling. The others are then dropped."""
    with torch.compiler.set_stance(skip_guard_eval_unsafe=True):  # all has been compiled
        times = [median_us(call, seconds) for call in calls[row, peer]]
    calls[row, peer] = [calls[row, peer][times.index(min(times))]]
    return min(times)

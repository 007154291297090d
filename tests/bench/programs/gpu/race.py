"""The race on a GPU, where opening the device and compiling the peers take longer than the timing.

So all of that is done first, side by side. Each of Ingot's programs starts once, and the process
that gave its first read also gives its steady time.
"""

from __future__ import annotations

import importlib
import multiprocessing
import os
import queue
import statistics
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from catalog import Entry, base_name, is_natural
from measure import REPLAYED, Bench, Row, Timer, print_mean
from server import Server, say

if TYPE_CHECKING:
    from common import Suite


@dataclass(frozen=True)
class Heat:
    """The rows of one suite."""

    entry: Entry
    open_suite: Callable[[], Suite]  # can be sent to another process
    names: list[str]


def call_worker(function: str, *arguments: object) -> Any:  # noqa: ANN401
    """Only the workers import the peers."""
    return getattr(importlib.import_module("gpu.worker"), function)(*arguments)


class Peers:
    """Worker processes, each of which takes the next row whenever it is idle, and keeps it."""

    def __init__(self, stack: ExitStack, count: int) -> None:
        sys.path.append(str(Path(__file__).resolve().parents[2]))  # for peers.py
        os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        self.idle: queue.SimpleQueue[ProcessPoolExecutor] = queue.SimpleQueue()
        for _ in range(count):
            worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self.idle.put(stack.enter_context(worker))
        self.timers: dict[str, dict[str, Timer]] = {}
        self.failed: set[str] = set()

    def prepare(self, heat: Heat, name: str) -> None:
        worker = self.idle.get()

        def ask(*request: object) -> Any:  # noqa: ANN401
            return worker.submit(call_worker, *request).result()

        try:
            peers, failed = ask("prepare", heat.entry.name, heat.open_suite, name)
        finally:
            self.idle.put(worker)
        self.timers[name] = {peer: partial(ask, "time_us", name, peer) for peer in peers}
        if failed:
            self.failed.add(name)


def start_programs(heat: Heat, build: Path, stack: ExitStack) -> tuple[Bench, dict[str, Server]]:
    """Returns once each has opened the device and loaded its data."""
    entry = replace(heat.entry, turn_seconds=heat.entry.gpu_turn_seconds)
    bench = Bench(entry, heat.open_suite(), build, rounds=3, pause_seconds=0, warm_seconds=0.1)
    servers = {name: stack.enter_context(bench.start(name)) for name in heat.names}
    for server in servers.values():
        server.number("peak")
    return bench, servers


def time_suite(bench: Bench, servers: dict[str, Server], peers: Peers) -> list[Row]:
    rows = [Row(bench.entry.name, name) for name in servers]
    for row in rows:
        row.note_start(servers[row.name].numbers("calls 3"))
        row.peer_failed = base_name(row.name) in peers.failed
    with ThreadPoolExecutor(len(rows)) as threads:
        list(threads.map(lambda row: bench.warm_up(row, servers[row.name], "early on"), rows))
    timers = {name: peers.timers.get(base_name(name), {}) for name in servers}
    bench.time_rounds(rows, servers, timers)
    return rows


def race(heats: list[Heat], build: Path, with_peers: bool) -> Iterator[tuple[Suite, list[Row]]]:
    contested = [
        (heat, name)
        for heat in reversed(heats)  # as the networks and the last images compile longest
        for name in dict.fromkeys(map(base_name, reversed(heat.names)))
        if with_peers and heat.entry.has_gpu_peers
    ]
    with ExitStack() as stack:
        say("making the data, starting the programs and compiling the peers")
        peers = Peers(stack, min(len(contested), len(os.sched_getaffinity(0))))
        with ThreadPoolExecutor(len(heats) + len(contested)) as threads:
            started = threads.map(lambda heat: start_programs(heat, build, stack), heats)
            list(threads.map(lambda job: peers.prepare(*job), contested))
            benches = list(started)
        say("timing")
        for bench, servers in benches:
            yield bench.suite, time_suite(bench, servers, peers)


def called_us(row: Row) -> float:
    """Of the best peer that, like Ingot, launches its work anew in each call."""
    return min(us for peer, us in row.peers_us.items() if not peer.endswith(REPLAYED))


def print_table(rows: list[Row]) -> None:
    peers = list(dict.fromkeys(peer for row in rows for peer in row.peers_us))
    ratios = ["speed-up", "over graphs too"] if peers else ["a second"]
    titles = ["Ingot, µs", "first read, ms", *peers, *ratios]
    print(f"| {'name':17} | {' | '.join(titles)} |\n|---{'|--:' * len(titles)}|")
    for row in rows:
        cells = [f"{row.us:,.1f}", f"{row.first_us / 1000:,.0f}"]
        cells += [f"{row.peers_us[peer]:,.1f}" if peer in row.peers_us else "" for peer in peers]
        if row.peers_us:
            cells += [f"{called_us(row) / row.us:.2f}", f"{row.peer_us / row.us:.2f}"]
        else:
            cells.append(f"{1e6 / row.us:,.0f}")
        print(f"| {row.label:17} | {' | '.join(map(str.rjust, cells, map(len, titles)))} |")
    print()
    print_speed_ups("Speed-up", rows)


def print_speed_ups(title: str, rows: list[Row]) -> None:
    raced = [row for row in rows if row.peers_us]
    print_mean(title, raced, lambda row: called_us(row) / row.us, min)
    print_mean(f"{title}, over graphs too", raced, lambda row: row.peer_us / row.us, min)


def print_summary(rows: list[Row]) -> None:
    print()
    print_speed_ups("Images and queries", [r for r in rows if r.suite in ("images", "columns")])
    if reads := [row.first_us / 1000 for row in rows if is_natural(row.name)]:
        print(f"First read: median of {len(reads)}, {statistics.median(reads):,.0f} ms; ", end="")
        print(f"from {min(reads):,.0f} to {max(reads):,.0f}.")

"""Checks and times the rows of one suite, and prints their tables."""

from __future__ import annotations

import math
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from catalog import Entry, is_natural
from server import Server, say, started

if TYPE_CHECKING:
    from common import Call, Suite

COLD_STARTS = 3
OUTCLASSED = 2.0  # a peer this many times slower than another sits out the later rounds
REPLAYED = ", graph"  # ends the name of a peer that replays a CUDA graph

Timer = Callable[[float], float]  # calls a peer for that many seconds; the median in microseconds


@dataclass
class Row:
    suite: str
    name: str
    us: float = math.inf
    first_us: float = math.inf
    third_us: float = math.inf
    slowest_us: float | None = None  # of the calls after the third, where those are watched
    slowest_call: int | None = None  # counted from 1
    peak_bytes: int = 0
    peers_us: dict[str, float] = field(default_factory=dict)
    wrong: bool = False
    peer_failed: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} (WRONG)" if self.wrong else self.name

    @property
    def peer(self) -> str:
        return min(self.peers_us, key=self.peers_us.__getitem__)

    @property
    def peer_us(self) -> float:
        return self.peers_us[self.peer]

    def rival_us(self, peer: str) -> float:
        """The best time among the peers that replay a graph, or that do not, as this one does."""
        kind = peer.endswith(REPLAYED)
        return min(us for other, us in self.peers_us.items() if other.endswith(REPLAYED) == kind)

    def note_start(self, calls_us: list[float]) -> None:
        """Keeps the best of each figure. Noise strikes one start, and a stall all of them."""
        self.first_us = min(self.first_us, calls_us[0])
        self.third_us = min(self.third_us, calls_us[2])
        if later := calls_us[3:]:
            self.us = min(self.us, statistics.median(later))
            slowest = max(later)
            if self.slowest_us is None or slowest < self.slowest_us:
                self.slowest_us, self.slowest_call = slowest, 4 + later.index(slowest)


def median_us(call: Call, seconds: float) -> float:
    """The same rule as the command `time` of serve.h."""
    took: list[float] = []
    total = 0.0
    while total < seconds or (len(took) < 3 and total < 3 * seconds):
        began = time.perf_counter()
        call()
        took.append(time.perf_counter() - began)
        total += took[-1]
    return statistics.median(took) * 1e6


@dataclass
class Bench:
    entry: Entry
    suite: Suite
    build: Path
    rounds: int = 5
    pause_seconds: float = 0.05  # before a turn, so that the last runner's threads stop spinning
    warm_seconds: float = 1.0

    def start(self, name: str) -> AbstractContextManager[Server]:
        """With neither Ingot's disk cache nor CUDA's, which would flatter the first calls."""
        command = [self.build / self.entry.executable(name), self.suite.data, name]
        return started(command, os.environ | {"INGOT_CACHE_DIR": "", "CUDA_CACHE_DISABLE": "1"})

    def check(self, row: Row, server: Server, stage: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            index = int(server.number(f"save {folder}"))
            fault = self.suite.fault_in_folder(row.name, Path(folder), index)
        if fault:
            say(f"{row.name} is WRONG {stage}: {fault}")
            row.wrong = True

    def time_starts(self, rows: list[Row], calls: int) -> None:
        say(f"timing the first {calls} calls")
        for row in rows * COLD_STARTS:
            with self.start(row.name) as server:
                calls_us = server.numbers(f"calls {calls}")
            row.note_start([us / self.suite.units(row.name) for us in calls_us])

    def warm_up(self, row: Row, server: Server, stage: str) -> None:
        self.check(row, server, stage)
        server.number(f"warm {self.warm_seconds}")

    def take_turns(self, row: Row, server: Server, peers: dict[str, Timer]) -> None:
        units, seconds = self.suite.units(row.name), self.entry.turn_seconds
        time.sleep(self.pause_seconds)
        row.us = min(row.us, server.number(f"time {seconds}") / units)
        for peer, timer in peers.items():
            if peer in row.peers_us and row.peers_us[peer] > OUTCLASSED * row.rival_us(peer):
                continue
            time.sleep(self.pause_seconds)
            row.peers_us[peer] = min(row.peers_us.get(peer, math.inf), timer(seconds) / units)

    def time_rounds(
        self, rows: list[Row], servers: dict[str, Server], peers: dict[str, dict[str, Timer]]
    ) -> None:
        """Each round visits every row, so that a row's rounds are spread over the whole run."""
        for row in rows * self.rounds:
            self.take_turns(row, servers[row.name], peers[row.name])
        for row in rows:
            row.peak_bytes = int(servers[row.name].number("peak"))
            self.check(row, servers[row.name], "in the steady state")

    def time_steady(self, rows: list[Row], peers_of: Callable[[str], dict[str, Call]]) -> None:
        with ExitStack() as stack:
            say("warming up")
            servers, peers = {}, {}
            for row in rows:
                calls = peers_of(row.name)
                peers[row.name] = {peer: partial(median_us, call) for peer, call in calls.items()}
                servers[row.name] = stack.enter_context(self.start(row.name))
                self.warm_up(row, servers[row.name], "on its first call")
            say(f"timing {self.rounds} rounds")
            self.time_rounds(rows, servers, peers)

    def beside_peers(self, names: list[str]) -> list[Row]:
        rows = [Row(self.entry.name, name) for name in names]
        self.time_starts(rows, 3)
        self.time_steady(rows, self.suite.peers)
        return rows

    def alone(self, names: list[str]) -> list[Row]:
        rows = [Row(self.entry.name, name) for name in names]
        self.time_starts(rows, self.entry.early_calls)
        self.time_steady(rows, lambda name: {})
        return rows


def print_mean(title: str, rows: list[Row], ratio: Callable[[Row], float], worst: Callable) -> None:
    if counted := [row for row in rows if is_natural(row.name)]:
        mean, row = statistics.geometric_mean(map(ratio, counted)), worst(counted, key=ratio)
        print(f"{title}: geometric mean of {len(counted)}, {mean:.2f}; ", end="")
        print(f"worst, {ratio(row):.2f} ({row.name}).")


def print_beside_peers(rows: list[Row]) -> None:
    print("| name | Ingot, µs | first call | third call ", end="")
    print("| best peer | peer, µs | speed-up | peak bytes |")
    print("|---|--:|--:|--:|---|--:|--:|--:|")
    for row in rows:
        ingot = f"{row.us:,.0f} | {row.first_us:,.0f} | {row.third_us:,.0f}"
        peer = f"{row.peer} | {row.peer_us:,.0f} | {row.peer_us / row.us:.2f}"
        print(f"| {row.label} | {ingot} | {peer} | {row.peak_bytes:,} |")
    print()
    print_mean("Speed-up", rows, lambda row: row.peer_us / row.us, min)


def print_alone(rows: list[Row]) -> None:
    titles = ("steady, µs", "first call", "third call", "slowest later", "its number")
    titles += ("third/steady", "slowest/steady")
    print(f"| {'name':17} | {' | '.join(titles)} |")
    print("|---" + "|--:" * len(titles) + "|")
    for row in rows:
        figures = (row.us, row.first_us, row.third_us, row.slowest_us, row.slowest_call)
        cells = [f"{figure:,.0f}" for figure in figures]
        cells += [f"{us / row.us:.2f}" for us in (row.third_us, row.slowest_us)]
        print(f"| {row.label:17} | {' | '.join(map(str.rjust, cells, map(len, titles)))} |")
    print()
    print_mean("First call over steady", rows, lambda row: row.first_us / row.us, max)
    print_mean("Third call over steady", rows, lambda row: row.third_us / row.us, max)
    print_mean("Slowest later call over steady", rows, lambda row: row.slowest_us / row.us, max)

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
from pathlib import Path
from typing import TYPE_CHECKING

from catalog import Entry, is_natural
from server import Server, say, started

if TYPE_CHECKING:
    from common import Call, Suite

COLD_STARTS = 3
ROUNDS = 5
WARM_SECONDS = 1.0
PAUSE_SECONDS = 0.05  # before a turn, so that the last runner's threads stop spinning
OUTCLASSED = 2.0  # a peer this many times slower than another sits out the later rounds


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

    @property
    def label(self) -> str:
        return f"{self.name} (WRONG)" if self.wrong else self.name

    @property
    def peer(self) -> str:
        return min(self.peers_us, key=self.peers_us.__getitem__)

    @property
    def peer_us(self) -> float:
        return self.peers_us[self.peer]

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
    while sum(took) < seconds or (len(took) < 3 and sum(took) < 3 * seconds):
        began = time.perf_counter()
        call()
        took.append(time.perf_counter() - began)
    return statistics.median(took) * 1e6


@dataclass
class Bench:
    entry: Entry
    suite: Suite
    build: Path

    def start(self, row: Row) -> AbstractContextManager[Server]:
        """With no disk cache, which would flatter the first calls."""
        command = [self.build / self.entry.executable(row.name), self.suite.data, row.name]
        return started(command, os.environ | {"INGOT_CACHE_DIR": ""})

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
            with self.start(row) as server:
                calls_us = server.numbers(f"calls {calls}")
            row.note_start([us / self.suite.units(row.name) for us in calls_us])

    def take_turns(self, row: Row, server: Server, peers: dict[str, Call]) -> None:
        units, seconds = self.suite.units(row.name), self.entry.turn_seconds
        time.sleep(PAUSE_SECONDS)
        row.us = min(row.us, server.number(f"time {seconds}") / units)
        for peer, call in peers.items():
            if peer in row.peers_us and row.peers_us[peer] > OUTCLASSED * row.peer_us:
                continue
            time.sleep(PAUSE_SECONDS)
            us = median_us(call, seconds) / units
            row.peers_us[peer] = min(row.peers_us.get(peer, math.inf), us)

    def time_steady(self, rows: list[Row], peers_of: Callable[[str], dict[str, Call]]) -> None:
        """Each round visits every row, so that a row's rounds are spread over the whole run."""
        with ExitStack() as stack:
            say("warming up")
            servers, peers = {}, {}
            for row in rows:
                peers[row.name] = peers_of(row.name)
                server = servers[row.name] = stack.enter_context(self.start(row))
                self.check(row, server, "on its first call")
                server.number(f"warm {WARM_SECONDS}")
            say(f"timing {ROUNDS} rounds")
            for row in rows * ROUNDS:
                self.take_turns(row, servers[row.name], peers[row.name])
            for row in rows:
                row.peak_bytes = int(servers[row.name].number("peak"))
                self.check(row, servers[row.name], "in the steady state")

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

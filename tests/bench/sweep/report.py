"""Judges and prints the sweep's results. A ratio is a peer's time over ours."""

from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean
from typing import TypedDict

from operations import PEERS
from points import Point
from sides import Figure


class Row(TypedDict):
    point: str
    device: str
    statement: str
    shapes: str
    unchecked: list[str]
    figures: dict[str, Figure]


def times(row: Row) -> dict[str, float]:
    return {side: figure["us"] for side, figure in row["figures"].items() if "us" in figure}


def ratio(row: Row) -> float | None:
    """Against the faster peer."""
    us = times(row)
    theirs = [us[peer] for peer in PEERS if peer in us]
    return min(theirs) / us["ingot"] if theirs and "ingot" in us else None


def is_slow(row: Row) -> bool:
    """Under 0.8x NumPy, allowing 1 us, or under 0.7x PyTorch."""
    us = times(row)
    ours = us.get("ingot", 0)
    return us.get("numpy", ours) < 0.8 * (ours - 1) or us.get("torch", ours) < 0.7 * ours


def faults(row: Row) -> list[str]:
    ours = row["figures"]["ingot"]
    if "error" in ours:
        return [f"INGOT FAILED: {ours['error']}"]
    return [
        f"RESULT DIFFERS from {peer}'s"
        for peer, figure in row["figures"].items()
        if peer not in row["unchecked"] and figure.get("digest", ours["digest"]) != ours["digest"]
    ]


def print_rows(title: str, rows: list[Row]) -> None:
    print(f"\n{title}\n{'ratio':>7} {'ingot us':>11} {'numpy us':>11} {'torch us':>11}")
    for row in rows:
        us, against = times(row), ratio(row)
        cells = (f"{us[s]:11.2f}" if s in us else f"{'-':>11}" for s in ("ingot", *PEERS))
        mark = f"{against:6.2f}{'!' if is_slow(row) else ' '}" if against else f"{'-':>6} "
        print(mark, *cells, f" {row['point']}  ({row['statement']}; {row['shapes']})")


def print_means(rows: list[Row], key: Callable[[Point], str], most: int = 24) -> None:
    groups = defaultdict(list)
    for row in rows:
        groups[key(Point.named(row["point"]))].append(ratio(row))
    means = sorted((geometric_mean(ratios), name) for name, ratios in groups.items())
    print(" ", ", ".join(f"{name} {mean:.2f}" for mean, name in means[:most]))


def print_report(rows: list[Row], worst: int) -> bool:
    """Returns whether every point ran and agreed with the peers."""
    compared = sorted(filter(ratio, rows), key=ratio)
    slow = [row for row in compared if is_slow(row)]
    print_rows("The worst ratios; ! is under 0.8x NumPy or 0.7x PyTorch", compared[:worst])
    if rest := [row for row in compared[worst:] if is_slow(row)]:
        print_rows("The other points under those floors", rest)
    if alone := [row for row in rows if list(times(row)) == ["ingot"]]:
        print_rows("With no peer", sorted(alone, key=lambda row: row["point"]))
    if compared:
        print("\nGeometric means by size, layout, axis, dtype and (the worst) op")
        for field in ("size", "layout", "axis", "dtype", "op"):
            print_means(compared, lambda point, field=field: getattr(point, field))
        mean = geometric_mean(map(ratio, compared))
        print(f"\n{len(compared)} points: {mean:.2f}x the faster peer, {len(slow)} under a floor")
    wrong = [f"{row['point']}: {fault}" for row in rows for fault in faults(row)]
    print(*wrong, sep="\n", end="\n" if wrong else "")
    return not wrong

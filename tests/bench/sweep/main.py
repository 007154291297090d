"""Times a seeded sample of ops, dtypes, layouts, axes and sizes beside NumPy and PyTorch."""

import argparse
import json
import os
import random
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

# LLVM's OpenMP would spin for 200 ms after each of PyTorch's figures. This still spans two calls.
os.environ.setdefault("KMP_BLOCKTIME", "2")
sys.path.append(str(Path(__file__).resolve().parents[1]))

import ops_elementwise  # noqa: F401
import ops_index  # noqa: F401
import ops_order  # noqa: F401
import ops_reduce  # noqa: F401
import ops_shape  # noqa: F401
import services  # noqa: F401
from allocator import keep_freed_memory
from operations import OPERATIONS, PEERS
from points import AXES, SIZES, Draft, Point, listed
from report import Row, faults, is_slow, print_report
from sides import Figure, Ingot, measure_peer

BUILD = Path(__file__).resolve().parents[3] / "build"
FILTERS = ("op", "dtype", "layout", "axis", "size")
RETIMING = 4  # times as long as the first timing


def sample(seed: int, count: int, device: str) -> list[Point]:
    """The ops take turns, and each goes through its dtypes and layouts in an order of its own."""
    points = []
    for name, op in OPERATIONS.items():
        choices = random.Random(f"{seed} {name}")
        # On a GPU the only peer is PyTorch.
        dtypes = [d for d in op.dtypes if device == "cpu" or d not in ("u16", "u32", "u64")]
        dtypes, layouts = (choices.sample(some, len(some)) for some in (dtypes, op.layouts))
        for turn in range(-(-count // len(OPERATIONS))):
            dtype, layout = dtypes[turn % len(dtypes)], layouts[turn % len(layouts)]
            axis = choices.choice(AXES[1:] if layout == "transposed" else (*AXES, "flat"))
            [(low, high, _)] = choices.choices([*SIZES.values()], [s[2] for s in SIZES.values()])
            point = Point(name, dtype, layout, axis, choices.randrange(low, high) | 1)
            points.append((turn, choices.random(), point))
    return [point for *_, point in sorted(points)[:count]]


def is_chosen(point: Point, args: argparse.Namespace) -> bool:
    return all(
        any(fnmatchcase(getattr(point, field), p) for p in getattr(args, field).split(","))
        for field in FILTERS
    )


def faster(old: Figure | None, new: Figure) -> Figure:
    return old if old and "us" in old and "us" in new and old["us"] < new["us"] else new


def time_point(point: Point, ingot: Ingot, saved: Row | None, seconds: float) -> Row:
    draft = Draft(point, ingot.device)
    case = OPERATIONS[point.op].build(draft)
    peers = () if saved else PEERS if ingot.device == "cpu" else ("torch",)
    figures = {p: f for p, f in saved["figures"].items() if p in PEERS} if saved else {}
    row: Row = {
        "point": point.name,
        "device": ingot.device,
        "statement": " ".join(case.statement.split()),
        "shapes": " ".join(listed(x.numpy_view(x.base).shape) for x in draft.operands),
        "unchecked": list(case.unchecked),
        "figures": figures,
    }
    for length in (seconds, RETIMING * seconds):
        figures["ingot"] = faster(figures.get("ingot"), ingot.measure(case, draft.operands, length))
        for peer in peers:
            figure = measure_peer(peer, case, draft.operands, ingot, length)
            figures[peer] = faster(figures.get(peer), figure)
        if not is_slow(row):
            break
    return row


def profile(point: Point, ingot: Ingot, seconds: float) -> None:
    draft = Draft(point, ingot.device)
    case = OPERATIONS[point.op].build(draft)
    with ingot.opened(case, draft.operands):
        for x in draft.operands:
            print(f"{x.name} = {(x.view or '{}').format(x.dtype + listed(x.base.shape))}")
        print(case.statement, flush=True)
        ingot.c.sweep_write_kernels()
        ingot.steady_call(0.01)
        print(f"{ingot.steady_call(seconds / 2) * 1e6:.3f} us")


def load(path: Path | None, device: str) -> dict[str, Row]:
    rows = map(json.loads, path.read_text().splitlines() if path else ())
    return {row["point"]: row for row in rows if row["device"] == device}


def point_named(name: str) -> Point:
    point = Point.named(name)
    if point.op not in OPERATIONS:
        raise ValueError(name)
    return point


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench sweep", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", type=point_named, metavar="POINT", help="these, in place of a sample")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--seed", type=int, default=1)
    add("--points", type=int, help="before the filters: 2000, or 300 on a GPU")
    for field in FILTERS:
        add(f"--{field}", default="*", metavar="GLOB,...")
    add("--seconds", type=float, default=0.003, help="spent on each figure")
    add("--save", type=Path, metavar="FILE", help="write each result as a JSON line")
    add("--resume", action="store_true", help="keep the points that the --save file has")
    add("--time-limit", type=float, default=float("inf"), metavar="S", help="then exit with 3")
    add("--reuse", type=Path, metavar="FILE", help="take the peers' figures from saved results")
    add("--slow", action="store_true", help="only the points under a floor in the --reuse file")
    add("--worst", type=int, default=40, metavar="N", help="the ratios to print")
    add("--profile", type=float, metavar="S", help="print each point's kernels, and loop on it")
    add("--library", type=Path, default=BUILD / "libsweep.so")
    args = parser.parse_args()
    if (args.resume and not args.save) or (args.slow and not args.reuse):
        parser.error("--resume needs --save, and --slow needs --reuse")
    if args.save and args.reuse and args.save.resolve() == args.reuse.resolve():
        parser.error("--save would overwrite the --reuse file")
    return args


def main() -> int:
    args = parse_arguments()
    deadline = time.monotonic() + args.time_limit
    keep_freed_memory()
    ingot, saved = Ingot(args.library, args.device), load(args.reuse, args.device)
    count = args.points or (2000 if args.device == "cpu" else 300)
    points = args.names or sample(args.seed, count, args.device)
    if args.slow:
        points = [Point.named(name) for name, row in saved.items() if is_slow(row)]
    points = [point for point in points if is_chosen(point, args)]
    if not points:
        sys.exit("sweep: no point passes the filters")
    if args.profile:
        for point in points:
            profile(point, ingot, args.profile)
        return 0

    rows = load(args.save, args.device) if args.resume and args.save.exists() else {}
    with open(args.save or os.devnull, "a" if args.resume else "w") as output:
        for point in (point for point in points if point.name not in rows):
            if time.monotonic() > deadline:
                print(f"sweep: out of time, {len(rows)} of {len(points)} done", file=sys.stderr)
                return 3
            row = rows[point.name] = time_point(point, ingot, saved.get(point.name), args.seconds)
            print(json.dumps(row), file=output, flush=True)
            for fault in faults(row):
                print(f"sweep: {point.name}: {fault}", file=sys.stderr)
    return 0 if print_report([rows[point.name] for point in points], args.worst) else 1


if __name__ == "__main__":
    sys.exit(main())

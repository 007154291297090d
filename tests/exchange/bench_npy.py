"""Times ig_load_npy beside np.load, on files in the page cache: bench_npy.py [POWER OF 2...]."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from binding import POINTER, checked, ig, np, scope


def microseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e6 * (time.perf_counter() - start)


def median(work: Callable[[], object], size: int) -> float:
    return float(np.median([microseconds(work) for _ in range(min(999, 3 + (1 << 28) // size))]))


def compare(path: Path, size: int) -> None:
    np.save(path, np.arange(size // 4, dtype="i4"))
    context, name = checked(ig.ig_context_new()), bytes(path)
    cpu = ig.ig_device_get(context, b"cpu")

    def load() -> None:
        with scope(context):
            checked(ig.ig_load_npy(cpu, name))

    def load_afresh() -> None:
        load()
        ig.ig_device_trim(POINTER(cpu))

    pooled, fresh = median(load, size), median(load_afresh, size)
    ig.ig_context_free(context)
    print(f"{size:12} {median(lambda: np.load(path), size):10.1f} {fresh:10.1f} {pooled:10.1f}")


if __name__ == "__main__":
    print(f"{'bytes':>12} {'np.load':>10} {'fresh':>10} {'pooled':>10}  (median microseconds)")
    for power in map(int, sys.argv[1:] or (10, 16, 20, 24, 27, 30)):
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder) / "x.npy", 1 << power)

"""bench_transfers.py [POWER OF 2] times copies between the host and a CUDA GPU, beside PyTorch.

It ends with the card's copy bandwidth: the bytes read and written by CUDA's own copy within it.
"""

import statistics
import sys
import time
from collections.abc import Callable

import torch

from binding import DTYPES, check, checked, dims, ig, np, scope

BYTE = DTYPES[np.dtype("u1")]


def rate(work: Callable[[], object], size: int) -> float:
    """GB/s: the median of five calls, after one that fills the pools."""
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return size / statistics.median(seconds[1:]) / 1e9


def compare(context: int, size: int, *, pinned: bool) -> None:
    device = checked(ig.ig_device_get(context, b"cuda"))
    theirs = torch.randint(256, (size,), dtype=torch.uint8, device="cuda")
    source, target = (torch.zeros(size, dtype=torch.uint8, pin_memory=pinned) for _ in range(2))
    source.copy_(theirs)

    def upload() -> int:
        return checked(ig.ig_from_data(device, BYTE, dims((size,)), source.data_ptr(), size))

    def upload_and_free() -> None:
        with scope(context):
            upload()

    ours = upload()
    rates = [rate(upload_and_free, size)]
    rates.append(rate(lambda: check(ig.ig_read(ours, BYTE, target.data_ptr(), size)), size))
    if not target.equal(source):
        sys.exit("the bytes changed on their way")
    rates += [rate(lambda: theirs.copy_(source), size), rate(lambda: target.copy_(theirs), size)]
    print(f"{'pinned' if pinned else 'ordinary':8}", *(f"{each:12.1f}" for each in rates))


def print_copy_bandwidth(size: int) -> None:
    source = torch.randint(256, (size,), dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    print(f"copy bandwidth: {rate(lambda: target.copy_(source), 2 * size):.0f} GB/s")


if __name__ == "__main__":
    titles = ("Ingot up", "Ingot down", "PyTorch up", "PyTorch down")
    print(f"{'GB/s':8}", *(f"{title:>12}" for title in titles))
    opened = checked(ig.ig_context_new())
    chosen_size = 1 << int(sys.argv[1] if sys.argv[1:] else 30)
    for kind in (True, False):
        compare(opened, chosen_size, pinned=kind)
    ig.ig_context_free(opened)
    print_copy_bandwidth(chosen_size)

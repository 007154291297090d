"""Times workloads.py in the peers: one JSON line for each peer, workload, size and layout.

    python peers.py --device cpu --peers numpy,torch,inductor,jax --sizes 12,18,24

Inputs are already on the device, and each timing ends when the result is complete there.
`first_us` is the first call, compilation included; `us` is the median of the later ones.
A peer that lacks an op gets an `error` line. Equal digests (XXH64) show equal results.
"""

import argparse
import importlib
import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

import numpy as np
import xxhash

from allocator import keep_freed_memory
from workloads import WORKLOADS, Array, Peer, Workload

Run = Callable[..., Array]


def noise(xp: ModuleType, dtype: str, shape: tuple[int, ...], seed: int, modulus: int) -> Array:
    z = xp.arange(1, int(np.prod(shape)) + 1, dtype="uint64") * np.uint64(
        0x9E3779B97F4A7C15
    ) + np.uint64(seed)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return (z % np.uint64(modulus) if modulus else z).astype(dtype).reshape(shape)


class NumPy:
    def __init__(self, device: str) -> None:
        self.lib = np

    def put(self, a: Array) -> Array:
        return self.lib.asarray(a)

    def get(self, a: Array) -> np.ndarray:
        return np.asarray(a)

    def wait(self, a: Array) -> object:
        return a

    def compile(self, run: Run) -> Run:
        return run

    def cast(self, a: Array, dtype: str) -> Array:
        return a.astype(dtype)

    def clip(self, a: Array, low: int, high: int) -> Array:
        return self.lib.clip(a, low, high)

    def where(self, mask: Array, a: Array, b: Array) -> Array:
        return self.lib.where(mask, a, b)

    def sum(self, a: Array, dim: int | None, dtype: str) -> Array:
        return a.sum(axis=dim, dtype=dtype)

    def cumsum(self, a: Array, dim: int, dtype: str) -> Array:
        return a.cumsum(axis=dim, dtype=dtype)

    def argmin(self, a: Array, dim: int) -> Array:
        return a.argmin(axis=dim)

    def select(self, table: Array, index: Array) -> Array:
        return table.take(index)

    def count(self, a: Array, bins: int) -> Array:
        return self.lib.bincount(a, minlength=bins)

    def sort(self, a: Array) -> Array:
        return self.lib.sort(a)

    def argsort(self, a: Array) -> Array:
        return self.lib.argsort(a, kind="stable")

    def topk(self, a: Array, k: int) -> Array:
        return self.lib.sort(self.lib.partition(a, -k, axis=1)[:, -k:], axis=1)[:, ::-1]

    def matmul_i8(self, a: Array, b: Array) -> Array:
        return self.lib.matmul(a, b, dtype="int32")

    def group_sum(self, keys: Array, values: Array, groups: int) -> Array:
        sums = self.lib.zeros(groups, values.dtype)
        self.lib.add.at(sums, keys, values)
        return sums


class CuPy(NumPy):
    def __init__(self, device: str) -> None:
        import cupy

        self.lib = cupy

    def get(self, a: Array) -> np.ndarray:
        return a.get()

    def wait(self, a: Array) -> object:
        self.lib.cuda.runtime.deviceSynchronize()

    def matmul_i8(self, a: Array, b: Array) -> Array:
        return a.astype("int32") @ b.astype("int32")


class Jax(NumPy):
    def __init__(self, device: str) -> None:
        import jax

        jax.config.update("jax_enable_x64", True)
        self.jax, self.lib = jax, jax.numpy

    def put(self, a: Array) -> Array:
        return self.lib.asarray(a) if isinstance(a, np.ndarray) else self.lib.from_dlpack(a)

    def wait(self, a: Array) -> object:
        a.block_until_ready()

    def compile(self, run: Run) -> Run:
        return self.jax.jit(run)

    def select(self, table: Array, index: Array) -> Array:
        return table[index]

    def count(self, a: Array, bins: int) -> Array:
        return self.lib.bincount(a, length=bins)

    def sort(self, a: Array) -> Array:
        return self.lib.sort(a, stable=False)

    def argsort(self, a: Array) -> Array:
        return self.lib.argsort(a, stable=True)

    def topk(self, a: Array, k: int) -> Array:
        return self.jax.lax.top_k(a, k)[0]

    def matmul_i8(self, a: Array, b: Array) -> Array:
        return self.lib.matmul(a, b, preferred_element_type="int32")

    def group_sum(self, keys: Array, values: Array, groups: int) -> Array:
        return self.jax.ops.segment_sum(values, keys, groups)


class Torch:
    def __init__(self, device: str) -> None:
        import torch

        self.lib, self.device = torch, device

    def put(self, a: Array) -> Array:
        return self.lib.as_tensor(a, device=self.device)

    def get(self, a: Array) -> np.ndarray:
        return a.cpu().numpy()

    def wait(self, a: Array) -> object:
        return self.device == "cuda" and self.lib.cuda.synchronize()

    def compile(self, run: Run) -> Run:
        return run

    def cast(self, a: Array, dtype: str) -> Array:
        return a.to(getattr(self.lib, dtype))

    def clip(self, a: Array, low: int, high: int) -> Array:
        return a.clamp(low, high)

    def where(self, mask: Array, a: Array, b: Array) -> Array:
        return self.lib.where(mask, a, b)

    def sum(self, a: Array, dim: int | None, dtype: str) -> Array:
        return a.sum(dim=dim, dtype=getattr(self.lib, dtype))

    def cumsum(self, a: Array, dim: int, dtype: str) -> Array:
        return a.cumsum(dim, dtype=getattr(self.lib, dtype))

    def argmin(self, a: Array, dim: int) -> Array:
        return a.argmin(dim)

    def select(self, table: Array, index: Array) -> Array:
        return table.index_select(0, index.int())

    def count(self, a: Array, bins: int) -> Array:
        return a.bincount(minlength=bins)

    def group_sum(self, keys: Array, values: Array, groups: int) -> Array:
        return values.new_zeros(groups).index_add_(0, keys, values)

    def sort(self, a: Array) -> Array:
        return a.sort().values

    def argsort(self, a: Array) -> Array:
        return a.argsort(stable=True)

    def topk(self, a: Array, k: int) -> Array:
        return a.topk(k, dim=1).values

    def matmul_i8(self, a: Array, b: Array) -> Array:
        return self.lib._int_mm(a, b)


class Inductor(Torch):
    def compile(self, run: Run) -> Run:
        self.lib.compiler.reset()
        return self.lib.compile(run, dynamic=False)


PEERS = {"numpy": NumPy, "cupy": CuPy, "jax": Jax, "torch": Torch, "inductor": Inductor}


def measure(peer: Peer, run: Run, arrays: list[Array], seconds: float) -> dict[str, float | str]:
    inputs = [peer.put(a) for a in arrays]
    peer.wait(inputs[-1])
    call = peer.compile(partial(run, peer))

    def timed() -> tuple[float, Array]:
        start = time.perf_counter()
        result = call(*inputs)
        peer.wait(result)
        return (time.perf_counter() - start) * 1e6, result

    first, result = timed()
    digest = xxhash.xxh64(np.ascontiguousarray(peer.get(result))).hexdigest()
    del result
    times, total = [], 0.0
    while not times or total < seconds * 1e6 or (len(times) < 5 and total < 2e6):
        times.append(timed()[0])
        total += times[-1]
    return {"first_us": round(first), "us": round(statistics.median(times), 1), "digest": digest}


def make_inputs(workload: Workload, n: int, device: str) -> list[Array]:
    """On the device, where the peers share them."""
    xp = np if device == "cpu" else importlib.import_module("cupy")
    arrays = [noise(xp, d, shape, i + 1, m) for i, (d, shape, m) in enumerate(workload.inputs(n))]
    if xp is not np:
        xp.cuda.runtime.deviceSynchronize()
    return arrays


def layouts(
    peer: Peer, workload: Workload, arrays: list[Array]
) -> Iterator[tuple[str, Run, list[Array]]]:
    """The workload on inputs in row order, and then with the last in column order, if it may be."""
    yield "rows", workload.run, arrays
    if not workload.free_layout:
        return
    *others, last = arrays
    columns = last.swapaxes(-1, -2).copy()
    if isinstance(peer, Jax):  # it has no strided arrays, but its compiler folds the transpose in
        yield "columns", lambda xp, *a: workload.run(xp, *a[:-1], a[-1].mT), [*others, columns]
    else:
        yield "columns", workload.run, [*others, columns.swapaxes(-1, -2)]


def main() -> None:
    keep_freed_memory()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--peers", default="numpy,torch,inductor,jax")
    parser.add_argument("--sizes", default="12,18,24", help="powers of two")
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--seconds", type=float, default=0.3, help="time spent on each figure")
    args = parser.parse_args()
    peers = {name: PEERS[name](args.device) for name in args.peers.split(",")}
    for size in map(int, args.sizes.split(",")):
        for name in args.only.split(","):
            workload = WORKLOADS[name]
            arrays = make_inputs(workload, 1 << size, args.device)
            for peer_name, peer in peers.items():
                for layout, run, inputs in layouts(peer, workload, arrays):
                    row = {"peer": peer_name, "device": args.device, "workload": name}
                    row |= {"size": size, "layout": layout}
                    try:
                        row |= measure(peer, run, inputs, args.seconds)
                    except Exception as error:  # a peer that lacks the op is itself a result
                        row["error"] = str(error).strip().partition("\n")[0][:100]
                    print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()

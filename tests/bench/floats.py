"""Times eager PyTorch's own kernels on the workloads of floats.c, and compares Ingot with them.

    build/bench --floats > ours.jsonl
    python floats.py ours.jsonl

For the matmuls, on a GPU, the first line is `build/bench --device cuda --floats=matmul`.

A figure counts only if the norm of its first results is within 1e-4 of PyTorch's.
"""

import functools
import json
import math
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from allocator import keep_freed_memory
from peers import noise

Call = Callable[[], Sequence[torch.Tensor]]
SECONDS = 0.3
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
LAYERS = {
    "softmax": (1, lambda x: torch.softmax(x, -1)),
    "layer_norm": (3, lambda x, gain, offset: functional.layer_norm(x, gain.shape, gain, offset)),
    "gelu": (1, lambda x: functional.gelu(x, approximate="tanh")),
}


@functools.cache
def spread(shape: tuple[int, ...], seed: int, reach: float) -> torch.Tensor:
    return (torch.from_numpy(noise(np, "float32", shape, seed, 4096)) - 2048) * (reach / 2048)


def layer_call(name: str, direction: str, size: str) -> Call:
    count, layer = LAYERS[name]
    shape = tuple(map(int, size.split("x")))
    operands = [spread(shape[1:] if i else shape, i + 1, 4).clone() for i in range(count)]
    if direction == "forward":
        return lambda: [layer(*operands)]
    upstream = spread(shape, 4, 1)
    for operand in operands:
        operand.requires_grad_()

    def call() -> list[torch.Tensor]:
        result = layer(*operands)
        return [result, *torch.autograd.grad(result, operands, upstream)]

    return call


def training_call() -> Call:
    """The model of examples/classifier."""
    model = [spread((1024, 32), 1, 0.125), spread((32, 8), 2, 0.5), spread((8,), 3, 0.125)]
    table, weights, bias = (parameter.requires_grad_() for parameter in model)
    tokens = torch.from_numpy(noise(np, "int64", (128, 16), 4, 1024))
    labels = torch.from_numpy(noise(np, "int64", (128,), 5, 8))

    def call() -> list[torch.Tensor]:
        scores = torch.addmm(bias, functional.embedding_bag(tokens, table, mode="mean"), weights)
        gradients = torch.autograd.grad(functional.cross_entropy(scores, labels), model)
        with torch.no_grad():
            for parameter, gradient in zip(model, gradients, strict=True):
                parameter.sub_(gradient, alpha=2)
        return model

    return call


def matmul_call(device: str, dtype: str, result: str, order: str, size: str) -> Call:
    batch, *sizes = map(int, size.split("x"))
    operands = []
    for k, letter in enumerate(order):
        sides = sizes[k : k + 2][:: -1 if letter == "t" else 1]
        x = spread((batch, *sides), k + 1, 1).to(device, DTYPES[dtype]).squeeze(0)
        operands.append(x.mT if letter == "t" else x)
    multiply = torch.bmm if batch > 1 else torch.mm
    options = {} if result == dtype else {"out_dtype": DTYPES[result]}

    def call() -> list[torch.Tensor]:
        product = multiply(*operands, **options)
        if device == "cuda":
            torch.cuda.synchronize()
        return [product]

    return call


def call_for(name: str, device: str) -> Call:
    kind, *words = name.split()
    if kind == "matmul":
        return matmul_call("cpu" if device == "cpu" else "cuda", *words)
    return training_call() if kind == "training" else layer_call(kind, *words)


def median_us(call: Call) -> float:
    times: list[float] = []
    while sum(times) < SECONDS or len(times) < 5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def speed_up(ours: dict) -> float:
    name = ours["workload"]
    if "error" in ours:
        sys.exit(f"{name}: {ours['error']}")
    call = call_for(name, ours["device"])
    norm = sum(result.detach().double().square().mean().sqrt().item() for result in call())
    if not math.isclose(ours["norm"], norm, rel_tol=1e-4):
        sys.exit(f"{name}: the norm is {ours['norm']}, and PyTorch's is {norm}")
    theirs = median_us(call)
    print(f"{name:40}{ours['us']:12.1f}{theirs:12.1f}{theirs / ours['us']:8.2f}x", flush=True)
    return theirs / ours["us"]


def main() -> None:
    keep_freed_memory()
    print(f"{'workload':40}{'Ingot us':>12}{'PyTorch us':>12}{'speed-up':>9}")
    lines = map(json.loads, Path(sys.argv[1]).read_text().splitlines())
    ratios = {ours["workload"]: speed_up(ours) for ours in lines}
    ratios.pop("training step", None)
    if ratios:
        mean, least = statistics.geometric_mean(ratios.values()), min(ratios.values())
        print(f"{mean:.2f}x on average, {least:.2f}x at least")


if __name__ == "__main__":
    main()

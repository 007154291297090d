"""Writes floats.cases, from NumPy 2 and PyTorch: python3 make_floats.py > floats.cases"""

from collections.abc import Callable

import numpy as np
import torch
from make_extended import TYPES, Array, check, data, generator, written
from torch.nn import functional

SPECIALS = [0.0, -0.0, 1.0, -1.0, 2.5, -3.0, 0.1, np.inf, -np.inf, np.nan]
COMPARISONS = {
    "equal": np.equal,
    "not_equal": np.not_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "lower": np.less,
    "lower_equal": np.less_equal,
}


def near(op: str, expected: Array, steps: int = 8) -> None:
    tolerance = steps * np.finfo(expected.dtype).eps
    print(f"r = {op}\nnear {tolerance:.3g} r {written(np.asarray(expected))}")


def normal(dtype: str, *shape: int) -> Array:
    return generator.normal(size=shape).round(3).astype(TYPES[dtype])


def arithmetic(dtype: str) -> None:
    y = data("y", np.array(SPECIALS, TYPES[dtype]))
    x = data("x", y[:, None])
    binary = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}
    binary |= {"floor_div": np.floor_divide, "remainder": np.remainder} | COMPARISONS
    for name, function in binary.items():
        check(f"{name} x y", function(x, y))
        check(f"{name} y 0.3", function(y, 0.3))
    check("div y 0", y / 0)
    check("div 1 y", 1 / y)
    check("minimum y 0.5", np.minimum(y, 0.5))
    check("maximum y 0.5", np.maximum(y, 0.5))
    check("clamp y -0.5 1.5", np.clip(y, -0.5, 1.5))
    check("neg y", -y)
    for name in ["abs", "sign", "sqrt", "floor", "ceil", "round"]:
        check(f"{name} y", getattr(np, name)(y))
    for name in ["exp", "log", "tanh"]:
        near(f"{name} y", getattr(np, name)(y))
    for name in ["sin", "cos", "erf", "expm1", "log1p", "rsqrt", "sigmoid"]:
        near(f"{name} y", getattr(torch, name)(torch.from_numpy(y)).numpy())
    near("pow x y", x**y)
    for power in [-2, 0, 3, 7]:
        near(f"powi y {power}", y**power)
    check(f"arange {dtype} 1 -1 -0.375", np.arange(1, -1, -0.375, TYPES[dtype]))
    print("refuse r = bitwise_and y y\nrefuse r = powi y 0.5\ni = cast y i32\nrefuse r = exp i")


def reductions(dtype: str) -> None:
    x, y = data("x", normal(dtype, 3, 37)), data("y", normal(dtype, 37, 2))
    for dim in [0, 1]:
        for name in ["softmax", "log_softmax"]:
            near(f"{name} x {dim}", getattr(torch, name)(torch.from_numpy(x), dim).numpy(), 32)
        near(f"sum_dim x {dim} {dtype}", x.sum(dim, keepdims=True), 32)
        near(f"mean_dim x {dim}", x.mean(dim, keepdims=True))
        near(f"prod_dim x {dim} {dtype}", x.prod(dim, keepdims=True), 32)
        near(f"cumsum x {dim} {dtype}", x.cumsum(dim), 32)
    near(f"matmul x y {dtype}", x @ y, 64)
    s = data("s", np.array([[1, np.nan, 3, np.nan], [2, -np.inf, np.inf, 2]], TYPES[dtype]))
    for name in ["max", "min", "any", "all"]:
        check(f"{name}_dim s 1", getattr(s, name)(1, keepdims=True))
    check("argmax s 1", s.argmax(1, keepdims=True))
    check("argmin s 1", s.argmin(1, keepdims=True))
    check("cummax s 1", np.maximum.accumulate(s, 1))
    check(f"sum_dim s 1 {dtype}", s.sum(1, keepdims=True))
    print(f"n = full {dtype} [4000000] 0.1")
    near(f"sum n {dtype}", np.full(4000000, 0.1, TYPES[dtype]).sum(keepdims=True), 64)


def order(dtype: str) -> None:
    x = data("x", generator.permutation(np.array(SPECIALS * 2, TYPES[dtype])))
    ordered = data("o", np.sort(x, kind="stable"))
    check("sort x 0 asc", ordered)
    check("argsort x 0 asc", np.argsort(x, kind="stable"))
    largest = torch.from_numpy(x).sort(descending=True, stable=True)
    check("topk x 0 14", largest.values[:14].numpy())
    check("argtopk x 0 14", largest.indices[:14].numpy())
    for side in ["left", "right"]:
        check(f"searchsorted o x {side}", np.searchsorted(ordered, x, side))
    check("unique x", x[np.unique(x, return_index=True)[1]])


def tracked(name: str, x: Array) -> torch.Tensor:
    print(f"{name} = data {written(x)}\n{name} = track {name}")
    return torch.from_numpy(x).requires_grad_()


def model(dtype: str) -> None:
    """An embedding, a layer with tanh, and cross-entropy. The loss is read first."""
    shapes = {"table": (7, 4), "hidden": (4, 5), "bias": (5,), "output": (5, 3)}
    parameters = [tracked(name, normal(dtype, *shape)) for name, shape in shapes.items()]
    table, hidden, bias, output = parameters
    tokens = torch.from_numpy(data("tokens", generator.integers(0, 7, 12)))
    labels = torch.from_numpy(data("labels", generator.integers(0, 3, (6, 1))))
    scores = torch.tanh(table[tokens].reshape(6, 2, 4).mean(1) @ hidden + bias) @ output
    loss = functional.cross_entropy(scores, labels[:, 0])
    print(f"""h = select table 0 tokens
h = reshape h [6,2,4]
h = mean_dim h 1
h = squeeze h 1
h = matmul h hidden {dtype}
h = add h bias
h = tanh h
s = matmul h output {dtype}
m = max_dim s 1
s = sub s m
e = exp s
e = sum_dim e 1 {dtype}
e = log e
s = gather s 1 labels
e = sub e s
loss = mean e""")
    near("detach loss", loss.detach().numpy()[None], 16)
    for name, gradient in zip(shapes, torch.autograd.grad(loss, parameters), strict=True):
        near(f"gradient loss {name}", gradient.numpy(), 16)
    print("refuse r = gradient loss tokens\nrefuse r = track tokens")


def corners(dtype: str) -> None:
    """Ties and zeros, where differences cannot tell the rule."""
    x = tracked("x", np.array([[0, 2, 2, 1], [1, 0, 0, 2]], TYPES[dtype]))
    y = torch.from_numpy(data("y", np.array([[0, 1, 2, 3], [1, 1, 0, 0]], TYPES[dtype])))
    places = torch.from_numpy(data("i", np.array([[1, 1, 2, 3], [3, 1, 1, 0]])))
    rules: dict[str, Callable[[], torch.Tensor]] = {
        "v = maximum x y": lambda: torch.maximum(x, y),
        "v = clamp x 1 2": lambda: x.clamp(1, 2),
        "v = abs x": x.abs,
        "v = pow x y": lambda: x**y,
        "v = pow y x": lambda: y**x,
        "v = max_dim x 1": lambda: x.amax(1),
        "v p = min_dim_with_indices x 1": lambda: x.min(1).values,
        "v = cummax x 1": lambda: x.cummax(1).values,
        "v = scatter x 1 i y max": lambda: x.scatter_reduce(1, places, y, "amax"),
    }
    for op, rule in rules.items():
        print(f"{op}\nloss = sum v {dtype}")
        near("gradient loss x", torch.autograd.grad(rule().sum(), x)[0].numpy())


if __name__ == "__main__":
    print("# Floats and gradients. make_floats.py writes this file.")
    with np.errstate(all="ignore"):
        for family in [arithmetic, reductions, order, model, corners]:
            for name in ["f32", "f64"]:
                print(f"\ncase float_{family.__name__}_{name}")
                family(name)

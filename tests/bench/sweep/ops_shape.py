"""Ops that rearrange elements."""

from functools import partial

import numpy as np
import torch

from operations import at, define, dense_copy
from points import (
    DTYPES,
    Array,
    Case,
    Draft,
    Function,
    listed,
    replaced,
)


@define("reshape unsqueeze permute swap_dims flip roll repeat_dim unfold", DTYPES)
def rearranged(op: str, d: Draft) -> Case:
    dim, last, shift, window = d.dim, len(d.shape) - 1, d.length // 3 + 1, min(3, d.length)
    order, other = (*range(1, last + 1), 0), 0 if dim == last else last
    tiles, step = replaced((1,) * (last + 1), dim, 2), d.one_of(1, 2)
    windows, every = np.lib.stride_tricks.sliding_window_view, at(dim, slice(None, None, step))
    arguments, *peers = {
        "reshape": ("[-1]", lambda x: x.reshape(-1), lambda x: x.reshape(-1)),
        "unsqueeze": ("0", lambda x: x[None], lambda x: x.unsqueeze(0)),
        "permute": (listed(order), lambda x: x.transpose(order), lambda x: x.permute(order)),
        "swap_dims": (f"{dim} {other}", *[lambda x: x.swapaxes(dim, other)] * 2),
        "flip": (f"[{dim}]", lambda x: np.flip(x, dim), lambda x: x.flip(dim)),
        "roll": (f"{dim} {shift}", lambda x: np.roll(x, shift, dim), lambda x: x.roll(shift, dim)),
        "repeat_dim": (f"{dim} 2", lambda x: np.tile(x, tiles), lambda x: x.repeat(tiles)),
        "unfold": (
            f"{dim} {window} {step}",
            lambda x: windows(x, window, dim)[every],
            lambda x: x.unfold(dim, window, step),
        ),
    }[op]
    return Case(f"{op} {d.laid_out()} {arguments}", *peers)


@define("squeeze", DTYPES)
def squeeze(op: str, d: Draft) -> Case:
    return Case(f"{op} {d.laid_out((1, *d.shape))} 0", *[lambda x: x.squeeze(0)] * 2)


@define("expand", DTYPES)
def expand(op: str, d: Draft) -> Case:
    shape = d.shape
    return Case(
        f"{op} {d.laid_out(d.along(1))} {listed(shape)}",
        lambda x: np.broadcast_to(x, shape),
        lambda x: x.expand(shape),
    )


@define("slice slice_dim split slice_assign", DTYPES)
def sliced(op: str, d: Draft) -> Case:
    x, step = d.laid_out(), 1 if op == "split" else d.one_of(1, 2)
    part, ranges = at(d.dim, slice(1, None, step)), listed(["0:end:1"] * d.dim + [f"1:end:{step}"])

    def assign(copy: Array, y: Array) -> Array:
        copy[part] = y
        return copy

    if op == "slice_assign":
        y = d.dense(d.along(len(range(1, d.length, step))))
        return Case(
            f"{op} {x} {ranges} {y}",
            lambda x, y: assign(x.copy(), y),
            lambda x, y: assign(dense_copy(x), y),
        )
    arguments = {
        "slice": ranges,
        "slice_dim": f"{d.dim} 1 {d.length} {step}",
        "split": f"{d.dim} [1,{d.length - 1}] 1",
    }[op]
    return Case(f"{op} {x} {arguments}", *[lambda x: x[part]] * 2)


@define("cat stack", DTYPES)
def joined(op: str, d: Draft) -> Case:
    dim = d.dim + (d.one_of(0, 1) if op == "stack" else 0)
    ours, theirs = np.concatenate if op == "cat" else np.stack, getattr(torch, op)
    statement = f"{op} {dim} {d.laid_out()} {d.partner()}"
    return Case(statement, lambda *both: ours(both, dim), lambda *both: theirs(both, dim))


@define("pad pad_edge pad_wrap", DTYPES)
def padded(op: str, d: Draft) -> Case:
    """By concatenation, which is faster in both peers than their own pad."""
    dim, widths = d.dim, listed(replaced((0,) * len(d.shape), d.dim, 1))
    first, last = at(dim, slice(1)), at(dim, slice(-1, None))
    before, after = (last, first) if op == "pad_wrap" else (first, last)
    statement = f"{op} {d.laid_out()} {widths} {widths}"

    def pad(join: Function, zeros_like: Function, x: Array) -> Array:
        ends = [zeros_like(x[first])] * 2 if op == "pad" else [x[before], x[after]]
        return join((ends[0], x, ends[1]), dim)

    return Case(
        f"{statement} 0" if op == "pad" else statement,
        partial(pad, np.concatenate, np.zeros_like),
        partial(pad, torch.cat, torch.zeros_like),
    )

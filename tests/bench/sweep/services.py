"""The peers' side of services.c: what surrounds the ops. Some have no counterpart in a peer."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from operations import define
from points import DTYPES, INTEGERS, LAYOUTS, Array, Case, Draft

CHAIN_STEPS = 12  # as in services.c
FOLDER = TemporaryDirectory()


@define("context record write_dot", INTEGERS, LAYOUTS[:1])
def unmatched(service: str, d: Draft) -> Case:
    d.laid_out()
    return Case(service, None, None)


@define("chain plan call", INTEGERS, LAYOUTS[:1])
def chain(service: str, d: Draft) -> Case:
    def run(x: Array) -> Array:
        result = x
        for step in range(CHAIN_STEPS):
            result = (result + (step + 1)) ^ x
        return result

    d.laid_out()
    return Case(service, run, run)


@define("from_data wrap", DTYPES, LAYOUTS[:1])
def data_in(service: str, d: Draft) -> Case:
    d.laid_out()
    host, copies = d.operands[0].base, service == "from_data"
    return Case(
        service,
        np.array if copies else np.ndarray.view,
        lambda _: torch.from_numpy(host).to(d.device, copy=copies),
    )


@define("read read_async", DTYPES)
def data_out(service: str, d: Draft) -> Case:
    d.laid_out()
    host = np.empty(d.shape, d.operands[0].base.dtype)

    def copy_out(x: Array) -> Array:
        host[...] = x
        return host

    return Case(service, copy_out, torch.from_numpy(host).copy_)


@define("save_npy load_npy", DTYPES, LAYOUTS[:1])
def npy(service: str, d: Draft) -> Case:
    d.laid_out()
    path, nothing = Path(FOLDER.name, "x.npy"), np.empty(1)

    def save(x: Array) -> Array:
        np.save(path, x)
        return nothing

    if service == "save_npy":
        return Case(service, save, None, ("numpy",))
    save(d.operands[0].base)
    return Case(service, lambda _: np.load(path), None)


@define("dlpack", DTYPES, LAYOUTS[:1])
def dlpack(service: str, d: Draft) -> Case:
    d.laid_out()
    return Case(service, np.from_dlpack, torch.from_dlpack)

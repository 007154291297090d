"""Enough of Ingot, through ctypes, to exchange arrays with it. $INGOT_LIBRARY names the library."""

import ctypes as c
import os
import sys
import tempfile
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, Protocol

SKIPPED = 77

try:
    import numpy as np
except ImportError:
    print("skipped: this Python has no NumPy; ./dev test installs one")
    sys.exit(SKIPPED)

NUMPY_NAMES = {"i": "int", "u": "uint", "f": "float"}
POINTER, INT, SIZE, TEXT = c.c_void_p, c.c_int, c.c_size_t, c.c_char_p


class Dims(c.Structure):
    _fields_ = (("rank", INT), ("values", c.c_int64 * 8))


class Scope(c.Structure):
    _fields_ = (("context", POINTER), ("serial", c.c_uint64))


class Entry(c.Structure):
    _fields_ = (("name", TEXT), ("format", TEXT), ("dtype", INT), ("shape", Dims))


class Metadata(c.Structure):
    pass


Metadata._fields_ = (
    ("key", TEXT),
    ("is_array", c.c_bool),
    ("count", SIZE),
    ("dtype", INT),
    ("numbers", POINTER),
    ("texts", c.POINTER(POINTER)),
    ("lengths", c.POINTER(SIZE)),
    ("arrays", c.POINTER(Metadata)),
)


def dims(values: tuple[int, ...]) -> Dims:
    return Dims(len(values), values)


def declare(library: c.CDLL, **signatures: tuple[type | None, ...]) -> c.CDLL:
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


ig = declare(
    c.CDLL(os.environ.get("INGOT_LIBRARY", Path(__file__).parents[2] / "build/libingot.so")),
    ig_context_new=(POINTER,),
    ig_context_free=(None, POINTER),
    ig_scope_begin=(Scope, POINTER),
    ig_scope_end=(None, Scope),
    ig_device_get=(POINTER, POINTER, TEXT),
    ig_error_message=(TEXT,),
    ig_dtype_name=(TEXT, INT),
    ig_dtype_of=(INT, POINTER),
    ig_shape=(Dims, POINTER),
    ig_from_data=(POINTER, POINTER, INT, Dims, POINTER, SIZE),
    ig_read=(INT, POINTER, INT, POINTER, SIZE),
    ig_add=(POINTER, POINTER, POINTER),
    ig_reshape=(POINTER, POINTER, Dims),
    ig_permute=(POINTER, POINTER, Dims),
    ig_slice_dim=(POINTER, POINTER, INT, c.c_int64, c.c_int64, c.c_int64),
    ig_load_npy=(POINTER, POINTER, TEXT),
    ig_map_npy=(POINTER, POINTER, TEXT),
    ig_save_npy=(INT, POINTER, TEXT),
    ig_archive_open=(POINTER, POINTER, TEXT),
    ig_archive_tensor=(POINTER, POINTER, TEXT, POINTER),
    ig_archive_map=(POINTER, POINTER, TEXT, POINTER),
    ig_archive_entries=(c.POINTER(Entry), POINTER, POINTER),
    ig_archive_find=(c.POINTER(Entry), POINTER, TEXT),
    ig_archive_metadata=(c.POINTER(Metadata), POINTER, POINTER),
    ig_archive_number=(c.c_double, POINTER, TEXT, c.c_double),
    ig_archive_text=(TEXT, POINTER, TEXT, TEXT),
    ig_save_safetensors=(INT, POINTER, POINTER, SIZE, POINTER, TEXT),
    ig_from_dlpack=(POINTER, POINTER, POINTER),
    ig_from_dlpack_unversioned=(POINTER, POINTER, POINTER),
    ig_to_dlpack=(POINTER, POINTER),
    ig_to_dlpack_unversioned=(POINTER, POINTER),
    ig_from_arrow=(POINTER, POINTER, POINTER, POINTER, POINTER),
    ig_to_arrow=(INT, POINTER, POINTER, POINTER, POINTER),
    ig_print=(INT, POINTER, POINTER),
)
libc = declare(c.CDLL(None), fopen=(POINTER, TEXT, TEXT), fclose=(INT, POINTER))
python = declare(
    c.pythonapi,
    PyCapsule_New=(c.py_object, POINTER, TEXT, POINTER),
    PyCapsule_GetName=(TEXT, c.py_object),
    PyCapsule_GetPointer=(POINTER, c.py_object, TEXT),
    PyCapsule_SetName=(INT, c.py_object, TEXT),
)

# Each dtype that both have, with Ingot's constant for it.
DTYPES = {
    np.dtype(name if name == "bool" else NUMPY_NAMES[name[0]] + name[1:]): constant
    for constant in range(64, 96)
    if (name := ig.ig_dtype_name(constant).decode()) not in ("invalid", "bf16")
}

# A capsule keeps the address of its name, so these must live on.
VERSIONED, UNVERSIONED = b"dltensor_versioned", b"dltensor"
IMPORTERS = {
    VERSIONED: (ig.ig_from_dlpack, b"used_dltensor_versioned"),
    UNVERSIONED: (ig.ig_from_dlpack_unversioned, b"used_dltensor"),
}


class IngotError(Exception):
    pass


def checked(handle: int | None) -> int:
    if not handle:
        raise IngotError(ig.ig_error_message().decode())
    return handle


def check(status: int) -> None:
    checked(status == 0)


@contextmanager
def scope(context: int) -> Iterator[None]:
    opened = ig.ig_scope_begin(context)
    try:
        yield
    finally:
        ig.ig_scope_end(opened)


def skip_suite(reason: str) -> NoReturn:
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


class Producer(Protocol):
    def __dlpack__(self, **options: object) -> object: ...


class Export:
    """A tensor, for another library's from_dlpack. A capsule that is never consumed leaks."""

    def __init__(self, tensor: int, device_type: int = 1, versioned: bool = True) -> None:
        self.tensor = tensor
        self.device_type = device_type
        self.versioned = versioned

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device_type, 0

    def __dlpack__(self, max_version: tuple[int, int] | None = None, **options: object) -> object:
        if self.versioned and max_version and max_version[0] >= 1:
            managed, name = ig.ig_to_dlpack(self.tensor), VERSIONED
        else:
            managed, name = ig.ig_to_dlpack_unversioned(self.tensor), UNVERSIONED
        return python.PyCapsule_New(checked(managed), name, None)


class Case(unittest.TestCase):
    """A test with a context, a folder and a seeded generator of its own."""

    device_name = b"cpu"

    def setUp(self) -> None:
        self.context = checked(ig.ig_context_new())
        self.addCleanup(self.free_context)
        self.device = checked(ig.ig_device_get(self.context, self.device_name))
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.random = np.random.default_rng(7)

    def free_context(self) -> None:
        ig.ig_context_free(self.context)
        self.context = None

    def noise(self, dtype: np.dtype | str, shape: tuple[int, ...]) -> np.ndarray:
        """Every bit pattern is as likely as any other."""
        dtype = np.dtype(dtype)
        data = self.random.integers(
            0, 2 if dtype.kind == "b" else 256, (*shape, dtype.itemsize), "u1"
        )
        return data.view(dtype).reshape(shape)

    def tensor(self, array: np.ndarray) -> int:
        dtype, data = DTYPES[array.dtype], array.tobytes()
        return checked(ig.ig_from_data(self.device, dtype, dims(array.shape), data, len(data)))

    def take(self, producer: Producer, versioned: bool = True) -> int:
        try:
            capsule = producer.__dlpack__(max_version=(1, 0) if versioned else None)
        except TypeError:
            capsule = producer.__dlpack__()
        name = python.PyCapsule_GetName(capsule)
        importer, used = IMPORTERS[name]
        tensor = checked(importer(self.context, python.PyCapsule_GetPointer(capsule, name)))
        python.PyCapsule_SetName(capsule, used)
        return tensor

    def assert_holds(self, tensor: int | None, expected: np.ndarray) -> None:
        shape, dtype = ig.ig_shape(checked(tensor)), expected.dtype.newbyteorder("=")
        self.assertEqual(tuple(shape.values[: shape.rank]), expected.shape)
        got = np.empty(expected.shape, dtype)
        check(ig.ig_read(tensor, DTYPES[dtype], got.ctypes.data, got.nbytes))
        self.assertTrue(got.tobytes() == expected.astype(dtype).tobytes(), f"{got} != {expected}")
